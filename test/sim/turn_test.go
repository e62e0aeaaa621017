package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
)

func TestASlowRebootCausesNoRepairWhileTheCacheOfTheBudgetIsBehind(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Workers: 1, Endpoint: sim.Direct, RepairWorkers: true})
		before := s.machines()

		cluster.Hosts(sim.Workers)[0].BootTime = 8 * time.Minute

		s.StallCache(&v1alpha1.DisruptionBudget{}, 7*time.Minute, false)
		cluster.RequestReboot(sim.Workers)
		s.first(fleet.Reboots)
		s.pass(4 * time.Minute)

		s.KillServer()
		s.StartServer(behindFor("DisruptionBudget", s.Elapsed()))
		s.reaches(cluster)

		assert.Equal(t, before, s.machines())
	})
}

func TestAMemberThatIsBackFromASlowRebootIsNotRepairedForWhatItsMachineStillSays(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		before := s.machines()

		for _, host := range s.Fleet.Hosts {
			host.BootTime = 4 * time.Minute
		}

		cluster.RequestReboot(sim.Members)
		s.first(fleet.Reboots)
		s.pass(3 * time.Minute)

		// The ControlPlane's controller cannot write that the member is well again.
		s.Refuse("controlplane", 3*time.Minute)
		s.reaches(cluster)

		assert.Equal(t, before, s.machines())
	})
}

func TestAMemberDoesNotRebootWhenAnotherHasDiedSinceItsUpdateBegan(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 3, Endpoint: sim.Balancer})

		cluster.Configure(sim.Reboot, fleet.Sound)
		host := s.first(fleet.Applies)
		other := s.Fleet.Hosts[slices.IndexFunc(s.Fleet.Hosts, func(other *fleet.Host) bool { return other != host })]

		s.Agent(host).Kill(30 * time.Second)
		other.SetPower(false)
		s.pass(90 * time.Second)
		assert.Empty(t, s.did(fleet.Reboots))

		other.SetPower(true)
		s.reaches(cluster)
	})
}

func TestANodeThatIsDeletedInItsDrainServesAgainWhileTheDeletionWaitsForItsTurn(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)

		cluster.RequestReboot(sim.Workers)
		host := s.first(fleet.Cordons)
		host.DrainBlocked = true

		s.Refuse("disruption", time.Minute)
		s.Delete(s.MachineOn(host))
		assert.Same(t, host, s.first(fleet.Uncordons))

		host.DrainBlocked = false

		s.reaches(cluster)
	})
}

func TestNeitherOfTwoVotersRebootsUntilThereIsAThird(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.CreateCluster(threeMembers)
		s.pass(5 * time.Minute)

		cluster.RequestReboot(sim.Members)
		s.pass(20 * time.Minute)
		assert.Empty(t, s.did(fleet.Cordons))

		s.Enrol("z")
		s.reaches(cluster)
		assert.Equal(t, []int{1, 1, 0}, reboots(s.Fleet.Hosts))
	})
}
