package versions

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Otherwise ends a refusal to upgrade in place.
const Otherwise = "to have the machines replaced instead, annotate the pool with " + v1alpha1.UpgradeAnnotation + "=" + v1alpha1.UpgradeReplace

// without returns those of a pool's machines that stay, and have another version.
func without(version string, pool *clusterv1.MachineDeployment, machines []clusterv1.Machine) []clusterv1.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(machine clusterv1.Machine) bool {
		return machine.Labels[clusterv1.MachineDeploymentNameLabel] != pool.Name || reconcile.Deleting(&machine) || machine.Spec.Version == version
	})
}

// CheckPool refuses a version that a pool with these machines cannot be given, or that would have them replaced against its will.
func CheckPool(pool *clusterv1.MachineDeployment, to, controlPlane string, machines []clusterv1.Machine) error {
	if Less(controlPlane, to) {
		return fmt.Errorf("%s is ahead of the control plane's %s; upgrade that first", to, controlPlane)
	}

	if !WorkersInPlace(pool) {
		return nil
	}

	for _, machine := range without(to, pool, machines) {
		if err := CheckStep(machine.Spec.Version, to); err != nil {
			return err
		}

		// Cluster API would neither move nor delete it, so the upgrade would never end.
		if !machine.Status.NodeRef.IsDefined() {
			return fmt.Errorf("the Machine %s has no Node yet; wait for that, give it a host, or scale the pool down", machine.Name)
		}
	}

	return checkStrategy(pool)
}

func checkStrategy(pool *clusterv1.MachineDeployment) error {
	strategy := pool.Spec.Rollout.Strategy
	surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, int(ptr.Deref(pool.Spec.Replicas, 0)), true)

	if surge > 0 || strategy.Type == clusterv1.OnDeleteMachineDeploymentStrategyType {
		return errors.New("an upgrade in place needs a rolling update with maxSurge 0 and a maxUnavailable of at least 1; " + Otherwise)
	}

	return nil
}

// CheckMidway refuses what would have Cluster API delete a node that an upgrade in place has yet to reach.
func CheckMidway(before, after *clusterv1.MachineDeployment, machines []clusterv1.Machine) error {
	behind := func(machine clusterv1.Machine) bool { return machine.Status.NodeRef.IsDefined() }
	if !WorkersInPlace(after) || !slices.ContainsFunc(without(before.Spec.Template.Spec.Version, before, machines), behind) {
		return nil
	}

	const midway = "the pool is being upgraded in place, and Cluster API would replace a node for this change; wait until that has ended, or "

	had, wanted := ptr.Deref(before.Spec.Replicas, 0), ptr.Deref(after.Spec.Replicas, 0)
	_, autoscaled := after.Annotations[clusterv1.AutoscalerMaxSizeAnnotation]

	// A new machine without a host would stall the upgrade, and could not be taken back. The autoscaler makes only those that have one.
	resized := wanted != 0 && wanted < had || wanted > had && !autoscaled

	if resized || ptr.Deref(after.Spec.Paused, false) && !ptr.Deref(before.Spec.Paused, false) || Reshaped(before, after) {
		return errors.New(midway + Otherwise)
	}

	return checkStrategy(after)
}

// Reshaped reports whether a pool's machines are made from something else now, whatever their version.
func Reshaped(before, after *clusterv1.MachineDeployment) bool {
	was, is := before.Spec.Template.Spec, after.Spec.Template.Spec

	return was.InfrastructureRef != is.InfrastructureRef || was.Bootstrap.ConfigRef != is.Bootstrap.ConfigRef || was.FailureDomain != is.FailureDomain
}
