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
	"hostler.dev/hostler/test/sim/store"
)

const snapshotName = "chosen"

// withHistory returns a cluster that has one record from before its snapshot and one from after, and its members' hosts.
func (s *scene) withHistory(plan sim.Plan) (cluster *sim.Cluster, members []*fleet.Host) {
	s.t.Helper()

	cluster = s.running(plan)
	require.NoError(s.t, cluster.Running().Record("before"))

	cluster.TakeSnapshot(snapshotName)
	s.until("the snapshot is stored", time.Minute, func() bool {
		return store.Get[v1alpha1.EtcdSnapshot](s.Store, snapshotName).Spec.Stored != nil
	})
	require.NoError(s.t, cluster.Running().Record("after"))

	for _, member := range cluster.Running().Members {
		members = append(members, member.Host)
	}

	return cluster, members
}

// destroy cuts the power of hosts, and waits until the cluster says what that has done.
func (s *scene) destroy(cluster *sim.Cluster, hosts []*fleet.Host) {
	s.t.Helper()

	powerAll(hosts, false)
	s.pass(time.Minute)
	require.Contains(s.t, []string{"QuorumLost", "ClusterUnreachable"}, cluster.Reason())
}

func powerAll(hosts []*fleet.Host, on bool) {
	for _, host := range hosts {
		host.SetPower(on)
	}
}

// rebuilds waits for the end of the recovery that it asks for. It asks once more if that is refused since an agent was away just then.
func (s *scene) rebuilds(cluster *sim.Cluster, snapshot string) {
	s.t.Helper()

	ask := func() (refusal string) {
		cluster.Rebuild(snapshot)
		s.until("the recovery is done", 20*time.Minute, func() bool {
			spec := cluster.ControlPlane().Spec

			return spec.Membership.Rebuild != nil && spec.Membership.Rebuild.Number == spec.Recovery.Number && cluster.ControlPlane().Rebuilding() == nil
		})

		return cluster.ControlPlane().Spec.Membership.Rebuild.Refusal
	}

	if refusal := ask(); refusal != "" {
		require.Regexp(s.t, "agent is (not )?connected", refusal)
		s.pass(2 * time.Minute)
		require.Empty(s.t, ask())
	}
}

// seedOf returns the host on which etcd is being rebuilt, or nil.
func (s *scene) seedOf(cluster *sim.Cluster) *fleet.Host {
	if rebuild := cluster.ControlPlane().Rebuilding(); rebuild != nil && rebuild.Seed != "" {
		return s.HostOf(store.Get[clusterv1.Machine](s.Store, rebuild.Seed))
	}

	return nil
}

// quarantined waits until the hosts are, and requires that they still have their members' data.
func (s *scene) quarantined(hosts []*fleet.Host) {
	s.t.Helper()

	for _, host := range hosts {
		s.until(host.Name+" is quarantined", 5*time.Minute, func() bool {
			return s.Record(host).Status.State == v1alpha1.HostQuarantined && s.MachineOn(host) == nil && host.Install.Stopped
		})
		require.NotNil(s.t, host.Install.Member)
	}
}

// This and the restores have a host to spare, since a join that is cut off can spoil one.
func TestOneSurvivorOfThreeIsRecoveredWhereverThatIsInterrupted(t *testing.T) {
	interrupted(t, 7, func(t *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeAndAWorker)
		survivor, worker := s.MachineOn(members[2]).Name, cluster.Machines(false)[0].Name

		s.destroy(cluster, members[:2])
		begin()
		s.rebuilds(cluster, "")
		s.serves(cluster)

		powerAll(members[:2], true)
		s.quarantined(members[:2])
		s.serves(cluster)

		assert.Equal(t, []string{"before", "after"}, cluster.Running().Records)
		assert.Subset(t, s.machines(), []string{survivor, worker})
	})
}

func TestFormerMembersFormNoClusterWheneverTheyReturn(t *testing.T) {
	returns := interruption{"they return", func(s *scene, due func() bool) {
		former := slices.DeleteFunc(slices.Clone(s.Fleet.Hosts), (*fleet.Host).Up)

		s.afterServerWrite(due, func() { powerAll(former, true) })
	}}

	interrupted(t, 5, func(t *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeMembers)

		s.destroy(cluster, members[:2])
		cluster.Rebuild("")
		s.until("the recovery begins", time.Minute, func() bool { return cluster.ControlPlane().Rebuilding() != nil })

		begin()
		s.serves(cluster)
		powerAll(members[:2], true)
		s.quarantined(members[:2])

		assert.Equal(t, []string{"before", "after"}, cluster.Running().Records)
	}, returns)
}

func TestFormerMembersThatBootWhileTheServerIsAwayLearnFromTheClusterThatTheyAreOut(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster, members := s.withHistory(threeMembers)

		s.destroy(cluster, members[:2])
		s.rebuilds(cluster, "")
		s.KillServer()

		powerAll(members[:2], true)
		s.pass(5 * time.Minute)
		assert.True(t, members[0].Install.Stopped && members[1].Install.Stopped)

		s.StartServer(upToDate)
		s.quarantined(members[:2])
	})
}

