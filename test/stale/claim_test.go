package stale_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

func TestFiftyMachinesRacingForThirtyHostsEachTakeAtMostOne(t *testing.T) {
	world := newWorld(t)
	world.addHosts(30)
	world.addBareCluster()

	since := list(t, world, &v1alpha1.HostList{}).ResourceVersion

	// Two servers overlap, as during a failover. One is late to see claims, the other to see intents.
	links := []*link{
		{lag: map[string]time.Duration{"hosts": 2 * time.Second, "hostmachines": 50 * time.Millisecond}, lostReplies: 0.1, lateWrites: 0.1},
		{lag: map[string]time.Duration{"hosts": 300 * time.Millisecond, "hostmachines": 1500 * time.Millisecond}, lostReplies: 0.1, lateWrites: 0.1},
	}
	stops := []func(){world.serve(links[0]), world.serve(links[1])}

	world.addMachines(50)

	world.until(func(t *assert.CollectT) {
		wait := reconcile.WaitOf(get[v1alpha1.HostCluster](t, world, cluster).Status.Conditions, v1alpha1.HostsClaimedCondition)
		require.Contains(t, wait.Message, "hosts are missing")

		for _, host := range list(t, world, &v1alpha1.HostList{}).Items {
			require.NotNil(t, host.Spec.Claim, host.Name)
		}

		for _, machine := range list(t, world, &v1alpha1.HostMachineList{}).Items {
			waiting := reconcile.WaitOf(machine.Status.Conditions, v1alpha1.ReadyCondition).Reason == v1alpha1.WaitingForHostReason
			require.True(t, machine.Spec.ProviderID != "" || waiting && machine.Spec.Claim == nil, machine.Name)
		}
	})

	for i, stop := range stops {
		stop()
		assert.NotZero(t, links[i].faultCount(), "the link did no harm")
	}

	history, holders := world.claimHistory(since), 0
	assert.Len(t, history, 30)

	for _, machine := range list(t, world, &v1alpha1.HostMachineList{}).Items {
		if machine.Spec.ProviderID == "" {
			assert.Empty(t, history[machine.Name], "%s took a host and forgot it", machine.Name)

			continue
		}

		holders++

		claim := machine.Spec.Claim.HostName + "/" + machine.Spec.Claim.ID
		assert.Equal(t, []string{claim}, history[machine.Name], "the claims that %s ever made", machine.Name)
		assert.True(t, strings.HasSuffix(machine.Spec.ProviderID, claim), machine.Spec.ProviderID)
	}

	assert.Equal(t, 30, holders)
}

func TestWriteThatLandsWithoutAReplyIsFoundDoneByTheRetry(t *testing.T) {
	world := newWorld(t)
	world.addHosts(3)
	world.addBareCluster()

	since := list(t, world, &v1alpha1.HostList{}).ResourceVersion
	stop := world.serve(&link{lostReplies: 1, lag: map[string]time.Duration{"hosts": time.Second}})

	host := world.placed(world.addMachines(1)[0])

	stop()

	history := world.claimHistory(since)
	assert.Equal(t, map[string][]string{"machine-0": {host + "/" + get[v1alpha1.Host](t, world, host).Spec.Claim.ID}}, history)
}

func TestClaimThatIsStillOnItsWayCannotLandAfterItsMachineIsGone(t *testing.T) {
	world := newWorld(t)
	world.addHosts(1)
	world.addBareCluster()

	// A server stored the intent, sent the claim and died.
	stop := world.serve(&link{})
	world.becomes("host-0", v1alpha1.HostFree)
	stop()

	name, host := world.addMachines(1)[0], get[v1alpha1.Host](t, world, "host-0")

	world.until(func(t *assert.CollectT) {
		require.NoError(t, reconcile.Patch(world.t.Context(), api, get[v1alpha1.HostMachine](t, world, name), func(machine *v1alpha1.HostMachine) {
			machine.Finalizers, machine.Spec.ID = []string{v1alpha1.Finalizer}, "holder"
			machine.Spec.Claim = &v1alpha1.ClaimIntent{ID: "late", HostName: host.Name, HostID: host.Spec.ID, HostResourceVersion: host.ResourceVersion}
		}))
	})

	world.remove(&v1alpha1.HostMachine{}, name)
	world.serve(&link{})
	world.until(func(t *assert.CollectT) { assert.Nil(t, find[v1alpha1.HostMachine](t, world, name)) })

	err := reconcile.Patch(t.Context(), api, host, func(host *v1alpha1.Host) { host.Spec.Claim = &v1alpha1.Claim{ID: "late"} })
	assert.True(t, reconcile.IsStale(err), "the late claim was answered with: %v", err)
}

