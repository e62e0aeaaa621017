package hostcmd

import (
	"context"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// standing is how much a cluster's etcd depends on a machine.
type standing int

const (
	// noVote is that of a worker, and of a control plane machine that has not joined or has left.
	noVote standing = iota
	replaceable
	// neededForQuorum is a voter without which the others are not known to have a quorum.
	neededForQuorum
	onlyVoter
)

// machineOf returns the Machine that holds the host, or nil.
func machineOf(ctx context.Context, api client.Reader, host *v1alpha1.Host) (*clusterv1.Machine, error) {
	claim := host.Spec.Claim
	if claim == nil {
		return nil, nil
	}

	machine, err := reconcile.Find[clusterv1.Machine](ctx, api, host.Namespace, claim.MachineName)
	if machine == nil || host.IsInstance() || claim.ProviderID != "" && providerid.Equal(machine.Spec.ProviderID, claim.ProviderID) {
		return machine, err
	}

	// A Machine gets its provider ID some time after the claim.
	holder, err := reconcile.Find[v1alpha1.HostMachine](ctx, api, host.Namespace, claim.Holder.Name)
	if holder == nil || holder.Spec.Claim == nil || holder.Spec.Claim.ID != claim.ID {
		return nil, err
	}

	return machine, nil
}

// standingOf takes a Machine that may be nil.
func standingOf(ctx context.Context, api client.Reader, machine *clusterv1.Machine) (standing, error) {
	if machine == nil || !reconcile.IsControlPlane(machine) {
		return noVote, nil
	}

	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, api, machine.Namespace, machine.Spec.ClusterName)
	if cluster == nil || reconcile.Deleting(cluster) {
		return noVote, err
	}

	if only, err := reconcile.OnlyStockMember(ctx, api, cluster, machine.Name); only || err != nil {
		return onlyVoter, err
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, api, cluster)
	if controlPlane == nil {
		return noVote, err
	}

	voters := controlPlane.Voters()

	switch index := slices.IndexFunc(voters, func(voter v1alpha1.Member) bool { return voter.Is(machine) }); {
	case index < 0:
		return noVote, nil
	case len(voters) == 1:
		return onlyVoter, nil
	case controlPlane.QuorumWithout(voters[index]):
		return replaceable, nil
	default:
		return neededForQuorum, nil
	}
}
