package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
)

// hybrid returns a running cluster with one member of its own, and so many instances.
func (s *scene) hybrid(instances int32) *sim.Cluster {
	s.t.Helper()

	cluster := s.CreateCluster(sim.Plan{ControlPlanes: 1, Endpoint: sim.Direct})
	cluster.Rent(instances)
	s.reaches(cluster)

	return cluster
}

// onFirst does something at the next call of an action, and gives that call a fate.
func (s *scene) onFirst(action region.Action, fate store.Fate, do func()) {
	usual := s.AWS.Fate

	s.AWS.Fate = func(called region.Action) store.Fate {
		if called != action {
			return usual(called)
		}

		s.AWS.Fate = usual
		do()

		return fate
	}
}

// settles requires that all comes true with no more faults, and that writes then stop.
func (s *scene) settles() {
	s.t.Helper()
	s.Heal()
	s.StaySilent()
	require.NoError(s.t, s.Err())
}

func longestLag() time.Duration { return cloud.Lag }

func TestAServerThatDiesAfterALaunchThatDescribeDoesNotShowLaunchesNoOther(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)
		s.AWS.Lag, s.OnCall = longestLag, func(region.Act) { s.KillServer() }

		cluster.Rent(1)
		s.until("the server has died", time.Minute, func() bool { return !s.ServerRuns() })
		require.Empty(t, store.All[v1alpha1.EC2Machine](s.Store)[0].Spec.InstanceID)

		s.OnCall = func(region.Act) {}
		s.StartServer(upToDate)
		s.until("it is a node", 3*time.Minute, func() bool { return cluster.Unmet() == nil })
		s.settles()

		assert.Len(t, s.AWS.Instances, 1)
	})
}

func TestALaunchWhoseReplyIsLostIsKeptThoughItsRepeatIsDenied(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)
		s.AWS.Lag, s.OnCall = longestLag, func(region.Act) { s.AWS.Deny(region.Run, 2*time.Minute) }

		s.onFirst(region.Run, store.LosesReply, func() {})
		cluster.Rent(1)
		s.reaches(cluster)

		assert.Len(t, s.AWS.Instances, 1)
	})
}

func TestALaunchThatLandsAfterItsRepeatWasRefusedIsSwept(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)

		s.onFirst(region.Run, store.LandsLate, func() { s.AWS.RunShort(region.Offer{}, 4*time.Second) })
		cluster.Rent(1)
		s.until("there have been two", 10*time.Minute, func() bool { return len(s.AWS.Instances) == 2 })
		s.settles()

		require.Len(t, s.LiveInstances(), 1)
		assert.False(t, s.LiveInstances()[0].Overtaken)
	})
}

func TestAnInstanceThatOneListingLacksIsNotReplaced(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		s.hybrid(2)
		before := s.machines()

		for range 3 {
			s.pass(4 * time.Minute)
			s.AWS.Omit(s.AWS.Instances[0])
		}

		s.settles()
		assert.Equal(t, before, s.machines())
		assert.Len(t, s.AWS.Instances, 2)
	})
}

func TestAnInstanceThatIsStoppedOrTerminatedFromOutsideIsReplaced(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.hybrid(2)

		s.AWS.Stop(s.AWS.Instances[0])
		s.AWS.Terminate(s.AWS.Instances[1], "Server.SpotInstanceTermination")
		s.reaches(cluster)

		assert.Equal(t, s.AWS.Instances[2:], s.LiveInstances())
	})
}

func TestTheSweepEndsAStrayAndSparesAnotherInstallationsInstance(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		s.hybrid(1)
		stray, others := s.PlantInstance(invariant.Installation), s.PlantInstance("another")

		s.settles()
		assert.Equal(t, []bool{false, true}, []bool{stray.Live(), others.Live()})
	})
}

func TestAClusterThatIsDeletedBeforeAWSShowsItsInstancesLeavesNone(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)
		s.AWS.Lag = longestLag

		s.onFirst(region.Run, store.LosesReply, func() { s.After(0, cluster.Delete) })
		cluster.Rent(3)
		s.until("it is deleted", time.Minute, func() bool { return cluster.Deleted })
		s.settles()

		assert.NotEmpty(t, s.AWS.Instances)
		assert.Empty(t, s.LiveInstances())
	})
}

func TestTheNodeOfAnInstanceThatWentWhileTheClusterDidNotAnswerIsDeleted(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.hybrid(1)
		old := s.AWS.Instances[0].Host

		s.founder().SetCutOff(true)
		s.RemoveHost(old)
		s.until("it is replaced", 10*time.Minute, func() bool { return len(s.AWS.Instances) == 2 })
		require.NotNil(t, cluster.Running().Node(old.Name))

		s.founder().SetCutOff(false)
		s.reaches(cluster)
	})
}
