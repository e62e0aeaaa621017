package integration_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

// withVoters returns the hosts of a cluster whose record says that they all vote. It is paused, so that the record stays.
func (n tenant) withVoters(count int) (hosts []*link) {
	n.t.Helper()

	for i := range count {
		hosts = append(hosts, n.connected(fmt.Sprint("host-", i)))
	}

	n.must("cluster", "create", "demo", "--control-planes", fmt.Sprint(count), "--endpoint", closedEndpoint, "--protect=false", "--no-wait")

	for _, host := range hosts {
		host.install()
	}

	n.changeControlPlane(func(c *assert.CollectT, controlPlane *v1alpha1.ControlPlane) error {
		require.NotNil(c, controlPlane.Spec.Init)

		return n.patch(&clusterv1.Cluster{}, "demo", `{"spec":{"paused":true}}`)
	})
	n.changeControlPlane(func(c *assert.CollectT, controlPlane *v1alpha1.ControlPlane) error {
		require.True(c, meta.IsStatusConditionTrue(controlPlane.Status.Conditions, clusterv1.PausedCondition))

		return reconcile.Patch(n.t.Context(), n.api, controlPlane, func(controlPlane *v1alpha1.ControlPlane) {
			controlPlane.Spec.Init.Committed = true

			for i := range controlPlane.Spec.Membership.Members {
				member := &controlPlane.Spec.Membership.Members[i]
				member.Stage, member.EtcdID, member.PeerURL = v1alpha1.MemberVoting, fmt.Sprint(i), "https://"+member.MachineName
			}
		})
	})
	n.changeControlPlane(func(_ *assert.CollectT, controlPlane *v1alpha1.ControlPlane) error {
		return reconcile.PatchStatus(n.t.Context(), n.api, controlPlane, func(controlPlane *v1alpha1.ControlPlane) {
			etcd := &v1alpha1.EtcdStatus{Leader: "0"}
			for _, member := range controlPlane.Spec.Membership.Members {
				etcd.Members = append(etcd.Members, v1alpha1.EtcdMember{ID: member.EtcdID, PeerURL: member.PeerURL, Healthy: true})
			}

			controlPlane.Status.Etcd = etcd
		})
	})

	return hosts
}

// changeControlPlane tries again until the change is made.
func (n tenant) changeControlPlane(change func(*assert.CollectT, *v1alpha1.ControlPlane) error) {
	n.t.Helper()

	eventually(n.t, func(c *assert.CollectT) {
		var controlPlane v1alpha1.ControlPlane

		require.NoError(c, n.api.Get(n.t.Context(), n.key(controlPlaneName), &controlPlane))
		require.NoError(c, change(c, &controlPlane))
	})
}

// quarantined returns a host whose machine was replaced.
func (n tenant) quarantined(name string) *link {
	n.t.Helper()

	host := n.connected(name)
	host.report.Work = &wire.Work{ClaimId: "old", Phase: wire.Work_PHASE_QUARANTINED}
	host.send()

	claim := `{"spec":{"claim":{"id":"old","clusterName":"demo","machineName":"demo-old","quarantine":true}}}`
	require.NoError(n.t, n.patch(&v1alpha1.Host{}, name, claim))
	host.await(func(c *assert.CollectT, host *v1alpha1.Host) {
		assert.Equal(c, v1alpha1.WorkQuarantined, host.ClaimPhase())
		assert.Equal(c, v1alpha1.HostQuarantined, host.Status.State)
	})

	return host
}

func TestAMemberAmongOthersIsReleasedByWayOfItsMachine(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.withVoters(3)[0]
	assert.Regexp(t, `(?s) leader +healthy\n.* host-0 .* Voting `, tenant.must("cluster", "show", "demo"))

	tenant.refuses("a free host takes its place", "host", "remove", "host-0", "--force")
	tenant.refuses("Its etcd member is removed", "host", "release", "host-0")
	tenant.must("host", "release", "host-0", "--yes", "--no-wait")

	var machine clusterv1.Machine

	claim := host.host().Spec.Claim
	require.NoError(t, tenant.api.Get(t.Context(), tenant.key(claim.MachineName), &machine))
	assert.True(t, reconcile.Deleting(&machine))
	assert.False(t, claim.Release)
}

func TestTheOnlyMemberGoesOnlyWithItsCluster(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	name := tenant.withVoters(1)[0].host().Spec.Claim.MachineName

	tenant.refuses("goes only with it", "host", "release", "host-0", "--yes")
	tenant.refuses("data is lost", "host", "remove", "host-0", "--force")

	for object, name := range map[client.Object]string{
		&clusterv1.Machine{}: name, &v1alpha1.HostMachine{}: name, &v1alpha1.ControlPlane{}: controlPlaneName,
	} {
		require.NoError(t, tenant.api.Get(t.Context(), tenant.key(name), object))
		assert.ErrorContains(t, tenant.api.Delete(t.Context(), object), "goes only with it", "%T", object)
	}
}

func TestAQuarantinedHostIsWipedOnlyOnceTheUserAgrees(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.quarantined("host")

	assert.Contains(t, tenant.must("host", "show", "host"), "its machine demo-old was replaced")
	assert.Contains(t, tenant.hostler("host", "list").stderr, "Quarantined: host.")

	tenant.refuses("Wipe Kubernetes from host", "host", "release", "host")
	assert.False(t, host.host().Spec.Claim.Release)

	tenant.must("host", "release", "host", "--yes", "--no-wait")
	host.cleanUp()
	assert.Nil(t, host.awaitState(v1alpha1.HostFree).Spec.Claim)
}

func TestAQuarantinedHostThatIsGoneForGoodIsRemovedByForce(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.quarantined("host")
	host.hangUp()
	host.awaitState(v1alpha1.HostLost)

	assert.Contains(t, tenant.must("host", "show", "host"), "hostler host remove host --force")
	tenant.refuses("is quarantined", "host", "remove", "host", "--yes")
	tenant.must("host", "remove", "host", "--force", "--yes")
	assert.Empty(t, tenant.hosts())
}
