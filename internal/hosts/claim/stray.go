package claim

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// stray reports whether a ControlPlane's request to create the HostMachine landed after its Machine had come and
// gone. Nothing else would delete it, and workers would leave a host to it for good.
func (c *Controller) stray(ctx context.Context, snapshot *Snapshot) (bool, error) {
	hostMachine := snapshot.HostMachine
	if snapshot.Machine != nil || hostMachine.Spec.Claim != nil || reconcile.Deleting(hostMachine) || reconcile.Paused(snapshot.Cluster, hostMachine) {
		return false, nil
	}

	// A name is in the record before anything is made under it, and the record is read after the HostMachine.
	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Live, snapshot.Cluster)
	if controlPlane == nil {
		return false, err
	}

	made := func(owner metav1.OwnerReference) bool { return owner.UID == controlPlane.UID }
	recorded := func(member v1alpha1.Member) bool { return member.MachineName == hostMachine.Name }

	return slices.ContainsFunc(hostMachine.OwnerReferences, made) && !slices.ContainsFunc(controlPlane.Spec.Membership.Members, recorded), nil
}
