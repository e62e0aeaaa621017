package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
)

func TestAClusterThatRunsOutOfItsOwnHostsBurstsToEC2AndShrinksBack(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Preferred, sim.Burst)
		s.Enrol("x")
		s.pass(time.Minute)

		deployed := s.deploy(cluster, 4)
		s.reaches(cluster)
		assert.Equal(t, []int{2, 2}, []int{cluster.Replicas(sim.Preferred), cluster.Replicas(sim.Burst)})

		cluster.Running().Resize(deployed, 0)
		s.settles()
		assert.Len(t, s.AWS.Instances, 2)
		assert.Empty(t, s.LiveInstances())
	})
}

func TestAnotherPoolGrowsAtOnceWhenThePreferredOneHasNoCapacity(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Burst, sim.Fallback)
		s.AWS.RunShort(region.Offer{}, 24*time.Hour)

		s.deploy(cluster, 1)
		s.until("the pool on EC2 is tried", 5*time.Second, func() bool { return cluster.Replicas(sim.Burst) == 1 })
		s.until("its machine is made", time.Minute, func() bool { return len(cluster.MachinesIn(sim.Burst)) == 1 })
		s.until("the other pool grows", 10*time.Second, func() bool { return cluster.Replicas(sim.Fallback) == 1 })
		s.settles()

		assert.Zero(t, cluster.Replicas(sim.Burst))
	})
}

func TestAnInstanceThatGetsAnIDAndNeverRegistersIsTerminated(t *testing.T) {
	for name, test := range map[string]struct {
		fault  func(*region.Region, *region.Instance)
		within time.Duration
	}{
		"it stops": {(*region.Region).Stop, 2 * time.Minute},
		"it hangs": {func(*region.Region, *region.Instance) {}, sim.RegisterWithin + 2*time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, 1, func(t *testing.T, s *scene) {
				cluster := s.scaled(1, sim.Burst)
				s.Boots = func(instance *region.Instance) bool { return instance != s.AWS.Instances[0] }

				s.deploy(cluster, 1)
				s.until("it runs", time.Minute, func() bool { return len(s.AWS.Instances) > 0 && s.AWS.Instances[0].Running() })
				test.fault(s.AWS, s.AWS.Instances[0])

				s.until("it is terminated", test.within, func() bool { return !s.AWS.Instances[0].Live() })
				s.until("the pool backs off", time.Minute, func() bool { return cluster.Replicas(sim.Burst) == 0 })
				s.settles()

				assert.Empty(t, cluster.Running().PodsOn(nil))
			})
		})
	}
}

func TestAPoolDoesNotGrowAgainWhileTheCacheLacksTheLaunchOfItsNewMachine(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Burst)
		s.Store.Observe(func(change store.Change) {
			if own, _ := change.After.(*v1alpha1.EC2Machine); own != nil && len(own.Finalizers) > 0 && own.Spec.Launch == nil {
				s.StallCache(own, 3*time.Minute, false)
			}
		})

		s.deploy(cluster, 1)
		s.pass(150 * time.Second)

		require.Len(t, s.AWS.Instances, 1)
		assert.Equal(t, 1, cluster.Replicas(sim.Burst))
		s.reaches(cluster)
	})
}

func TestAPodThatAnyPoolWouldDoForDoesNotTakeTheComingNodeOfOneThatNeedsItsPool(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Preferred, sim.Burst)
		s.Enrol("x")
		s.pass(time.Minute)

		for _, pool := range []string{"", sim.Burst} {
			cluster.Running().Deploy(fleet.Workload{Nature: fleet.Replicated, Replicas: 1, MilliCPU: 3000, Pool: pool})
		}

		s.pass(time.Second)
		s.reaches(cluster)
		assert.Len(t, s.AWS.Instances, 1)
	})
}
