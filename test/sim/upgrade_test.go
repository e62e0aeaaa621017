package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim"
	"hostler.dev/hostler/test/sim/fleet"
)

var threeAndAWorker = sim.Plan{ControlPlanes: 3, Workers: 1, Endpoint: sim.VirtualIP, RepairWorkers: true}

// identities returns all that an upgrade in place has to keep: each node's Machine, claim, Node and member.
func (s *scene) identities(cluster *sim.Cluster) (all []string) {
	for _, node := range cluster.Running().Nodes {
		all = append(all, s.MachineOn(node.Host).Name, s.Record(node.Host).Spec.Claim.ID, string(node.UID))
	}

	for _, member := range cluster.Running().Members {
		all = append(all, member.String())
	}

	return all
}

func upgradeOf(plan sim.Plan) func(*testing.T, *scene, func()) {
	return func(t *testing.T, s *scene, begin func()) {
		cluster := s.running(plan)
		before := s.identities(cluster)

		begin()
		cluster.Upgrade()
		s.serves(cluster)

		assert.Equal(t, before, s.identities(cluster))
		assert.Len(t, s.did(fleet.RestartsEtcd), int(plan.ControlPlanes))
	}
}

func TestThreeMembersAndAWorkerAreUpgradedInPlaceWhereverThatIsInterrupted(t *testing.T) {
	interrupted(t, 4, upgradeOf(threeAndAWorker))
}

func TestASingleMemberIsUpgradedInPlaceWhereverThatIsInterrupted(t *testing.T) {
	interrupted(t, 1, upgradeOf(sim.Plan{ControlPlanes: 1, Endpoint: sim.Direct}))
}

func TestAPoolOfWorkersIsUpgradedAfterItsOnlyMemberAndThenNothingIsWritten(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		upgradeOf(sim.Plan{ControlPlanes: 1, Workers: 4, Endpoint: sim.VirtualIP, RepairWorkers: true})(t, s, func() {})

		s.pass(2 * time.Minute)
		s.StaySilent()
		require.NoError(t, s.Err())
	})
}

func TestTheCommandGivesAPoolItsVersionOnlyAfterTheControlPlane(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.running(sim.Plan{ControlPlanes: 1, Workers: 2, Endpoint: sim.VirtualIP})
		before := s.identities(cluster)

		cluster.UpgradeByCommand()
		s.until("a worker's Machine has the version", 15*time.Minute, func() bool {
			return slices.ContainsFunc(cluster.Machines(false), func(machine *clusterv1.Machine) bool { return machine.Spec.Version == sim.NextVersion })
		})

		assert.Equal(t, sim.NextVersion, cluster.ControlPlane().Status.Version)
		assert.Nil(t, cluster.ControlPlane().Spec.Upgrade)

		s.serves(cluster)
		assert.Equal(t, before, s.identities(cluster))
	})
}

func TestAControlPlaneThatPrefersItIsUpgradedByNewMachines(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster := s.running(threeAndAWorker)
		before, worker := s.machines(), cluster.Machines(false)[0].Name

		cluster.PreferReplacement()
		cluster.Upgrade()
		s.serves(cluster)

		assert.Equal(t, []string{worker}, slices.DeleteFunc(s.machines(), func(name string) bool { return !slices.Contains(before, name) }))
		assert.Empty(t, s.did(fleet.RestartsEtcd))
	})
}

func TestAFailingStepHaltsTheUpgradeWithItsLogUntilItIsTriedAgain(t *testing.T) {
	t.Parallel()

	for seed, point := range []fleet.Point{
		fleet.BeforeUpgrade, fleet.EtcdUpgraded, fleet.KubeadmUpgraded, fleet.KubeletUpgraded, fleet.UpgradingAddOns,
	} {
		t.Run(string(point), func(t *testing.T) {
			stage(t, uint64(seed), 4, func(t *testing.T, s *scene) {
				cluster := s.running(threeAndAWorker)
				before, failed := s.identities(cluster), s.failOnce(point)

				cluster.Upgrade()
				s.until("a step fails", 15*time.Minute, func() bool { return failed() != nil })

				begun := len(s.did(fleet.BeginsUpgrade))

				s.pass(time.Minute)
				s.CrashServer()
				s.Agent(failed()).Kill(time.Second)
				s.pass(10 * time.Minute)

				wait := cluster.UpgradeWait()
				assert.Equal(t, v1alpha1.UpgradeHaltedReason, wait.Reason)
				assert.Contains(t, wait.Message, "hostler host logs "+failed().Name)
				assert.Contains(t, wait.Message, "it failed "+point)
				assert.Len(t, s.did(fleet.BeginsUpgrade), begun)

				cluster.RetryUpgrade()
				s.serves(cluster)

				assert.Equal(t, before, s.identities(cluster))
			})
		})
	}
}

func TestNoMemberIsUpgradedWhileAnotherIsDown(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster := s.running(threeMembers)
		cluster.Upgrade()

		// The order is on its way before the server can know.
		var ordered *fleet.Host

		s.until("a member has its order", 10*time.Minute, func() bool {
			for _, host := range s.Fleet.Hosts {
				if asked := s.Record(host).Spec.Claim.Upgrade; asked != nil && asked.Order != "" {
					ordered = host
				}
			}

			return ordered != nil
		})

		other := s.Fleet.Hosts[slices.IndexFunc(s.Fleet.Hosts, func(host *fleet.Host) bool { return host != ordered })]
		other.SetPower(false)
		s.pass(45 * time.Second)
		assert.Empty(t, s.did(fleet.BeginsUpgrade))

		other.SetPower(true)
		s.serves(cluster)
	})
}
