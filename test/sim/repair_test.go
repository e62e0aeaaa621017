package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
)

func TestTheReplacementForTheMachineThatRanInitJoinsAndTheDeadMemberIsRemovedUnaided(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		dead := s.founder().Install.Member

		s.founder().SetPower(false)
		s.reaches(cluster)

		assert.Len(t, s.did(fleet.Inits), 1)
		assert.Len(t, s.did(fleet.Joins), 3)
		assert.False(t, dead.Listed())
	})
}

func TestExactlyOneMachineInitsAndTheOthersJoinOneAtATime(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		s.AfterStep = func() {
			unfinished := slices.DeleteFunc(slices.Clone(s.Fleet.Hosts), func(host *fleet.Host) bool {
				return host.Install == nil || host.Install.Member != nil && !host.Install.Member.Learner
			})
			require.LessOrEqual(t, len(unfinished), 1)
		}

		s.running(sim.Plan{ControlPlanes: 5, Endpoint: sim.Balancer})

		assert.Len(t, s.did(fleet.Inits), 1)
		assert.Len(t, s.did(fleet.Joins), 4)
	})
}

func TestNothingIsRepairedForHostsThatAreCutOffFromTheServerAlone(t *testing.T) {
	play(t, 7, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 3, Workers: 1, Endpoint: sim.Balancer, RepairWorkers: true})
		before := s.machines()

		for _, machine := range slices.Concat(cluster.Machines(false), cluster.Machines(true)) {
			s.HostOf(machine).SetCutOff(true)
			s.pass(10 * time.Minute)
		}

		assert.Equal(t, before, s.machines())
		assert.Empty(t, s.did(fleet.Removes))
	})
}

func TestTheWaitForADeadHostsPodsAndVolumesIsBounded(t *testing.T) {
	play(t, 6, func(_ *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 3, Workers: 1, Endpoint: sim.VirtualIP, RepairWorkers: true})

		for _, host := range []*fleet.Host{s.founder(), s.HostOf(cluster.Machines(false)[0])} {
			host.DrainBlocked, host.Volume = true, true
			host.SetPower(false)
			s.until("its Machine is gone", 6*time.Minute, func() bool { return s.MachineOn(host) == nil })
			s.reaches(cluster)
		}
	})
}

func TestWithTheQuorumLostNothingIsDestroyedAndTheClusterGoesOnWhenItReturns(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		before, members := s.machines(), slices.Clone(cluster.Running().Members)

		members[0].Host.SetPower(false)
		members[1].Host.SetPower(false)
		s.pass(time.Hour)

		assert.Equal(t, "QuorumLost", cluster.Reason())
		assert.Equal(t, before, s.machines())
		assert.Empty(t, slices.Concat(s.did(fleet.Removes), s.did(fleet.Quarantines), s.did(fleet.Wipes)))

		members[1].Host.SetPower(true)
		s.pass(time.Minute)
		s.reaches(cluster)

		assert.True(t, members[1].Listed())
	})
}

func TestWorkerRepairStopsWhileTooManyLookDead(t *testing.T) {
	play(t, 9, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Workers: 5, Endpoint: sim.Direct, RepairWorkers: true})
		before, workers := s.machines(), cluster.Machines(false)

		for _, machine := range workers[:3] {
			s.HostOf(machine).SetPower(false)
		}

		s.pass(30 * time.Minute)
		require.Equal(t, before, s.machines())

		s.HostOf(workers[0]).SetPower(true)
		s.reaches(cluster)

		assert.Contains(t, s.machines(), workers[0].Name)
	})
}

func TestAReplacedHostThatComesBackIsQuarantinedWithItsDataUntilItIsReleased(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		host := s.founder()

		host.SetPower(false)
		s.reaches(cluster)

		host.SetPower(true)
		s.pass(20 * time.Minute)

		assert.Equal(t, v1alpha1.HostQuarantined, s.Record(host).Status.State)
		assert.True(t, host.Install.Stopped)
		assert.NoError(t, cluster.Unmet())

		s.ReleaseHost(host)
		s.until("it is free", time.Minute, func() bool { return s.Record(host).Status.State == v1alpha1.HostFree })
		assert.Nil(t, host.Install)
	})
}

func TestTheVirtualIPFailsOverWithoutTheServer(t *testing.T) {
	play(t, 3, func(_ *testing.T, s *scene) {
		cluster := s.running(threeMembers)

		s.KillServer()
		s.pass(time.Minute)
		s.founder().SetPower(false)

		// At worst etcd first needs two seconds for a new leader, and only then is the last renewal of the Lease seen.
		s.until("the API answers again", 11*time.Second, func() bool {
			_, err := s.Fleet.Reach(cluster.Running().Endpoint)

			return err == nil
		})
	})
}
