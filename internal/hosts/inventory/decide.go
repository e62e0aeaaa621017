package inventory

import (
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// Snapshot is a host, and the objects that have the names in its claim. They were read after it.
type Snapshot struct {
	Host    *v1alpha1.Host
	Holder  *v1alpha1.HostMachine
	Machine *clusterv1.Machine
	Cluster *clusterv1.Cluster
}

// Action is a change to the claim, in the words of the log.
type Action string

// The actions.
const (
	None         Action = ""
	ReleaseExtra Action = "Releasing a claim that its holder does not know"
	Free         Action = "Host is free again"
)

// Decide chooses what becomes of the host's claim.
func Decide(snapshot Snapshot) Action {
	host := snapshot.Host

	switch {
	case host.Spec.Claim == nil || host.IsInstance() || reconcile.Paused(snapshot.Cluster, host):
		return None
	case host.Released() && !snapshot.machineRemains():
		return Free
	case !host.Spec.Claim.Release && snapshot.extra():
		return ReleaseExtra
	default:
		return None
	}
}

// StateOf sums the host up, and says why it is not free.
func StateOf(snapshot Snapshot) (v1alpha1.HostState, reconcile.Wait) {
	host, claim := snapshot.Host, snapshot.Host.Spec.Claim

	state := func(state v1alpha1.HostState, format string, arguments ...any) (v1alpha1.HostState, reconcile.Wait) {
		return state, reconcile.Waitf(string(state), format, arguments...)
	}

	switch unfit := reconcile.WaitOf(host.Status.Conditions, v1alpha1.FitCondition); {
	case host.Spec.Maintenance != nil && meta.IsStatusConditionTrue(host.Status.Conditions, v1alpha1.MaintenanceCondition):
		return state(v1alpha1.HostMaintenance, "It may be switched off. To put it back, run `hostler host maintenance end %s`. %s",
			host.Name, host.Spec.Maintenance.Reason)
	case host.Status.Connection == nil:
		return state(v1alpha1.HostLost, "The agent is not connected.")
	case host.IsInstance():
		return state(v1alpha1.HostClaimed, "It is the instance of the Machine %s, and goes with it.", claim.MachineName)
	case host.Released():
		return state(v1alpha1.HostReleasing, "The host is clean, and is free once the Machine %s is gone.", claim.MachineName)
	case claim != nil && claim.Release:
		return state(v1alpha1.HostReleasing, "The agent is cleaning up.")
	case claim != nil && claim.Quarantine:
		return state(v1alpha1.HostQuarantined, "Its Machine %s was replaced. Kubernetes is stopped on the host, and its data is kept. "+
			"To wipe that and use the host again, run `hostler host release %s`.", claim.MachineName, host.Name)
	case snapshot.orphaned():
		return state(v1alpha1.HostQuarantined, "The machine that holds this host no longer exists. "+
			"To wipe Kubernetes from the host, run `hostler host release %s`.", host.Name)
	case claim != nil:
		return state(v1alpha1.HostClaimed, "The Machine %s holds it.", claim.MachineName)
	case host.Status.Work != nil:
		return state(v1alpha1.HostQuarantined, "The host is still a node under a claim that this server does not know. "+
			"To wipe Kubernetes from it, run `hostler host release %s`.", host.Name)
	case !unfit.Done():
		return state(v1alpha1.HostUnfit, "%s", unfit.Message)
	default:
		return v1alpha1.HostFree, reconcile.Wait{}
	}
}

func (s Snapshot) hasHolder() bool {
	holder := s.Host.Spec.Claim.Holder

	return s.Holder != nil && holder.Kind == v1alpha1.HostMachineKind && s.Holder.Spec.ID == holder.ID
}

func (s Snapshot) orphaned() bool {
	return s.Host.Spec.Claim != nil && !s.Host.Spec.Claim.Release && !s.Host.Spec.Claim.Quarantine && !s.Host.IsInstance() && !s.hasHolder()
}

// extra reports whether the very machine that made the claim has another intent. An intent is stored
// before its claim, so a holder that was read later cannot be behind.
func (s Snapshot) extra() bool {
	return s.hasHolder() && (s.Holder.Spec.Claim == nil || s.Holder.Spec.Claim.ID != s.Host.Spec.Claim.ID)
}

// machineRemains reports whether a Machine may yet delete a Node with this host's name.
func (s Snapshot) machineRemains() bool {
	return s.Machine != nil && (reconcile.Deleting(s.Machine) || providerid.Equal(s.Machine.Spec.ProviderID, s.Host.Spec.Claim.ProviderID))
}
