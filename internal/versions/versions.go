// Package versions says which changes of a Kubernetes version are allowed, and how a pool makes them.
package versions

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
)

// Less reports whether a is an earlier version than b. It is false if either is none.
func Less(a, b string) bool {
	// This is the answer for nearly every node of a large pool, and parsing is slow.
	if a == b || a == "" || b == "" {
		return false
	}

	first, firstErr := version.ParseSemantic(a)
	second, secondErr := version.ParseSemantic(b)

	return firstErr == nil && secondErr == nil && first.LessThan(second)
}

// minors returns how many minor versions b is ahead of a.
func minors(a, b string) int {
	first, firstErr := version.ParseSemantic(a)
	second, secondErr := version.ParseSemantic(b)

	if firstErr != nil || secondErr != nil {
		return 0
	}

	return 1000*(int(second.Major())-int(first.Major())) + int(second.Minor()) - int(first.Minor())
}

// LaterPatch reports whether b is later than a, and of the same minor version.
func LaterPatch(a, b string) bool { return Less(a, b) && minors(a, b) == 0 }

// Wanted returns the version that a pool has, or is to get after its control plane.
func Wanted(pool *clusterv1.MachineDeployment) string {
	return cmp.Or(pool.Annotations[v1alpha1.NextVersionAnnotation], pool.Spec.Template.Spec.Version)
}

// CheckStep refuses what kubeadm cannot do to a node.
func CheckStep(from, to string) error {
	switch {
	case Less(to, from):
		return fmt.Errorf("%s is older than %s, and Kubernetes has no downgrade", to, from)
	case minors(from, to) > 1:
		own := version.MustParseSemantic(from)

		return fmt.Errorf("%s skips a minor version after %s; upgrade to v%d.%d first", to, from, own.Major(), own.Minor()+1)
	default:
		return nil
	}
}

// CheckData refuses to give an API server the data that one of another version wrote, unless an upgrade could have led there.
func CheckData(written, reader string) error {
	if ahead := minors(written, reader); ahead < 0 || ahead > 1 {
		return fmt.Errorf("it was written by %s, which %s cannot be trusted to read", written, reader)
	}

	return nil
}

// InPlace reports whether a pool keeps its machines through an upgrade. The template is that of their infrastructure.
func InPlace(pool client.Object, template clusterv1.ContractVersionedObjectReference) bool {
	if chosen := pool.GetAnnotations()[v1alpha1.UpgradeAnnotation]; chosen != "" {
		return chosen == v1alpha1.UpgradeInPlace
	}

	return reconcile.RefersTo(template, v1alpha1.HostMachineTemplateKind)
}

// MembersInPlace is InPlace for a control plane. One that is reached at its host's own address has no other way.
func MembersInPlace(controlPlane *v1alpha1.ControlPlane) bool {
	init := controlPlane.Spec.Init

	return init != nil && init.Direct || InPlace(controlPlane, controlPlane.Spec.MachineTemplate.Spec.InfrastructureRef)
}

// WorkersInPlace is InPlace for a MachineDeployment.
func WorkersInPlace(pool *clusterv1.MachineDeployment) bool {
	return InPlace(pool, pool.Spec.Template.Spec.InfrastructureRef)
}

// CheckControlPlane refuses a version that a running control plane cannot be given. The workers are all of its cluster's.
func CheckControlPlane(controlPlane *v1alpha1.ControlPlane, to string, workers []clusterv1.Machine) error {
	running, record := controlPlane.Status.Version, controlPlane.Spec.Upgrade

	if record != nil && record.Started {
		if running = record.To; minors(running, to) > 0 {
			return fmt.Errorf("the upgrade to %s has to end first; until then, only a later patch of it can take its place", running)
		}
	}

	if err := CheckStep(running, to); err != nil {
		return err
	}

	for i := range workers {
		if worker := &workers[i]; !reconcile.IsControlPlane(worker) && !reconcile.Deleting(worker) && worker.Spec.Version != "" {
			if nodeshape.CheckSkew(worker.Spec.Version, to) != nil {
				return fmt.Errorf("the Machine %s has %s, and a worker may not be ahead of its control plane, nor over three minor versions behind",
					worker.Name, worker.Spec.Version)
			}
		}
	}

	return nil
}
