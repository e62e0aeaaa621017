package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/timeline"
)

// upTo runs until a point of an interruption, or else until the work is over, and reports which.
func upTo(name string) (way interruption, reach func(s *scene, over func() bool) (struck bool)) {
	var struck bool

	way = interruption{name, func(s *scene, due func() bool) {
		struck = false

		s.afterServerWrite(due, func() { struck = true })
	}}

	return way, func(s *scene, over func() bool) bool {
		s.t.Helper()
		s.until("the work is over", 30*time.Minute, func() bool { return struck || over() })

		return struck
	}
}

func (s *scene) upgraded(cluster *sim.Cluster) func() bool {
	return func() bool { return len(s.did(fleet.UpgradesAddOns)) > 0 && cluster.UpgradeWait().Done() }
}

// finishesUpgrade tries again if the upgrade has halted for what went wrong.
func (s *scene) finishesUpgrade(cluster *sim.Cluster) {
	s.t.Helper()

	s.pass(6 * time.Minute)
	cluster.RetryUpgrade()
	s.serves(cluster)
}

func TestAnUpgradeEndsWheneverAMemberDiesForGood(t *testing.T) {
	way, reach := upTo("it dies")

	interrupted(t, 5, func(_ *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeAndAWorker)

		begin()
		cluster.Upgrade()

		if reach(s, s.upgraded(cluster)) {
			timeline.Pick(s.Dice, members...).SetPower(false)

			// One that dies in its turn is left to a person for this long.
			s.Run(time.Hour, func() bool { return len(s.did(fleet.Removes)) > 0 })
			s.finishesUpgrade(cluster)
		}
	}, way)
}

func TestAnUpgradeEndsWheneverTheQuorumIsLostAndRecovered(t *testing.T) {
	way, reach := upTo("two die")

	interrupted(t, 6, func(t *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeAndAWorker)

		begin()
		cluster.Upgrade()

		if reach(s, s.upgraded(cluster)) {
			survivor := s.IntN(len(members))

			s.destroy(cluster, slices.Delete(members, survivor, survivor+1))
			s.rebuilds(cluster, "")
			s.finishesUpgrade(cluster)
		}

		assert.Equal(t, []string{"before", "after"}, cluster.Running().Records)
	}, way)
}

func TestAnUpgradeEndsWheneverAnOlderSnapshotIsRestored(t *testing.T) {
	way, reach := upTo("it is restored")

	interrupted(t, 7, func(t *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeAndAWorker)

		begin()
		cluster.Upgrade()

		if reach(s, s.upgraded(cluster)) {
			if s.Chance(0.5) {
				s.destroy(cluster, members)
			}

			s.rebuilds(cluster, snapshotName)
			s.finishesUpgrade(cluster)
			assert.Equal(t, []string{"before"}, cluster.Running().Records)
		}
	}, way)
}

func TestARestoreEndsWheneverItsSeedDiesForGood(t *testing.T) {
	way, reach := upTo("it dies")

	interrupted(t, 7, func(t *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeMembers)

		s.destroy(cluster, members)
		cluster.Rebuild(snapshotName)
		s.until("a seed is chosen", 5*time.Minute, func() bool { return s.seedOf(cluster) != nil })

		seed := s.seedOf(cluster)

		begin()

		if reach(s, func() bool { return cluster.ControlPlane().Rebuilding() == nil }) {
			seed.SetPower(false)
			s.pass(10 * time.Minute)

			// Once its cluster counts, no other takes its place unasked.
			if seed.Install != nil && seed.Install.Cluster.Committed {
				s.rebuilds(cluster, snapshotName)
			}
		}

		s.serves(cluster)
		assert.Equal(t, []string{"before"}, cluster.Running().Records)
	}, way)
}
