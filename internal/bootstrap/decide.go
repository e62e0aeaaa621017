package bootstrap

import (
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// maxSkew is how many minor versions a kubelet may be behind the API server.
const maxSkew = 3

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

// Decide says whether the host may run kubeadm now.
func Decide(snapshot *Snapshot) Decision {
	machine, host := snapshot.Machine, snapshot.Host

	switch {
	case reconcile.Paused(snapshot.Cluster, snapshot.Bootstrap):
		return Decision{Wait: reconcile.Pause}
	case machine == nil || snapshot.Cluster == nil:
		return Decision{Wait: reconcile.Waitf("WaitingForMachine", "No Machine of an existing Cluster refers to this NodeBootstrap yet.")}
	case host != nil && host.ClaimPhase() == v1alpha1.WorkBootstrapped:
		return Decision{Action: Withhold}
	case reconcile.Deleting(machine):
		return withhold("Deleting", "The Machine is being deleted.")
	case host == nil:
		return withhold("WaitingForHost", "The Machine has no host.")
	case snapshot.ControlPlane == nil:
		return withhold("WaitingForControlPlane", "The Cluster needs a ControlPlane of hostler.dev as its controlPlaneRef.")
	case snapshot.Bundle == nil:
		return withhold("MissingBundle", "Run `hostler bundle build --version %s --arch %s`.", machine.Spec.Version, host.Status.Facts.Architecture)
	case host.Address() == "":
		return withhold("NoAddress", "%s has no IP address.", host.Name)
	case reconcile.IsControlPlane(machine):
		return decideInit(snapshot)
	default:
		return decideJoin(snapshot)
	}
}

func decideInit(snapshot *Snapshot) Decision {
	switch controlPlane := snapshot.ControlPlane; {
	case !controlPlane.Chose(snapshot.Machine):
		return withhold("NotChosen", "The ControlPlane has not chosen this Machine to start the cluster.")
	case controlPlane.Initialised():
		return withhold("AlreadyInitialised", "The cluster was started on %s, whose agent does not report that now. "+
			"It is never started a second time.", snapshot.Host.Name)
	case !ptr.Deref(snapshot.Cluster.Status.Initialization.InfrastructureProvisioned, false):
		return withhold("WaitingForInfrastructure", "The Cluster's infrastructure has yet to give its endpoint.")
	default:
		return Decision{Action: OfferInit}
	}
}

func decideJoin(snapshot *Snapshot) Decision {
	host, own, served := snapshot.Host, snapshot.Machine.Spec.Version, snapshot.ControlPlane.Status.Version

	switch phase := host.ClaimPhase(); {
	case !snapshot.ControlPlane.Initialised() || snapshot.Kubeconfig == nil:
		return withhold("WaitingForControlPlane", "The node joins once the control plane is up.")
	case !canJoin(own, served, snapshot.ControlPlane.Spec.Version):
		return withhold("VersionSkew", "A node of %s cannot join this control plane: it may not be newer, nor over %d minor versions older.", own, maxSkew)
	case host.Status.Connection == nil && phase != v1alpha1.WorkBootstrapping:
		return withhold("WaitingForHost", "The agent on %s is not connected.", host.Name)
	case phase != v1alpha1.WorkInstalled && phase != v1alpha1.WorkBootstrapping:
		return withhold("WaitingForHost", "The node joins once %s is installed.", host.Name)
	default:
		return Decision{Action: OfferJoin}
	}
}

// canJoin goes by the version that the control plane serves, or else by the one that it is to have.
func canJoin(node, served, wanted string) bool {
	if served == "" {
		served = wanted
	}

	own, ownErr := version.ParseSemantic(node)
	theirs, theirErr := version.ParseSemantic(served)

	return ownErr == nil && theirErr == nil && own.Minor() <= theirs.Minor() && own.Minor()+maxSkew >= theirs.Minor()
}

func withhold(reason, format string, arguments ...any) Decision {
	return Decision{Action: Withhold, Wait: reconcile.Waitf(reason, format, arguments...)}
}
