package stale_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const controlPlaneName = cluster + "-" + v1alpha1.ControlPlanePool

// chosen waits until the init record passes a test, and returns the machine that it names.
func (w world) chosen(passes func(*v1alpha1.InitRecord) bool) (machine string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		record := get[v1alpha1.ControlPlane](t, w, controlPlaneName).Spec.Init
		require.NotNil(t, record)
		require.True(t, passes(record), "%+v", record)

		machine = record.MachineName
	})

	return machine
}

func committed(record *v1alpha1.InitRecord) bool { return record.Committed }

func (w world) joined(agents *agents, workers int) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		_, joins := agents.runs()
		assert.Len(t, joins, workers)
	})
}

func TestOneMachineInitsThoughCachesShowNoneAndRepliesAreLost(t *testing.T) {
	world := newWorld(t)
	world.addHosts(6)

	agents := world.runAgents(false)
	world.serve(&link{lag: map[string]time.Duration{"machines": 2 * time.Second}, lostReplies: 0.2, lateWrites: 0.1})
	world.serve(&link{lag: map[string]time.Duration{"controlplanes": 2 * time.Second}, lostReplies: 0.2, lateWrites: 0.1})
	world.addCluster(2)

	machine := world.chosen(committed)
	world.joined(agents, 2)

	inits, _ := agents.runs()
	assert.Equal(t, []string{get[v1alpha1.HostMachine](t, world, machine).Spec.Claim.ID}, inits)
	assert.Len(t, list(t, world, &clusterv1.MachineList{}).Items, 3)
}

func TestInitThatSucceedsAfterItsDeletionBeganDoesNotCount(t *testing.T) {
	world := newWorld(t)
	world.addHosts(2)

	agents := world.runAgents(true)
	stop := world.serve(&link{})
	world.addCluster(0)

	first := world.chosen(func(*v1alpha1.InitRecord) bool { return true })
	host := world.placed(first)
	phase := func(wanted v1alpha1.WorkPhase) {
		world.until(func(t *assert.CollectT) { assert.Equal(t, wanted, get[v1alpha1.Host](t, world, host).ClaimPhase()) })
	}

	phase(v1alpha1.WorkBootstrapping)
	stop()

	// This server learns of the success before it learns of the deletion.
	world.serve(&link{lag: map[string]time.Duration{"machines": 2 * time.Second}})
	world.remove(&clusterv1.Machine{}, first)
	agents.letInitEnd()

	second := world.chosen(committed)
	assert.NotEqual(t, first, second)
	world.until(func(t *assert.CollectT) { assert.Nil(t, find[clusterv1.Machine](t, world, first)) })
}

func TestClusterThatLostItsOnlyMemberIsNotStartedAgain(t *testing.T) {
	world := newWorld(t)
	world.addHosts(2)

	agents := world.runAgents(false)
	world.serve(&link{})
	world.addCluster(0)

	machine := world.chosen(committed)
	host := world.placed(machine)
	says := func(reason string) {
		world.until(func(t *assert.CollectT) {
			wait := reconcile.WaitOf(get[v1alpha1.ControlPlane](t, world, controlPlaneName).Status.Conditions, v1alpha1.ReadyCondition)
			assert.Equal(t, reason, wait.Reason, wait.Message)
		})
	}

	world.remove(&clusterv1.Machine{}, machine)

	// The cluster has an endpoint, so a successor is made ready. It would join, but these agents report no etcd.
	world.until(func(t *assert.CollectT) {
		for _, host := range list(t, world, &v1alpha1.HostList{}).Items {
			assert.NotEmpty(t, host.ClaimPhase(), host.Name)
		}
	})
	says("WaitingForAgents")
	assert.False(t, get[v1alpha1.Host](t, world, host).Spec.Claim.Release, "the cluster's only data was to be wiped")

	world.remove(&v1alpha1.Host{}, host)
	world.until(func(t *assert.CollectT) { assert.Nil(t, find[clusterv1.Machine](t, world, machine)) })
	says("MemberLost")

	inits, _ := agents.runs()
	assert.Len(t, inits, 1)
}

func TestWorkersLeaveTheLastHostToTheControlPlane(t *testing.T) {
	world := newWorld(t)
	world.addHosts(2)
	world.runAgents(false)

	// The workers' machines exist before the server first hears of the ControlPlane.
	world.serve(&link{lag: map[string]time.Duration{"controlplanes": 8 * time.Second}})
	world.addCluster(3)

	world.chosen(committed)
	world.until(func(t *assert.CollectT) {
		wait := reconcile.WaitOf(get[v1alpha1.HostCluster](t, world, cluster).Status.Conditions, v1alpha1.HostsClaimedCondition)
		assert.Contains(t, wait.Message, "workers needs 2: host-0 and host-1 are already claimed")
	})
}

func TestDeletedClusterLeavesNoObjectAndFreesItsHosts(t *testing.T) {
	world := newWorld(t)
	world.addHosts(3)

	agents := world.runAgents(false)
	world.serve(&link{
		lag: map[string]time.Duration{"machines": 300 * time.Millisecond, "hosts": 600 * time.Millisecond}, lostReplies: 0.2, lateWrites: 0.1,
	})
	world.addCluster(2)
	world.joined(agents, 2)

	world.remove(&clusterv1.Cluster{}, cluster)

	for _, host := range []string{"host-0", "host-1", "host-2"} {
		world.becomes(host, v1alpha1.HostFree)
	}

	world.until(func(t *assert.CollectT) {
		assert.Nil(t, find[clusterv1.Cluster](t, world, cluster))
		assert.Empty(t, list(t, world, &v1alpha1.HostMachineList{}).Items)
		assert.Empty(t, list(t, world, &v1alpha1.HostMachineTemplateList{}).Items)
		assert.Empty(t, list(t, world, &v1alpha1.NodeBootstrapList{}).Items)

		for _, secret := range list(t, world, &corev1.SecretList{}).Items {
			assert.Fail(t, "a Secret is left", strings.Join([]string{secret.Name, string(secret.Type)}, " "))
		}
	})
}
