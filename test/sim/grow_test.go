package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// scaled returns a running cluster of one member, with these autoscaled pools at zero.
func (s *scene) scaled(most int, pools ...string) *sim.Cluster {
	s.t.Helper()

	cluster := s.CreateCluster(sim.Plan{ControlPlanes: 1, Endpoint: sim.Direct})
	for _, pool := range pools {
		cluster.AddPool(pool, 0, most)
	}

	s.reaches(cluster)

	return cluster
}

// deploy starts pods of which each fills a host, and lets the scheduler see them.
func (s *scene) deploy(cluster *sim.Cluster, replicas int) *fleet.Workload {
	s.t.Helper()

	deployed := cluster.Running().Deploy(fleet.Workload{Nature: fleet.Replicated, Replicas: replicas, MilliCPU: 3000})
	s.pass(time.Second)

	return deployed
}

func TestAPoolAtZeroGrowsForPodsAndReturnsToZeroWithItsHostsFree(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Fallback)

		deployed := s.deploy(cluster, 3)
		s.reaches(cluster)
		assert.Equal(t, 3, cluster.Replicas(sim.Fallback))
		assert.Empty(t, cluster.Running().PodsOn(nil))

		cluster.Running().Resize(deployed, 0)
		s.Heal()
		s.StaySilent()

		require.NoError(t, s.Err())
		assert.Zero(t, cluster.Replicas(sim.Fallback))
	})
}

func TestTheHostThatIsClaimedIsOneThatFitsThePod(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Fallback)
		large := s.Enrol("x")
		large.CPUs = 8

		cluster.Running().Deploy(fleet.Workload{Nature: fleet.Replicated, Replicas: 1, MilliCPU: 6000})
		s.pass(time.Minute)
		s.reaches(cluster)

		assert.Equal(t, []*fleet.Host{large}, cluster.Hosts(sim.Fallback))
	})
}

func TestAMachineWhoseHostStopsBeforeItRegistersIsRemovedAtItsDeadline(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.scaled(1, sim.Fallback)

		s.deploy(cluster, 1)
		host := s.first(fleet.Joins)
		host.SetPower(false)

		s.pass(sim.RegisterWithin - time.Minute)
		machine := s.MachineOn(host)
		require.NotEmpty(t, machine.Spec.ProviderID)
		require.Contains(t, s.machines(), machine.Name)

		s.until("its Machine is gone", 3*time.Minute, func() bool { return s.MachineOn(host) == nil })
		assert.Zero(t, cluster.Replicas(sim.Fallback), "the pool backs off")

		s.reaches(cluster)
		assert.Empty(t, cluster.Running().PodsOn(nil))
	})
}

func TestAnotherPoolGrowsAtOnceWhenThePreferredOneHasNoFreeHost(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Preferred, sim.Fallback)
		for _, zone := range []string{"z", "z", "y"} {
			s.Enrol(zone)
		}

		s.pass(time.Minute)
		s.deploy(cluster, 1)
		s.reaches(cluster)
		assert.Equal(t, []int{1, 0}, []int{cluster.Replicas(sim.Preferred), cluster.Replicas(sim.Fallback)})

		s.deploy(cluster, 1)
		s.until("the other pool grows", 5*time.Second, func() bool { return cluster.Replicas(sim.Fallback) == 1 })
		s.reaches(cluster)
		assert.Equal(t, 1, cluster.Replicas(sim.Preferred))
	})
}

func TestAPoolGrowsWhileAnotherIsBroken(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Preferred, sim.Fallback)
		cluster.SetLimits(sim.Preferred, "5", "2")

		s.deploy(cluster, 2)
		s.reaches(cluster)

		assert.Equal(t, 2, cluster.Replicas(sim.Fallback))

		wait := reconcile.WaitOf(cluster.Deployment(sim.Preferred).Status.Conditions, v1alpha1.AutoscalingCondition)
		assert.Contains(t, wait.Message, "above its maximum")
	})
}

func TestNoPoolGrowsWhileTheAutoscalerIsTurnedOff(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Fallback)
		cluster.SetAutoscaler(false)

		s.deploy(cluster, 1)
		s.pass(10 * time.Minute)
		assert.Zero(t, cluster.Replicas(sim.Fallback))

		cluster.SetAutoscaler(true)
		s.reaches(cluster)
		assert.Equal(t, 1, cluster.Replicas(sim.Fallback))
	})
}

func TestAPoolDoesNotGrowAgainWhileItsNewHostRebootsBeforeItJoins(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Fallback)
		for _, host := range s.Fleet.Hosts {
			host.BootTime = 5 * time.Minute
		}

		cluster.Configure(sim.EarlyReboot, fleet.Sound, sim.Fallback)
		s.pass(time.Minute)
		s.deploy(cluster, 1)
		s.reaches(cluster)

		assert.Len(t, s.did(fleet.Reboots), 1)
	})
}

func TestAPoolDoesNotGrowAgainWhileTheCacheLacksTheClaimOfItsNewMachine(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Fallback)

		s.StallCache(&v1alpha1.Host{}, 2*time.Minute, false)
		s.deploy(cluster, 1)
		s.pass(90 * time.Second)

		assert.Equal(t, 1, cluster.Replicas(sim.Fallback))
		s.reaches(cluster)
	})
}

func TestNoOtherPoolGrowsWhileTheCacheLacksTheGrowthOfTheFirst(t *testing.T) {
	play(t, 1, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Preferred, sim.Fallback)
		s.Enrol("y")
		s.Enrol("z")
		s.pass(time.Minute)

		s.StallCache(&clusterv1.MachineDeployment{}, time.Minute, false)
		s.StallCache(&clusterv1.Machine{}, time.Minute, false)
		s.deploy(cluster, 1)
		s.pass(2 * time.Minute)

		assert.Equal(t, []int{1, 0}, []int{cluster.Replicas(sim.Preferred), cluster.Replicas(sim.Fallback)})
	})
}

func TestAPoolDoesNotGrowAgainWhileTheCacheShowsMachinesThatAreGone(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster := s.scaled(4, sim.Fallback)
		deployed := s.deploy(cluster, 1)
		s.reaches(cluster)

		cluster.Running().Resize(deployed, 0)
		cluster.Scale(sim.Fallback, 0)

		// From here on, the Machine goes without Hostler's seeing it.
		s.until("its host is being released", time.Minute, func() bool {
			return len(store.All(s.Store, func(host *v1alpha1.Host) bool { return host.Spec.Claim != nil && host.Spec.Claim.Release })) > 0
		})
		s.StallCache(&clusterv1.Machine{}, 10*time.Minute, false)
		s.pass(6 * time.Minute)
		require.Empty(t, cluster.MachinesIn(sim.Fallback))

		cluster.Running().Resize(deployed, 1)
		s.pass(3 * time.Minute)
		assert.LessOrEqual(t, cluster.Replicas(sim.Fallback), 1)

		s.reaches(cluster)
		assert.Equal(t, 1, cluster.Replicas(sim.Fallback))
	})
}
