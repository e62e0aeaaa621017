package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

func rebuildOver(c *Cluster, _ *fleet.Cluster) error {
	spec := c.ControlPlane().Spec
	if rebuild := spec.Membership.Rebuild; spec.Recovery != nil && (rebuild == nil || rebuild.Number < spec.Recovery.Number) {
		return errors.New("the request for a recovery has no answer")
	}

	if rebuild := c.ControlPlane().Rebuilding(); rebuild != nil {
		return fmt.Errorf("its recovery is at %s", rebuild.Stage)
	}

	return nil
}

func versionReached(c *Cluster, running *fleet.Cluster) error {
	if wait := c.UpgradeWait(); !wait.Done() || c.ControlPlane().Spec.Upgrade != nil || running.AddOns != c.version {
		return fmt.Errorf("its add-ons have %s, and of its upgrade it says %q: %s", running.AddOns, wait.Reason, wait.Message)
	}

	var proxy string

	for _, source := range store.All(c.world.Store, func(source *v1alpha1.Bundle) bool { return source.Spec.Version == c.version }) {
		proxy = source.Image(bundle.ComponentKubeProxy)
	}

	for _, machine := range append(c.Machines(true), c.Machines(false)...) {
		host := running.Node(machine.Status.NodeRef.Name).Host
		record, install := c.world.Record(host), host.Install

		switch versions := []string{machine.Spec.Version, install.KubeletVersion, cmp.Or(install.APIVersion, c.version)}; {
		case slices.ContainsFunc(versions, func(version string) bool { return version != c.version }):
			return fmt.Errorf("the Machine, the kubelet and the API server of %s have %v", host.Name, versions)
		case !host.HasImage(proxy):
			return fmt.Errorf("%s lacks the image %s", host.Name, proxy)
		case record != nil && record.Spec.Claim.Upgrade != nil || metav1.HasAnnotation(machine.ObjectMeta, clusterv1.UpdateInProgressAnnotation):
			return fmt.Errorf("the upgrade of %s is still on record", host.Name)
		}
	}

	return nil
}