func TestExtraClaimOfAMachineIsReleased(t *testing.T) {
	world := newWorld(t)
	world.addHosts(2)
	world.addBareCluster()
	world.serve(&link{})

	name := world.addMachines(1)[0]
	own := world.placed(name)
	other := map[string]string{"host-0": "host-1", "host-1": "host-0"}[own]

	world.until(func(t *assert.CollectT) {
		extra := get[v1alpha1.Host](t, world, own).Spec.Claim
		extra.ID, extra.ProviderID = "extra", "hostler://extra"

		host := get[v1alpha1.Host](t, world, other)
		require.NoError(t, reconcile.Patch(world.t.Context(), api, host, func(host *v1alpha1.Host) { host.Spec.Claim = extra }))
	})

	world.becomes(other, v1alpha1.HostReleasing)
	world.report(other, func(host *v1alpha1.Host) { host.Status.ReleasedClaimID = "extra" })
	world.becomes(other, v1alpha1.HostFree)

	assert.False(t, get[v1alpha1.Host](t, world, own).Spec.Claim.Release)
}

func TestHostIsFreeOnlyAfterItsAgentConfirmsThatVeryClaim(t *testing.T) {
	world := newWorld(t)
	world.addHosts(3)
	world.addBareCluster()
	world.serve(&link{lag: map[string]time.Duration{"hosts": 300 * time.Millisecond}})

	machines := world.addMachines(3)
	hosts := []string{world.placed(machines[0]), world.placed(machines[1]), world.placed(machines[2])}
	confirm := func(host *v1alpha1.Host) { host.Status.ReleasedClaimID = host.Spec.Claim.ID }

	for _, machine := range machines {
		world.remove(&clusterv1.Machine{}, machine)
	}

	for _, machine := range machines {
		world.waitsFor(machine, "Releasing")
	}

	// Of the slow agents, one speaks of an earlier claim and one has gone offline.
	world.report(hosts[1], func(host *v1alpha1.Host) { host.Status.ReleasedClaimID = "an-earlier-claim" })
	world.report(hosts[2], func(host *v1alpha1.Host) { host.Status.Connection = nil })
	world.report(hosts[0], confirm)
	world.becomes(hosts[0], v1alpha1.HostFree)
	world.waitsFor(machines[2], "HostLost")

	assert.Nil(t, find[clusterv1.Machine](t, world, machines[0]), "a host is free only after its Machine, which deletes the Node last of all")

	for _, i := range []int{1, 2} {
		assert.NotNil(t, get[v1alpha1.Host](t, world, hosts[i]).Spec.Claim)
		assert.NotNil(t, find[v1alpha1.HostMachine](t, world, machines[i]))

		world.report(hosts[i], func(host *v1alpha1.Host) {
			confirm(host)

			host.Status.Connection = &v1alpha1.Connection{Gateway: gateway, Session: "2"}
		})
		world.becomes(hosts[i], v1alpha1.HostFree)
	}
}

func TestDeletingAHostMachineWaitsForTheHooksOfItsMachine(t *testing.T) {
	const hook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/test"

	world := newWorld(t)
	world.addHosts(1)
	world.addBareCluster()
	world.serve(&link{})

	name := world.addMachines(1)[0]
	host := world.placed(name)
	annotate := func(annotations map[string]string) {
		world.until(func(t *assert.CollectT) {
			machine := get[clusterv1.Machine](t, world, name)
			require.NoError(t, reconcile.Patch(world.t.Context(), api, machine, func(machine *clusterv1.Machine) { machine.Annotations = annotations }))
		})
	}

	annotate(map[string]string{hook: ""})
	world.remove(&v1alpha1.HostMachine{}, name)
	world.waitsFor(name, "WaitingForHooks")

	assert.True(t, reconcile.Deleting(get[clusterv1.Machine](t, world, name)))
	assert.False(t, get[v1alpha1.Host](t, world, host).Spec.Claim.Release)

	annotate(nil)
	world.becomes(host, v1alpha1.HostReleasing)
}

func TestDeletingAHostMachineThatHasNoHostDeletesItsMachine(t *testing.T) {
	world := newWorld(t)
	world.addBareCluster()
	world.serve(&link{})

	name := world.addMachines(1)[0]
	world.waitsFor(name, v1alpha1.WaitingForHostReason)
	world.remove(&v1alpha1.HostMachine{}, name)

	world.until(func(t *assert.CollectT) { assert.Nil(t, find[clusterv1.Machine](t, world, name)) })
}

func TestHostWhoseMachineVanishedIsQuarantinedAndNotWiped(t *testing.T) {
	world := newWorld(t)
	world.addHosts(1)
	world.addBareCluster()

	stop := world.serve(&link{})
	name := world.addMachines(1)[0]
	host := world.placed(name)

	stop()
	world.until(func(t *assert.CollectT) {
		holder := get[v1alpha1.HostMachine](t, world, name)
		require.NoError(t, reconcile.Patch(world.t.Context(), api, holder, func(holder *v1alpha1.HostMachine) { holder.Finalizers = nil }))
	})
	world.remove(&v1alpha1.HostMachine{}, name)

	world.serve(&link{})
	world.becomes(host, v1alpha1.HostQuarantined)
	assert.False(t, get[v1alpha1.Host](t, world, host).Spec.Claim.Release)
}
