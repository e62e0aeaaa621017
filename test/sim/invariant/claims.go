package invariant

import (
	"fmt"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/store"
)

func oneMachinePerHost(truth Truth) Invariant {
	return Invariant{Name: "no host is claimed twice", OnWrite: func(change store.Change) error {
		before, host := sides[v1alpha1.Host](change)
		if host == nil || before.Spec.Claim == nil || host.Spec.Claim != nil && host.Spec.Claim.ID == before.Spec.Claim.ID {
			return nil
		}

		switch install := truth.Fleet.Host(host.Name).Install; {
		case host.Spec.Claim != nil:
			return fmt.Errorf("%s goes from %s straight to %s", host.Name, before.Spec.Claim.MachineName, host.Spec.Claim.MachineName)
		case !before.Spec.Claim.Release || install != nil:
			return fmt.Errorf("%s is made free, and has not been cleaned of %s", host.Name, before.Spec.Claim.MachineName)
		default:
			return nil
		}
	}}
}

func oneHostPerMachine(truth Truth) Invariant {
	return Invariant{Name: "no machine has two hosts", OnWrite: func(change store.Change) error {
		before, host := sides[v1alpha1.Host](change)
		if host == nil || host.Spec.Claim == nil || before.Spec.Claim != nil {
			return nil
		}

		claim := host.Spec.Claim

		for _, other := range store.All[v1alpha1.Host](truth.Store) {
			if other != host && other.Spec.Claim != nil && other.Spec.Claim.Holder == claim.Holder {
				return fmt.Errorf("%s holds %s and %s", claim.Holder.Name, other.Name, host.Name)
			}
		}

		// An instance may enrol just as its machine goes. Its Host then goes too, as a goal requires.
		if claim.Holder.Kind == v1alpha1.EC2MachineKind {
			return nil
		}

		holder := store.Get[v1alpha1.HostMachine](truth.Store, claim.Holder.Name)
		if holder == nil || holder.Spec.Claim == nil || holder.Spec.Claim.ID != claim.ID {
			return fmt.Errorf("%s is claimed for %s, which is gone or intends another claim", host.Name, claim.Holder.Name)
		}

		return nil
	}}
}
