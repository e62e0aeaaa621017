package controlplane

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const missingTemplate = "MissingTemplate"

// Action is one step, in the words of the log.
type Action string

// The actions.
const (
	None     Action = ""
	Choose   Action = "Choosing a machine to start the cluster"
	Unchoose Action = "Giving up the chosen machine"
	Create   Action = "Making the chosen machine"
	Commit   Action = "The cluster is started"
	Delete   Action = "Deleting a control plane machine"
	Unhook   Action = "Letting a control plane machine go"
	Finalise Action = "The control plane is gone"
)

// Decision is the next action, or else what the control plane waits for.
type Decision struct {
	Action Action
	// Machine is the one to Delete or Unhook.
	Machine *clusterv1.Machine
	Wait    reconcile.Wait
}

// Decide chooses the next step.
func Decide(snapshot *Snapshot) Decision {
	controlPlane := snapshot.ControlPlane

	if reconcile.Paused(snapshot.Cluster, controlPlane) {
		return Decision{Wait: reconcile.Pause}
	}

	for _, machine := range snapshot.Machines {
		if action := disposal(snapshot, machine); action != None {
			return Decision{Action: action, Machine: machine}
		}
	}

	switch {
	case reconcile.Deleting(controlPlane):
		return decideDeletion(snapshot)
	case snapshot.Cluster == nil:
		return waitFor("WaitingForCluster", "No Cluster refers to this ControlPlane yet.")
	case snapshot.clusterEnding():
		return waitFor("Deleting", "The Cluster is being deleted, its workers first.")
	case controlPlane.Initialised():
		return Decision{Wait: memberState(snapshot)}
	default:
		return decideInit(snapshot)
	}
}

// disposal says what is to be done with a machine that has to go, or is going.
func disposal(snapshot *Snapshot, machine *clusterv1.Machine) Action {
	_, hooked := machine.Annotations[v1alpha1.MemberHook]

	// A machine that the record does not name was never committed, so it holds nothing.
	stranger := machine != snapshot.Chosen && !snapshot.inDoubt(machine)
	unwanted := stranger || reconcile.Deleting(snapshot.ControlPlane) && snapshot.clusterEnding()

	switch {
	case !reconcile.Deleting(machine) && unwanted:
		return Delete
	case !reconcile.Deleting(machine) || !hooked:
		return None
	case unwanted || snapshot.clusterEnding() || machine == snapshot.Chosen && snapshot.ControlPlane.Initialised() && snapshot.Host == nil:
		return Unhook
	default:
		return None
	}
}

func decideInit(snapshot *Snapshot) Decision {
	chosen, template := snapshot.Chosen, snapshot.ControlPlane.Spec.MachineTemplate.Spec.InfrastructureRef

	switch {
	case chosen == nil && snapshot.Template == nil:
		return waitFor(missingTemplate, "The %s %s does not exist.", template.Kind, template.Name)
	case snapshot.ControlPlane.Spec.Init == nil:
		return Decision{Action: Choose}
	case chosen == nil:
		return Decision{Action: Create}
	case reconcile.Deleting(chosen) || !snapshot.upToDate(chosen):
		// The record goes before the machine does, so that no success of its can be committed later.
		return Decision{Action: Unchoose}
	case snapshot.Host != nil && snapshot.Host.ClaimPhase() == v1alpha1.WorkBootstrapped && !snapshot.Host.Spec.Claim.Release:
		return Decision{Action: Commit}
	default:
		return waitFor("Initialising", "The Machine %s is to start the cluster.", chosen.Name)
	}
}

func memberState(snapshot *Snapshot) reconcile.Wait {
	name := snapshot.ControlPlane.Spec.Init.MachineName

	switch member := snapshot.Chosen; {
	case slices.ContainsFunc(snapshot.Machines, snapshot.inDoubt):
		return reconcile.Waitf("MemberInDoubt", "The Machine %s may hold the cluster's only data, and is left alone. "+
			"If it is the one that started the cluster, give it back its annotation %s=%s.",
			name, v1alpha1.InitIDAnnotation, snapshot.ControlPlane.Spec.Init.ID)
	case member == nil || reconcile.Deleting(member) && snapshot.Host == nil:
		return reconcile.Waitf("MemberLost", "The only member, %s, is gone, and the cluster's data with it. "+
			"A new one would start an empty cluster, so none is made. Delete the cluster.", name)
	case reconcile.Deleting(member):
		return reconcile.Waitf("LastMember", "The Machine %s holds the cluster's only data, "+
			"so its deletion waits for the cluster's. "+
			"Until then Cluster API drains no worker.", name)
	default:
		return reconcile.Wait{}
	}
}

func decideDeletion(snapshot *Snapshot) Decision {
	switch controlPlane := snapshot.ControlPlane; {
	case !controllerutil.ContainsFinalizer(controlPlane, v1alpha1.Finalizer):
		return waitFor("Deleting", "Hostler has finished with this control plane.")
	case controlPlane.Spec.Init != nil && !controlPlane.Initialised():
		return Decision{Action: Unchoose}
	case controlPlane.Initialised() && !snapshot.clusterEnding():
		return waitFor("ClusterRemains", "This control plane holds the data of the Cluster %s, and goes only with it. "+
			"Until then Cluster API drains no worker.", snapshot.Cluster.Name)
	case len(snapshot.Machines) > 0:
		return waitFor("Deleting", "The Machine %s is being deleted.", snapshot.Machines[0].Name)
	default:
		return Decision{Action: Finalise}
	}
}

func waitFor(reason, format string, arguments ...any) Decision {
	return Decision{Wait: reconcile.Waitf(reason, format, arguments...)}
}
