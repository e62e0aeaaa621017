package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

func TestAnotherMachineInitsWhenTheChosenOneIsDeletedBeforeItsInitEnds(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.CreateCluster(threeMembers)
		s.until("init begins", time.Minute, func() bool { return len(s.did(fleet.Inits)) > 0 })

		s.Delete(s.MachineOn(s.founder()))
		s.reaches(cluster)

		assert.NotSame(t, s.did(fleet.Inits)[0].Cluster, cluster.Running())
	})
}

func TestAnInitThatSucceedsAfterItsMachinesDeletionBeganNeverServes(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.CreateCluster(threeMembers)
		s.until("init begins", time.Minute, func() bool { return len(s.did(fleet.Inits)) > 0 })

		late, void := s.founder(), s.did(fleet.Inits)[0].Cluster
		late.SetCutOff(true)
		s.Delete(s.MachineOn(late))
		s.pass(9 * time.Second)
		require.NotNil(t, void.Node(late.Name), "its init has succeeded")

		late.SetCutOff(false)
		s.reaches(cluster)

		assert.False(t, void.Committed)
		assert.False(t, slices.ContainsFunc(s.did(fleet.TakesIP), func(act *fleet.Act) bool { return act.Cluster == void }))
	})
}

func TestAServerThatRestartsWithACacheThatShowsNoMachinesMakesNone(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		before, age := s.machines(), s.Elapsed()

		s.Store.Observe(func(change store.Change) {
			_, machine := change.After.(*clusterv1.Machine)
			assert.False(t, machine && change.Before == nil, "a Machine is made")
		})

		s.KillServer()
		s.StartServer(behindFor("Machine", age))
		s.pass(2 * age)
		s.reaches(cluster)

		assert.Equal(t, before, s.machines())
	})
}

func TestALearnerThatNeverStartsGoesBeforeTheNextJoin(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		failed, cluster := s.failOnce(fleet.LearnerAdded), s.CreateCluster(threeMembers)
		s.until("a join fails", 2*time.Minute, func() bool { return failed() != nil })

		failed().SetPower(false)
		s.reaches(cluster)

		removals := s.did(fleet.Removes)
		require.Len(t, removals, 1)
		assert.Same(t, failed(), removals[0].Member.Host)
		assert.False(t, removals[0].Member.Started)
		assert.Less(t, slices.Index(s.acts, removals[0]), slices.Index(s.acts, s.did(fleet.Joins)[1]))
	})
}

func TestALearnerOfWhichNoRecordKnowsGoesBeforeTheNextJoin(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Endpoint: sim.VirtualIP})
		free := slices.IndexFunc(s.Fleet.Hosts, func(host *fleet.Host) bool { return host.Install == nil })

		orphan := cluster.Running().AddLearner(s.Fleet.Hosts[free])
		cluster.ScaleControlPlane(3)
		s.until("a join begins", 2*time.Minute, func() bool { return len(s.did(fleet.Joins)) > 0 })

		assert.False(t, orphan.Listed())
		s.reaches(cluster)
	})
}

func TestTheSecondMemberKeepsItsDataAndTheQuorumWhenItsJoinFailsAfterItVotes(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		failed, cluster := s.failOnce(fleet.AfterVote), s.CreateCluster(threeMembers)
		s.until("a join fails", 2*time.Minute, func() bool { return failed() != nil })

		second := failed().Install.Member
		require.Len(t, cluster.Running().Members, 2)

		s.AfterStep = func() {
			require.True(t, cluster.Running().HasQuorum())
			require.True(t, second.Alive() || !second.Listed())
		}
		s.reaches(cluster)
	})
}

func TestTheJoinTokenIsMadeWhenNeededAndRevokedAfterAndClockSkewIsReported(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster, stalled := s.running(sim.Plan{ControlPlanes: 1, Endpoint: sim.Direct}), true
		worker := s.Fleet.Hosts[slices.IndexFunc(s.Fleet.Hosts, func(host *fleet.Host) bool { return host.Install == nil })]

		s.Fleet.Trouble = func(_ *fleet.Host, point fleet.Point) bool { return stalled && point == fleet.Installing }
		cluster.ScaleWorkers(1)
		s.until("the host is claimed", time.Minute, func() bool { return s.MachineOn(worker) != nil })

		worker.ClockSkew = time.Hour
		s.AfterStep = func() { require.True(t, !stalled || len(cluster.Running().Secrets) == 0, "a token is made early") }
		s.pass(20 * time.Minute)

		stalled = false

		s.reaches(cluster)
		s.until("the token is revoked", 10*time.Second, func() bool { return len(cluster.Running().Secrets) == 0 })

		assert.True(t, slices.ContainsFunc(s.Record(worker).Status.Problems, func(problem v1alpha1.Problem) bool { return problem.Reason == "ClockSkew" }))
	})
}

func TestMembersSpreadOverFailureDomains(t *testing.T) {
	play(t, 9, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		zones := func() (zones []string) {
			for _, member := range cluster.Running().Members {
				zones = append(zones, s.Record(member.Host).Labels[corev1.LabelTopologyZone])
			}

			return zones
		}

		assert.ElementsMatch(t, []string{"x", "y", "z"}, zones())

		cluster.ChangeSettings()
		s.reaches(cluster)
		assert.ElementsMatch(t, []string{"x", "y", "z"}, zones(), "after a rollout")

		cluster.Running().Members[0].Host.SetPower(false)
		s.reaches(cluster)
		assert.ElementsMatch(t, []string{"x", "y", "z"}, zones(), "after a repair")
	})
}
