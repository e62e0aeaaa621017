package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
)

// spoilt returns the hosts that were ever given a file that does harm.
func (s *scene) spoilt() (hosts []*fleet.Host) {
	for _, act := range s.did(fleet.Applies) {
		if act.Files.Flawed() && !slices.Contains(hosts, act.Host) {
			hosts = append(hosts, act.Host)
		}
	}

	return hosts
}

// sendsBack requires that the first node stays the only one, and gets its old files again.
func (s *scene) sendsBack(cluster *sim.Cluster, need sim.Need) {
	s.t.Helper()

	before := s.machines()

	cluster.Configure(need, fleet.HidesKubelet, sim.Workers)
	canary := s.first(fleet.Applies)
	assert.Contains(s.t, s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason), "did not reach the cluster")
	s.pass(time.Hour)

	assert.Equal(s.t, []*fleet.Host{canary}, s.spoilt())
	assert.Empty(s.t, canary.Settings.Lacks(nil))

	cluster.Unconfigure(need)
	s.reaches(cluster)
	assert.Equal(s.t, before, s.machines())
}

func TestANodeWhoseKubeletRestartsAndNoLongerReachesTheClusterIsSentBack(t *testing.T) {
	play(t, 5, func(_ *testing.T, s *scene) { s.sendsBack(s.running(threeWorkers), sim.KubeletRestart) })
}

func TestANodeWhoseKubeletFallsSilentWhileItSoaksIsSentBack(t *testing.T) {
	play(t, 4, func(_ *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Workers: 3, Endpoint: sim.Direct})
		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.SoakSeconds = 30 })
		s.sendsBack(cluster, sim.NoRestart)
	})
}

func TestAFirstNodeThatIsRepairedWhileItSoaksHaltsTheRollout(t *testing.T) {
	play(t, 7, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.SoakSeconds = 600 })

		cluster.Configure(sim.NoRestart, fleet.HidesKubelet, sim.Workers)
		s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason)
		s.pass(time.Hour)

		assert.Len(t, s.spoilt(), 1)
	})
}

func TestAHostThatNeverBootsHaltsTheRolloutAndStaysTheOnlyOneThoughItIsRepaired(t *testing.T) {
	play(t, 6, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)

		cluster.Configure(sim.Reboot, fleet.NeverBoots, sim.Workers)
		canary := s.first(fleet.Reboots)
		s.pass(3 * time.Hour)

		assert.Contains(t, s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason), "did not come back")
		assert.Equal(t, []*fleet.Host{canary}, s.spoilt())
		assert.NotContains(t, cluster.Hosts(sim.Workers), canary)
	})
}

func TestAHostThatNeverBootsHaltsTheRolloutThoughItWasDownWhenItWasChosen(t *testing.T) {
	play(t, 6, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		canary := cluster.Hosts(sim.Workers)[0]

		canary.SetIsolated(true)
		s.pass(time.Minute)
		s.StallCache(&clusterv1.Machine{}, 20*time.Second, false)
		canary.SetIsolated(false)
		s.pass(10 * time.Second)

		// The drain keeps it from its permit until the cache shows that it is up.
		canary.DrainTime = 40 * time.Second
		cluster.Configure(sim.Reboot, fleet.NeverBoots, sim.Workers)
		s.until("it is chosen as one that is down", 5*time.Second, func() bool {
			updates := cluster.Pool(sim.Workers).Spec.Rollout.Updates

			return len(updates) == 1 && updates[0].WasDown
		})
		s.pass(3 * time.Hour)

		assert.Contains(t, s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason), "did not come back")
		assert.Len(t, s.spoilt(), 1)
	})
}

func TestAHostThatNeverBootsHaltsTheRolloutThoughAPersonReplacesItAtOnce(t *testing.T) {
	for name, replace := range map[string]func(*scene, *fleet.Host){
		"its Machine is deleted": func(s *scene, host *fleet.Host) { s.Delete(s.MachineOn(host)) },
		"its Host is removed":    func(s *scene, host *fleet.Host) { s.RemoveHost(host) },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, 6, func(t *testing.T, s *scene) {
				cluster := s.running(threeWorkers)

				cluster.Configure(sim.Reboot, fleet.NeverBoots, sim.Workers)
				canary := s.first(fleet.Reboots)
				s.pass(7 * time.Minute)
				replace(s, canary)

				assert.Contains(t, s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason), "did not come back")
				s.pass(2 * time.Hour)
				assert.Equal(t, []*fleet.Host{canary}, s.spoilt())
			})
		})
	}
}
