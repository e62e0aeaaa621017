package invariant

import (
	"fmt"
	"slices"
	"time"

	"hostler.dev/hostler/test/sim/fleet"
)

func counts(cluster *fleet.Cluster) bool { return cluster.Committed && !cluster.Ending }

// shutdown is how long before a reboot its last check may have been.
const shutdown = 7 * time.Second

func quorumKept(truth Truth) Invariant {
	// clearedAt is a host's last look at etcd before it began its upgrade.
	clearedAt := map[*fleet.Host]time.Duration{}

	return Invariant{Name: "no act costs a quorum", OnAct: func(act fleet.Act) error {
		if act.Deed == fleet.BeginsUpgrade {
			clearedAt[act.Host] = act.Host.LookedAt
		}

		// No check can see a host that dies after it.
		justDied := func(member *fleet.Member) bool { return !member.Alive() && member.Host.TroubledAt >= act.Host.LookedAt }

		if !act.CostQuorum || !counts(act.Cluster) || act.Deed == fleet.Removes && slices.ContainsFunc(act.Cluster.Members, justDied) {
			return nil
		}

		voters, alive := act.Cluster.Tally()
		diedSince := func(since time.Duration) bool {
			return slices.ContainsFunc(act.Cluster.Members, func(member *fleet.Member) bool { return !member.Alive() && member.Host.TroubledAt >= since })
		}

		switch {
		case act.Deed == fleet.Reboots && (voters <= 2 || diedSince(act.Host.RebootedAt-shutdown)),
			act.Deed == fleet.RestartsEtcd && (voters == 1 || diedSince(clearedAt[act.Host])),
			act.Deed == fleet.Parks && voters == 1,
			act.Deed == fleet.Quarantines && truth.givenUp(act):
			return nil
		default:
			return fmt.Errorf("%s %s, member %s, and leaves %d of %d voters", act.Host.Name, act.Deed, act.Member, alive, voters)
		}
	}}
}

func dataKept(truth Truth) Invariant {
	return Invariant{Name: "a listed member keeps its data", OnAct: func(act fleet.Act) error {
		if (act.Deed == fleet.Wipes || act.Deed == fleet.Quarantines) && act.Member != nil && act.Member.Listed() && counts(act.Cluster) &&
			!truth.givenUp(act) {
			return fmt.Errorf("%s %s while %s lists it", act.Host.Name, act.Deed, act.Cluster.Name)
		}

		return nil
	}}
}
