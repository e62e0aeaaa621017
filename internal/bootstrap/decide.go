package bootstrap

import (
	"cmp"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

// Action is what becomes of the data Secret.
type Action string

// The actions.
const (
	// Leave changes nothing. It is for when the view may be incomplete.
	Leave Action = ""
	// Withhold empties the Secret, and revokes the token that it held.
	Withhold  Action = "withhold"
	OfferInit Action = "offer init"
	OfferJoin Action = "offer join"
)

// Decision is an action, and what the node still waits for after it.
type Decision struct {
	Action Action
	Wait   reconcile.Wait
}

// untilInstalled is one wait for several stages, since Cluster API copies each change to the Machine and on from there.
var untilInstalled = withhold("WaitingForHost", "The node joins once it has a host, and that is installed.")

// Decide says whether the host may run kubeadm now.
func Decide(snapshot *Snapshot) Decision {
	machine, host := snapshot.Machine, snapshot.Host

	switch {
	case reconcile.Paused(snapshot.Cluster, snapshot.Bootstrap):
		return Decision{Wait: reconcile.Pause}
	case machine == nil || snapshot.Cluster == nil:
		return Decision{Wait: reconcile.NoMachine(v1alpha1.NodeBootstrapKind)}
	case host != nil && host.ClaimPhase() == v1alpha1.WorkBootstrapped:
		return Decision{Action: Withhold}
	case reconcile.Deleting(machine):
		return withhold("Deleting", "The Machine is being deleted.")
	case host == nil:
		return untilInstalled
	case host.Spec.Claim.Release:
		return withhold("HostReleased", "%s was released. Delete the Machine.", host.Name)
	case host.Spec.Claim.Quarantine:
		return withhold("HostQuarantined", "%s is quarantined. Delete the Machine.", host.Name)
	case snapshot.ControlPlane == nil:
		return withhold("WaitingForControlPlane", "The Cluster needs a ControlPlane of hostler.dev as its controlPlaneRef.")
	case snapshot.Bundle == nil:
		return withhold("MissingBundle", "Run `hostler bundle build --version %s --arch %s`.", machine.Spec.Version, host.Status.Facts.Architecture)
	case host.Address() == "":
		return withhold("NoAddress", "%s has no IP address.", host.Name)
	case host.Spec.Claim.Config == nil && revision.PoolName(machine) != "":
		return withhold("WaitingForNodeConfig", "%s gets its pool's configuration first. If this lasts, see `hostler config status %s`.",
			host.Name, machine.Spec.ClusterName)
	case reconcile.IsControlPlane(machine):
		return decideMember(snapshot)
	default:
		return decideJoin(snapshot)
	}
}

func decideMember(snapshot *Snapshot) Decision {
	switch controlPlane, machine := snapshot.ControlPlane, snapshot.Machine; {
	case controlPlane.Seeds(machine, v1alpha1.MemberJoining):
		return Decision{Action: OfferInit}
	case controlPlane.Chose(machine) && controlPlane.Initialised():
		return withhold("AlreadyInitialised", "The cluster was started on %s, whose agent does not report that now. "+
			"It is never started a second time.", snapshot.Host.Name)
	case controlPlane.Chose(machine):
		return Decision{Action: OfferInit}
	case !controlPlane.Admits(machine):
		return withhold("WaitingForControlPlane", "Control plane machines join one at a time, and it is not this one's turn.")
	case snapshot.Host.ClaimPhase() != "" && snapshot.Host.Status.Work.Stuck:
		return withhold("JoinFailed", "The join failed after etcd had started, so the ControlPlane replaces this Machine.")
	default:
		return decideJoin(snapshot)
	}
}

func decideJoin(snapshot *Snapshot) Decision {
	host := snapshot.Host
	skew := nodeshape.CheckSkew(snapshot.Machine.Spec.Version, joinedVersion(snapshot))

	switch phase := host.ClaimPhase(); {
	case !snapshot.ControlPlane.Initialised() || snapshot.Kubeconfig == nil:
		return withhold("WaitingForControlPlane", "The node joins once the control plane is up.")
	case skew != nil:
		return withhold("VersionSkew", "%v", skew)
	case host.Status.Connection == nil && phase != v1alpha1.WorkBootstrapping:
		return withhold("WaitingForHost", "The agent on %s is not connected.", host.Name)
	case phase != v1alpha1.WorkInstalled && phase != v1alpha1.WorkBootstrapping:
		return untilInstalled
	default:
		return Decision{Action: OfferJoin}
	}
}

// joinedVersion is the oldest member's. A new member is part of an upgrade that has started, and so may be ahead of that.
func joinedVersion(snapshot *Snapshot) string {
	controlPlane := snapshot.ControlPlane

	if record := controlPlane.Spec.Upgrade; record != nil && record.Started && reconcile.IsControlPlane(snapshot.Machine) {
		return record.To
	}

	return cmp.Or(controlPlane.Status.Version, controlPlane.Spec.Version)
}

func withhold(reason, format string, arguments ...any) Decision {
	return Decision{Action: Withhold, Wait: reconcile.Waitf(reason, format, arguments...)}
}
