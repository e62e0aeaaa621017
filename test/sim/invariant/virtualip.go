package invariant

import (
	"fmt"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// virtualIPOnMember is checked at each renewal. An address that is not renewed runs out in seconds.
func virtualIPOnMember() Invariant {
	// committed holds the provider IDs of the machines whose init or join has been committed.
	committed := map[string]bool{}

	return Invariant{
		Name: "the virtual IP is only on a member",
		OnWrite: func(change store.Change) error {
			if _, controlPlane := sides[v1alpha1.ControlPlane](change); controlPlane != nil {
				for _, member := range controlPlane.Spec.Membership.Members {
					committed[member.ProviderID] = committed[member.ProviderID] || member.Stage == v1alpha1.MemberVoting
				}
			}

			return nil
		},
		OnAct: func(act fleet.Act) error {
			switch {
			case act.Deed != fleet.TakesIP:
				return nil
			case !act.Cluster.Committed || !committed[act.Host.Install.ProviderID]:
				return fmt.Errorf("%s has it, and its init or join was never committed", act.Host.Name)
			case act.Member == nil || !act.Member.Listed():
				return fmt.Errorf("%s has it, and was replaced", act.Host.Name)
			default:
				return nil
			}
		},
	}
}

func virtualIPOnOneHost(truth Truth) Invariant {
	return Invariant{Name: "the virtual IP is on one host but for a hand-over", OnAct: func(act fleet.Act) error {
		if act.Deed != fleet.TakesIP {
			return nil
		}

		address, _ := act.Host.VirtualIP()

		for _, other := range truth.Fleet.Hosts {
			if held, yielded := other.VirtualIP(); other != act.Host && held == address && !yielded {
				return fmt.Errorf("%s and %s both have %s", act.Host.Name, other.Name, address)
			}
		}

		return nil
	}}
}
