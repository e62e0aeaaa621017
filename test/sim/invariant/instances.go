package invariant

import (
	"fmt"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
)

const (
	// Installation is in the tags of the instances that are the simulated server's.
	Installation = "simulated"
	// Launcher is the actor that gives EC2Machines their instances.
	Launcher = "ec2-machine"

	// enrolWithin is the default deadline for reaching the server.
	enrolWithin = 20 * time.Minute
)

// oneInstancePerMachine excuses a request that landed after AWS had refused its repeat. Nothing that the server can ask shows that one in time.
func oneInstancePerMachine(truth Truth) Invariant {
	return Invariant{Name: "no machine has two instances", OnCall: func(act region.Act) error {
		if act.Action != region.Run || act.Instance.Overtaken {
			return nil
		}

		name := act.Instance.Tags[cloud.NameTag]

		for _, other := range truth.AWS.Instances {
			if other.Live() && !other.Overtaken && other.Token != "" && other.Tags[cloud.NameTag] == name {
				return fmt.Errorf("another is launched for %s, which has %s", name, other.ID)
			}
		}

		return nil
	}}
}

// holderOf returns the EC2Machine that has an instance, or that has yet to hear that it does. It is nil for a stray.
func (t Truth) holderOf(instance *region.Instance) *v1alpha1.EC2Machine {
	own := store.Get[v1alpha1.EC2Machine](t.Store, instance.Tags[cloud.NameTag])
	if own == nil || own.Spec.Launch == nil || own.Spec.Launch.ID != instance.Token {
		return nil
	}

	return own
}

func onlySpentInstancesEnd(truth Truth) Invariant {
	// passed has the Machines whose deletion has got past its drain and its hooks.
	passed := map[string]bool{}

	onWrite := func(change store.Change) error {
		if _, machine := sides[clusterv1.Machine](change); machine != nil && reconcile.Deleting(machine) {
			for _, condition := range machine.Status.Conditions {
				passed[machine.Name] = passed[machine.Name] || condition.Reason == clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason
			}
		}

		return nil
	}

	return Invariant{Name: "only an instance that nobody needs is terminated", OnWrite: onWrite, OnCall: func(act region.Act) error {
		switch own := truth.holderOf(act.Instance); {
		case act.Action != region.Terminate:
			return nil
		case act.Instance.Tags[cloud.InstallationTag] != Installation:
			return fmt.Errorf("%s is another installation's", act.Instance.ID)
		case own != nil && !passed[own.Name]:
			return fmt.Errorf("%s is that of %s, which has not passed its drain and its hooks", act.Instance.ID, own.Name)
		default:
			return nil
		}
	}}
}

func instancesNeverFree(truth Truth) Invariant {
	return Invariant{Name: "an instance's Host is never free", OnWrite: func(change store.Change) error {
		_, host := sides[v1alpha1.Host](change)
		if host == nil {
			return nil
		}

		instance := truth.AWS.Under(truth.Fleet.Host(host.Name))
		if claim := host.Spec.Claim; instance != nil && (claim == nil || claim.ID != instance.Token || host.Status.State == v1alpha1.HostFree) {
			return fmt.Errorf("%s, on %s, is %s with the claim %+v", host.Name, instance.ID, host.Status.State, claim)
		}

		return nil
	}}
}

// noReplacementOnAbsence knows every good reason to give up an instance that has always run. That AWS does not show it is none of them.
func noReplacementOnAbsence(truth Truth) Invariant {
	return Invariant{Name: "no instance is given up that runs", OnWrite: func(change store.Change) error {
		_, host := change.Object().(*v1alpha1.Host)
		machine := deleted(change)

		if change.Actor != Launcher || machine == nil && (!host || change.After != nil) {
			return nil
		}

		own := store.Get[v1alpha1.EC2Machine](truth.Store, change.Object().GetName())
		if own == nil {
			return nil
		}

		switch instance := truth.AWS.Instance(own.Spec.InstanceID); {
		case instance == nil || instance.Disturbed:
			return nil
		case machine != nil && (reconcile.Deleting(own) || !machine.Status.NodeRef.IsDefined() && truth.Loop.Since(own.Spec.Launch.At.Time) >= enrolWithin):
			return nil
		default:
			return fmt.Errorf("%s is deleted, and %s is %s", truth.Store.Name(change.Object()), instance.ID, instance.State)
		}
	}}
}
