package invariant

import (
	"fmt"
	"slices"
	"time"

	"hostler.dev/hostler/test/sim/fleet"
)

// raceWindow is the longest time between an agent's look at etcd and its removal. No check can see a host that dies within it.
const raceWindow = 8 * time.Second

func counts(cluster *fleet.Cluster) bool { return cluster.Committed && !cluster.Ending }

func quorumKept(truth Truth) Invariant {
	justDied := func(member *fleet.Member) bool {
		return !member.Alive() && member.Host.TroubledAt != 0 && truth.Loop.Elapsed()-member.Host.TroubledAt < raceWindow
	}

	return Invariant{Name: "no act costs a quorum", OnAct: func(act fleet.Act) error {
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
