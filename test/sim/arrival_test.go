package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
)

var oneMember = sim.Plan{ControlPlanes: 1, Endpoint: sim.VirtualIP}

func TestANewMachineJoinsWithItsPoolsRevisionAndNoExtraRestart(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)

		cluster.Configure(sim.Reboot, fleet.Sound, sim.Workers)
		cluster.RequestReboot(sim.Workers)
		s.rollOut(cluster, sim.KubeletRestart)

		cluster.ScaleWorkers(1)
		host := s.first(fleet.Joins)
		restarts := host.Settings.Restarts

		s.reaches(cluster)
		s.pass(10 * time.Minute)

		assert.Equal(t, []int{1, restarts, 0}, []int{host.Settings.Applies, host.Settings.Restarts, host.Settings.Reboots})
	})
}

func TestANewMachineGetsTheLastGoodRevisionWhileTheRolloutIsHalted(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Workers: 1, Endpoint: sim.Direct})
		good := cluster.Pool(sim.Workers).Spec.Rollout.Revision

		cluster.Configure(sim.KubeletRestart, fleet.BreaksKubelet, sim.Workers)
		s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason)
		cluster.ScaleWorkers(2)

		assert.Equal(t, good, s.first(fleet.Joins).Settings.Standing.Desired)
	})
}

func TestThePoolsFirstMachineTakesBackARevisionThatCutsItOffAndJoinsWithTheNext(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)

		for _, need := range []sim.Need{sim.UnitRestart, sim.EarlyReboot} {
			cluster.Configure(need, fleet.CutsOff, sim.Workers)
			s.pass(time.Minute)
			cluster.ScaleWorkers(1)

			host := s.first(fleet.Applies)
			assert.Contains(t, s.says(cluster, sim.Workers, v1alpha1.DegradedReason), "the server cannot be reached")

			s.pass(2 * time.Hour)
			assert.LessOrEqual(t, host.Settings.Reboots, 4)

			cluster.Unconfigure(need)
			s.reaches(cluster)
			cluster.ScaleWorkers(0)
			s.reaches(cluster)
		}
	})
}

func TestANewMachineRebootsToForgetAFileThatABootReadBeforeItsOrderWasReplaced(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)

		cluster.Configure(sim.EarlyReboot, fleet.Sound, sim.Workers)
		s.pass(time.Minute)

		s.Fleet.OnWritten = func(host *fleet.Host) {
			s.Fleet.OnWritten = func(*fleet.Host) {}

			host.SetPower(false)
			s.After(time.Second, func() { cluster.Unconfigure(sim.EarlyReboot) })
			s.After(20*time.Second, func() { host.SetPower(true) })
		}

		cluster.ScaleWorkers(1)
		assert.Empty(t, s.first(fleet.Joins).Settings.Active)
	})
}

func TestARevisionThatWasCalledStableWithNoNodeToTryItIsGivenUpWhenOneFails(t *testing.T) {
	play(t, 3, func(_ *testing.T, s *scene) {
		cluster := s.CreateCluster(threeMembers)
		s.first(fleet.Inits).SetCutOff(true)

		cluster.Configure(sim.KubeletRestart, fleet.BreaksKubelet, sim.Members)
		s.pass(30 * time.Second)
		s.founder().SetCutOff(false)
		s.until("all have joined", 30*time.Minute, func() bool { return len(s.did(fleet.Inits)[0].Cluster.Nodes) == 3 })

		s.rollOut(cluster, sim.KubeletRestart)
	})
}

func TestANewMemberWhoseRebootBeforeItsJoinIsSlowIsNotTakenForLost(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		for index, host := range s.Fleet.Hosts {
			host.BootTime = time.Duration(15-2*index) * time.Minute
		}

		cluster := s.CreateCluster(threeMembers)
		cluster.Configure(sim.EarlyReboot, fleet.Sound)
		s.pass(time.Minute)
		before := s.machines()

		s.reaches(cluster)
		assert.Equal(t, before, s.machines())
		assert.Len(t, s.did(fleet.Reboots), 3)
	})
}

func TestANewMachineRebootsToForgetAFileThatItTookOffWithARevisionThatCutItOff(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)

		cluster.Configure(sim.EarlyReboot, fleet.Sound, sim.Workers)
		s.pass(time.Minute)
		cluster.ScaleWorkers(1)

		host := s.first(fleet.Reboots)
		cluster.Configure(sim.NoRestart, fleet.CutsOff, sim.Workers)
		s.until("it is cut off", 10*time.Minute, func() bool { return host.Up() && !host.ReachesServer() })

		cluster.Unconfigure(sim.EarlyReboot)
		cluster.Unconfigure(sim.NoRestart)
		assert.Empty(t, s.first(fleet.Joins).Settings.Active)
	})
}