func TestARecoveryGoesOnWithTheSurvivorThatHasTheMost(t *testing.T) {
	play(t, 5, func(t *testing.T, s *scene) {
		cluster, members := s.withHistory(sim.Plan{ControlPlanes: 5, Endpoint: sim.Balancer})
		behind := members[0]

		behind.SetIsolated(true)
		s.pass(5 * time.Second)
		require.NoError(t, cluster.Running().Record("missed by one"))

		powerAll(members[2:], false)
		behind.SetIsolated(false)
		s.pass(time.Minute)
		s.rebuilds(cluster, "")

		assert.Equal(t, []string{"before", "after", "missed by one"}, cluster.Running().Records)
		s.quarantined([]*fleet.Host{behind})
	})
}

func TestASnapshotIsRestoredOnNewHostsWhereverThatIsInterrupted(t *testing.T) {
	interrupted(t, 8, func(t *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeAndAWorker)
		worker := cluster.Machines(false)[0].Name

		s.destroy(cluster, members)
		begin()
		s.rebuilds(cluster, snapshotName)
		s.serves(cluster)

		powerAll(members, true)
		s.quarantined(members)
		s.serves(cluster)

		assert.Equal(t, []string{"before"}, cluster.Running().Records)
		assert.Contains(t, s.machines(), worker)
	})
}

func TestASnapshotIsRestoredOnLivingMembersWhereverThatIsInterrupted(t *testing.T) {
	interrupted(t, 5, func(t *testing.T, s *scene, begin func()) {
		cluster, members := s.withHistory(threeAndAWorker)
		worker := cluster.Machines(false)[0].Name

		begin()
		s.rebuilds(cluster, snapshotName)

		former := slices.DeleteFunc(members, func(host *fleet.Host) bool { return host.Install.Cluster == cluster.Running() })
		require.Len(t, former, 2)
		s.quarantined(former)

		for _, host := range former {
			s.ReleaseHost(host)
		}

		s.serves(cluster)

		assert.Equal(t, []string{"before"}, cluster.Running().Records)
		assert.Contains(t, s.machines(), worker)
	})
}

func TestARestoreWaitsForMembersThatLoseTheServerBeforeTheyAreToldToStop(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster, members := s.withHistory(sim.Plan{ControlPlanes: 3, Endpoint: sim.Balancer})

		cluster.Rebuild(snapshotName)
		s.until("the restore begins", time.Minute, func() bool { return cluster.ControlPlane().Rebuilding() != nil })

		seed := s.seedOf(cluster)
		former := slices.DeleteFunc(slices.Clone(members), func(host *fleet.Host) bool { return host == seed })

		for _, host := range members {
			host.SetCutOff(true)
		}

		s.pass(5 * time.Minute)
		seed.SetCutOff(false)
		s.pass(5 * time.Minute)
		assert.Empty(t, s.did(fleet.Parks))

		for _, host := range former {
			host.SetCutOff(false)
		}

		s.quarantined(former)
		s.until("the restore is done", 5*time.Minute, func() bool { return cluster.ControlPlane().Rebuilding() == nil })
		assert.Equal(t, []string{"before"}, cluster.Running().Records)
	})
}

func TestFormerMembersThatBootBeforeTheRebuiltClusterHasItsListWaitForTheServer(t *testing.T) {
	play(t, 3, func(_ *testing.T, s *scene) {
		cluster, members := s.withHistory(threeMembers)

		s.destroy(cluster, members[:2])
		cluster.Rebuild("")
		s.until("the survivor is alone", time.Minute, func() bool { return len(s.did(fleet.Rebuilds)) > 0 })

		s.KillServer()
		s.pass(time.Minute)
		powerAll(members[:2], true)
		s.pass(15 * time.Second)

		s.StartServer(upToDate)
		s.quarantined(members[:2])
	})
}

func TestARestoreFromBeforeAnUpgradeUpgradesTheAddOnsAgainAndReplacesAWorkerThatItDoesNotKnow(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster, _ := s.withHistory(sim.Plan{ControlPlanes: 1, Workers: 1, Endpoint: sim.VirtualIP})
		known := cluster.Machines(false)[0].Name

		cluster.ScaleWorkers(2)
		s.serves(cluster)

		unknown := cluster.Machines(false)[1].Name

		cluster.Upgrade()
		s.serves(cluster)
		s.rebuilds(cluster, snapshotName)
		s.serves(cluster)

		assert.Len(t, s.did(fleet.UpgradesAddOns), 2)
		assert.Contains(t, s.machines(), known)
		assert.NotContains(t, s.machines(), unknown)
	})
}

func TestARecoveryWithAQuorumAndARestoreOfALostFileAreRefusedAndTouchNothing(t *testing.T) {
	play(t, 3, func(t *testing.T, s *scene) {
		cluster, _ := s.withHistory(threeMembers)
		before := s.identities(cluster)

		clear(s.Vault)

		for _, request := range []struct{ snapshot, refusal string }{{"", "has a quorum"}, {snapshotName, "cannot be used"}} {
			cluster.Rebuild(request.snapshot)
			s.pass(time.Minute)

			assert.Contains(t, cluster.ControlPlane().Spec.Membership.Rebuild.Refusal, request.refusal)
			assert.NoError(t, cluster.Unmet())
			assert.Equal(t, before, s.identities(cluster))
		}
	})
}
