package disruption

import (
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// CheckQuorum says why a control plane cannot do without the members of these Machines for a while. It is done if it can.
func CheckQuorum(controlPlane *v1alpha1.ControlPlane, machineNames ...string) reconcile.Wait {
	const reason = "QuorumAtRisk"

	away := slices.DeleteFunc(controlPlane.Voters(), func(voter v1alpha1.Member) bool { return !slices.Contains(machineNames, voter.MachineName) })

	switch {
	case len(away) == 0 || controlPlane.QuorumWithout(away...):
		return reconcile.Wait{}
	case len(controlPlane.Voters()) == 1:
		return reconcile.Waitf(reason, "It is the cluster's only control plane, so the API is down for as long as it is.")
	case controlPlane.Status.Etcd == nil:
		return reconcile.Waitf(reason, "No agent reports on etcd, so it is not known whether the other members have a quorum.")
	default:
		return reconcile.Waitf(reason, "Without it etcd has no quorum: too few of the other members are healthy and out of maintenance.")
	}
}
