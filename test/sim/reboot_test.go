package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/agents"
	"hostler.dev/hostler/test/sim/fleet"
)

func TestAPoolRebootRebootsEachNodeOnceAndLeavesAUsersCordon(t *testing.T) {
	play(t, 6, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 3, Workers: 3, Endpoint: sim.VirtualIP, RepairWorkers: true})
		before, cordoned := s.machines(), cluster.Running().Node(cluster.Hosts(sim.Workers)[0].Name)

		cordoned.Cordon()
		cluster.RequestReboot(sim.Members)
		cluster.RequestReboot(sim.Workers)
		s.reaches(cluster)
		s.pass(time.Hour)

		assert.Equal(t, []int{1, 1, 1, 1, 1, 1}, reboots(s.Fleet.Hosts))
		assert.Equal(t, before, s.machines())
		assert.True(t, cordoned.Unschedulable)
	})
}

func TestExactlyTheNeededRebootHappensWhereverTheAgentDies(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Workers: 1, Endpoint: sim.Direct})
		host := cluster.Hosts(sim.Workers)[0]

		// The last rounds have more steps than the update, so every step before and after the reboot is met.
		for round := 1; round <= 14; round++ {
			steps := 0
			s.Agent(host).Dies = func(*agents.Agent) bool { steps++; return steps == round }

			cluster.Configure(sim.Reboot, fleet.Sound, sim.Workers)
			s.reaches(cluster)

			require.Equal(t, round, host.Settings.Reboots)
			require.True(t, round < 14 || steps < round, "the update has %d steps", steps)
		}
	})
}

func TestARevisionIsNotCurrentAfterAPowerCutUntilItsFilesAreActiveAndChecked(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		before := cluster.Pool(sim.Workers).Spec.Rollout.Revision

		s.Fleet.OnWritten = func(host *fleet.Host) {
			s.Fleet.OnWritten = func(*fleet.Host) {}

			host.SetPower(false)
			s.After(20*time.Second, func() { host.SetPower(true) })
		}

		cluster.Configure(sim.UnitRestart, fleet.FailsCheck, sim.Workers)
		host := s.first(fleet.Applies)
		s.says(cluster, sim.Workers, v1alpha1.RolloutHaltedReason)

		assert.Equal(t, 2, host.Boot)
		assert.Equal(t, before, s.Record(host).ConfigReport().Current)
	})
}

func TestAFileThatIsRewrittenAtEveryBootIsReportedWithItsPathAndCausesNoReboot(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeWorkers)
		host := cluster.Hosts(sim.Workers)[0]
		host.Settings.Rewritten = sim.Reboot.Path()

		s.rollOut(cluster, sim.Reboot)
		require.Len(t, s.Record(host).ConfigReport().Repaired, 1)
		assert.Contains(t, s.Record(host).ConfigReport().Repaired[0], sim.Reboot.Path())

		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Drift = v1alpha1.DriftReport })
		s.pass(time.Minute)
		host.SetPower(false)
		host.SetPower(true)
		assert.Contains(t, s.says(cluster, sim.Workers, v1alpha1.DegradedReason), sim.Reboot.Path())

		cluster.EditPool(sim.Workers, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Drift = v1alpha1.DriftRepair })
		s.reaches(cluster)
		assert.Equal(t, 1, host.Settings.Reboots)
	})
}

func TestTheOnlyMemberRebootsToTakeBackARevisionThatCutsItOffThoughALearnerNeverStarted(t *testing.T) {
	play(t, 2, func(t *testing.T, s *scene) {
		cluster := s.running(oneMember)
		member, other := s.founder(), s.Enrol("x")

		cluster.Configure(sim.Reboot, fleet.CutsOff, sim.Members)
		s.first(fleet.Reboots)
		s.until("it serves again", 10*time.Minute, member.Serves)
		require.NotNil(t, cluster.Running().AddLearner(other))

		s.until("it reaches the server again", 30*time.Minute, member.ReachesServer)
	})
}
