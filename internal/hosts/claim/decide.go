package claim

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	Quarantine    Action = "quarantine"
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
		return Decision{Wait: reconcile.NoMachine(v1alpha1.HostMachineKind)}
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
	case !snapshot.Holds() || host.Released() || host.Spec.Claim.Quarantine:
		return Decision{Action: Finalise}
	case host.Spec.Claim.Release:
		return Decision{Wait: releasing(host)}
	case machine != nil && !reconcile.PastHooks(machine):
		return waitFor("WaitingForHooks", "The host is released once the Machine %s has passed its drain and its deletion hooks.", machine.Name)
	case replaced(snapshot):
		return Decision{Action: Quarantine}
	default:
		return Decision{Action: Release}
	}
}

// replaced reports whether the machine goes for a fault. Its host may be dead, so nothing waits for it,
// and what is on it is kept for a person to see.
func replaced(snapshot *Snapshot) bool {
	machine := snapshot.Machine
	lost := snapshot.Host.Status.Connection == nil && snapshot.Cluster != nil && !reconcile.Deleting(snapshot.Cluster)

	return machine != nil && (reconcile.Condemned(machine) || metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.SupersededAnnotation) ||
		lost && (reconcile.IsControlPlane(snapshot.HostMachine) || metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.UnregisteredAnnotation)))
}

func waitFor(reason, format string, arguments ...any) Decision {
	return Decision{Wait: reconcile.Waitf(reason, format, arguments...)}
}
