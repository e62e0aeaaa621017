package invariant

import (
	"fmt"
	"slices"

	"hostler.dev/hostler/test/sim/fleet"
)

func counts(cluster *fleet.Cluster) bool { return cluster.Committed && !cluster.Ending }

func quorumKept() Invariant {
	return Invariant{Name: "no act costs a quorum", OnAct: func(act fleet.Act) error {
		// No check can see a host that dies after it.
		justDied := func(member *fleet.Member) bool { return !member.Alive() && member.Host.TroubledAt >= act.Host.LookedAt }

		if !act.CostQuorum || !counts(act.Cluster) || act.Deed == fleet.Removes && slices.ContainsFunc(act.Cluster.Members, justDied) {
			return nil
		}

		voters, alive := act.Cluster.Tally()

		return fmt.Errorf("%s %s, member %s, and leaves %d of %d voters", act.Host.Name, act.Deed, act.Member, alive, voters)
	}}
}

func dataKept() Invariant {
	return Invariant{Name: "a listed member keeps its data", OnAct: func(act fleet.Act) error {
		if (act.Deed == fleet.Wipes || act.Deed == fleet.Quarantines) && act.Member != nil && act.Member.Listed() && counts(act.Cluster) {
			return fmt.Errorf("%s %s while %s lists it", act.Host.Name, act.Deed, act.Cluster.Name)
		}

		return nil
	}}
}
