package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
)

func TestAtTheDesiredRevisionNothingHappensHoweverOftenAndLateAssignmentsArrive(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		s.rollOut(cluster, sim.UnitRestart)
		s.rollOut(cluster, sim.Reboot)

		s.acts = nil

		for round := range time.Duration(4) {
			s.KillServer()
			s.StartServer(func(string) time.Duration { return s.Elapsed() * round / 4 })

			for _, host := range s.Fleet.Hosts {
				s.Agent(host).Kill(time.Second)
				s.pass(10 * time.Second)
				s.Agent(host).Repeat()
			}

			s.pass(10 * time.Minute)
		}

		assert.Empty(t, slices.Concat(s.did(fleet.Applies), s.did(fleet.Reboots), s.did(fleet.Reports), s.did(fleet.Cordons)))
	})
}

func TestABadRevisionRollsBackAndHaltsTheRolloutAndTheNextAppliesUnaided(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)

		for _, flaw := range fleet.Flaws() {
			for _, need := range []sim.Need{sim.KubeletRestart, sim.Reboot} {
				before := s.machines()

				cluster.Configure(need, flaw, sim.Workers)
				canary := s.first(fleet.Applies)

				assert.Contains(t, s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason), canary.Name)
				s.until("it is back", 20*time.Minute, func() bool { return canary.Settings.Standing.State == wire.ConfigReport_STATE_DEGRADED })
				s.pass(10 * time.Minute)

				for _, host := range cluster.Hosts(sim.Workers) {
					require.False(t, host.Settings.Disk.Flawed() || host.Settings.Active.Flawed(), "%s after a file that %s", host.Name, flaw)
				}

				cluster.Configure(need, fleet.Sound, sim.Workers)
				s.reaches(cluster)
				require.Equal(t, before, s.machines())
			}
		}
	})
}

func TestAChangeThatCutsAHostOffRollsBackWithoutTheServer(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)

		cluster.Configure(sim.UnitRestart, fleet.CutsOff, sim.Workers)
		canary := s.first(fleet.Applies)
		s.until("it is cut off", time.Minute, func() bool { return !canary.ReachesServer() })
		s.until("it has rolled back", 4*time.Minute, canary.ReachesServer)

		assert.Contains(t, s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason), "the server cannot be reached")
	})
}

func TestARollbackThatFailsOnceIsTriedAgainSinceItIsTheOnlyWayBackToTheServer(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)

		cluster.Configure(sim.UnitRestart, fleet.CutsOff, sim.Workers)
		canary := s.first(fleet.Applies)
		s.until("it is cut off", time.Minute, func() bool { return !canary.ReachesServer() })

		failed := s.failOnce(fleet.Activating)
		s.until("it has rolled back", 4*time.Minute, canary.ReachesServer)
		assert.Same(t, canary, failed())
	})
}

func TestAHostWhoseFragmentIsRemovedEqualsOneThatNeverHadIt(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		bare := cluster.Pool(sim.Workers).Spec.Rollout.Revision

		for _, need := range []sim.Need{sim.NoRestart, sim.UnitRestart, sim.KubeletRestart, sim.Drain, sim.Reboot} {
			s.rollOut(cluster, need)
			cluster.Unconfigure(need)
			s.reaches(cluster)
		}

		for _, host := range cluster.Hosts(sim.Workers) {
			assert.Empty(t, host.Settings.Lacks(nil))
			assert.Equal(t, bare, host.Settings.Standing.Current)
		}
	})
}

func TestANodeUsesBudgetFromTheMomentItIsChosenThoughTheTargetChanges(t *testing.T) {
	play(t, 6, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Workers: 5, Endpoint: sim.Direct})
		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.MaxUnavailable = new(intstr.FromInt32(2)) })
		cluster.Configure(sim.UnitRestart, fleet.Sound)

		updates := func() []v1alpha1.NodeUpdate { return cluster.Pool(sim.Workers).Spec.Rollout.Updates }
		s.until("two are chosen", time.Minute, func() bool { return len(updates()) == 2 })

		chosen := []*fleet.Host{s.Fleet.Host(updates()[0].HostName), s.Fleet.Host(updates()[1].HostName)}
		for _, host := range chosen {
			s.Agent(host).Kill(5 * time.Minute)
		}

		cluster.Configure(sim.UnitRestart, fleet.Sound, sim.Workers)
		s.pass(4 * time.Minute)

		for _, host := range cluster.Hosts(sim.Workers) {
			assert.NotEqual(t, cluster.Pool(sim.Workers).Spec.Rollout.Revision, host.Settings.Standing.Desired, host.Name)
		}

		s.reaches(cluster)
	})
}

func TestABudgetThatBlocksTheDrainIsNamedWithItsPodAndTheRolloutResumesUnaided(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)

		cluster.Configure(sim.Reboot, fleet.Sound, sim.Workers)
		host := s.first(fleet.Cordons)
		host.DrainBlocked = true

		message := s.says(cluster, sim.Workers, v1alpha1.DrainBlockedReason)
		assert.Contains(t, message, fleet.PodPrefix+host.Name)
		assert.Contains(t, message, fleet.PodBudget)
		assert.Empty(t, s.did(fleet.Reboots))

		host.DrainBlocked = false

		s.reaches(cluster)
	})
}
