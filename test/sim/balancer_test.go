package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/region"
)

var onAWS = sim.Plan{ControlPlanes: 3, Workers: 1, Endpoint: sim.OnAWS}

func TestAClusterOnAWSStartsAndIsDeletedToNothing(t *testing.T) {
	play(t, 0, func(t *testing.T, s *scene) {
		cluster := s.running(onAWS)
		s.settles()

		cluster.Delete()
		s.settles()

		assert.Len(t, s.AWS.Instances, 4)
		assert.Empty(t, s.LiveInstances())
	})
}

func TestTheOnlyMemberOnAWSIsReplacedWhileItsBalancerAlwaysLeadsToOne(t *testing.T) {
	play(t, 0, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Endpoint: sim.OnAWS})
		old := s.AWS.Instances[0]

		cluster.ChangeSettings()
		s.until("the old member is terminated", 30*time.Minute, func() bool {
			led := false
			for _, instance := range s.LiveInstances() {
				led = led || instance.Host != nil && instance.Host.Balancer() != "" && instance.Host.Install.Member.Listed()
			}

			require.True(t, led)

			return !old.Live()
		})
		s.reaches(cluster)
	})
}

func TestAMemberStaysWhileItCannotBeTakenOutOfTheBalancer(t *testing.T) {
	play(t, 0, func(t *testing.T, s *scene) {
		cluster := s.running(onAWS)
		leaving := s.HostOf(cluster.Machines(true)[0])

		s.AWS.Deny(region.Deregister, 20*time.Minute)
		s.Delete(s.MachineOn(leaving))
		s.pass(19 * time.Minute)
		assert.True(t, leaving.Serves())

		s.reaches(cluster)
	})
}

func TestAMemberWhoseInstanceIsStoppedOrTerminatedIsReplaced(t *testing.T) {
	play(t, 0, func(t *testing.T, s *scene) {
		cluster := s.running(onAWS)

		for _, fault := range []func(*region.Instance){s.AWS.Stop, func(lost *region.Instance) { s.AWS.Terminate(lost, "") }} {
			lost := s.InstanceOf(cluster.Machines(true)[0])

			fault(lost)
			s.reaches(cluster)
			assert.False(t, lost.Live())
		}
	})
}
