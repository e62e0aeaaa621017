package claim

import (
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Action is one write.
type Action string

// The actions.
const (
	None Action = ""
	// Hold adds the finalizer to a machine that has to wait, so that its deletion still reaches its Machine.
	Hold Action = "hold"
	// Intend stores the intent to claim Decision.Host.
	Intend Action = "intend"
	// Claim writes the intended claim on the host.
	Claim Action = "claim"
	// Confirm gives the machine its provider ID.
	Confirm Action = "confirm"
	// Fence moves the host's version, so that the intent can no longer land.
	Fence Action = "fence"
	// Forget drops an intent that can no longer land.
	Forget        Action = "forget"
	DeleteMachine Action = "delete the Machine"
	Release       Action = "release"
	Finalise      Action = "finalise"
)

// Decision is the next action, or else what the machine waits for.
type Decision struct {
	Action Action
	Host   *v1alpha1.Host
	Wait   reconcile.Wait
}

// Decide chooses the next step.
func Decide(snapshot *Snapshot) Decision {
	hostMachine := snapshot.HostMachine

	switch {
	case reconcile.Paused(snapshot.Cluster, hostMachine):
		return Decision{Wait: reconcile.Pause}
	case reconcile.Deleting(hostMachine):
		return decideDeletion(snapshot)
	case hostMachine.Spec.ProviderID != "":
		return Decision{Wait: progress(snapshot)}
	case snapshot.Holds():
		return Decision{Action: Confirm}
	case hostMachine.Spec.Claim != nil && !snapshot.CanLand():
		return Decision{Action: Forget}
	case snapshot.Machine == nil || snapshot.Cluster == nil:
		return waitFor("WaitingForMachine", "No Machine of an existing Cluster refers to this HostMachine yet.")
	case reconcile.Deleting(snapshot.Machine) || reconcile.Deleting(snapshot.Cluster):
		return waitFor("Deleting", "The Machine or its Cluster is being deleted.")
	case hostMachine.Spec.Claim != nil:
		return Decision{Action: Claim}
	}

	decision := choose(snapshot)
	if decision.Action == None && !controllerutil.ContainsFinalizer(hostMachine, v1alpha1.Finalizer) {
		return Decision{Action: Hold}
	}

	return decision
}

func decideDeletion(snapshot *Snapshot) Decision {
	machine, host := snapshot.Machine, snapshot.Host

	switch {
	case !controllerutil.ContainsFinalizer(snapshot.HostMachine, v1alpha1.Finalizer):
		return waitFor("Deleting", "Hostler has finished with this machine.")
	case snapshot.CanLand():
		return Decision{Action: Fence}
	case machine != nil && !reconcile.Deleting(machine):
		return Decision{Action: DeleteMachine}
	case !snapshot.Holds() || host.Released():
		return Decision{Action: Finalise}
	case host.Spec.Claim.Release:
		return Decision{Wait: releasing(host)}
	case machine != nil && !pastHooks(machine):
		return waitFor("WaitingForHooks", "The host is released once the Machine %s has passed its drain and its deletion hooks.", machine.Name)
	default:
		return Decision{Action: Release}
	}
}

// pastHooks reports whether Cluster API has come to the point at which it would delete the HostMachine itself.
func pastHooks(machine *clusterv1.Machine) bool {
	deleting := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineDeletingCondition)

	return deleting != nil && deleting.Reason == clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason
}

func waitFor(reason, format string, arguments ...any) Decision {
	return Decision{Wait: reconcile.Waitf(reason, format, arguments...)}
}
