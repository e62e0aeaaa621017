package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/test/sim/fleet"
)

func TestAMemberLeavesTheEndpointIsDrainedHandsOverLeavesEtcdAndOnlyThenItsHost(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		host := s.founder()
		member := host.Install.Member

		steps := []struct {
			name string
			done func() bool
		}{
			{"it has left the endpoint", func() bool { address, _ := host.VirtualIP(); return address == "" }},
			{"its drain has begun", func() bool {
				times := s.MachineOn(host).Status.Deletion

				return times != nil && !times.NodeDrainStartTime.IsZero()
			}},
			{"another member leads", func() bool { return cluster.Running().Leader() != member }},
			{"it is out of etcd", func() bool { return !member.Listed() }},
			{"its host is released", func() bool { return s.Record(host).Spec.Claim.Release }},
		}

		s.AfterStep = func() {
			_, err := s.Fleet.Reach(cluster.Running().Endpoint)
			require.NoError(t, err, "the endpoint fails")
		}
		s.Delete(s.MachineOn(host))

		for index, step := range steps {
			s.until(step.name, 2*time.Minute, step.done)

			for _, later := range steps[index+1:] {
				require.False(t, later.done(), "%s as soon as %s", later.name, step.name)
			}
		}

		s.reaches(cluster)
	})
}

func TestARemovalGoesOnWhenTheServerDiesRightAfterTheMemberHasLeftEtcd(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)

		cluster.ScaleControlPlane(1)
		s.until("a member is removed", 2*time.Minute, func() bool { return len(s.did(fleet.Removes)) > 0 })

		s.KillServer()
		s.pass(5 * time.Minute)
		s.StartServer(upToDate)
		s.reaches(cluster)

		assert.Len(t, s.did(fleet.Wipes), 2, "both hosts are released, and neither is taken for dead")
	})
}

func TestChangedSettingsAreRolledOutThroughASpareHostWithNeverFewerMembers(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) { assert.Equal(t, 3, fewestDuringRollout(s)) })
}

func TestChangedSettingsAreRolledOutWithoutASpareHostOneMemberAtATime(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) { assert.Equal(t, 2, fewestDuringRollout(s)) })
}

func fewestDuringRollout(s *scene) int {
	cluster, fewest := s.running(threeMembers), 3

	s.AfterStep = func() {
		_, alive := cluster.Running().Tally()
		fewest = min(fewest, alive)
	}

	cluster.ChangeSettings()
	s.reaches(cluster)
	assert.Len(s.t, s.did(fleet.Removes), 3, "each member is replaced once")

	return fewest
}

func TestANodeThatClusterAPIGaveUpDeletingIsSweptUp(t *testing.T) {
	play(t, 4, func(t *testing.T, s *scene) {
		plan := threeMembers
		plan.Workers = 1

		cluster := s.running(plan)
		worker := s.HostOf(cluster.Machines(false)[0])

		cluster.ScaleWorkers(0)
		s.until("the worker is wiped", 2*time.Minute, func() bool { return worker.Install == nil })

		s.founder().SetCutOff(true)
		s.until("its Machine is gone", time.Minute, func() bool { return len(cluster.Machines(false)) == 0 })
		require.True(t, slices.ContainsFunc(cluster.Running().Nodes, func(node *fleet.Node) bool { return node.Host == worker }))

		s.founder().SetCutOff(false)
		s.reaches(cluster)
	})
}
