package integration_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
)

const controlPlaneName = "demo-control-plane"

func TestAControlPlaneScalesOnlyToAnOddSize(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--endpoint", closedEndpoint, "--no-wait")

	tenant.refuses("use 1 or 3", "pool", "scale", "demo", "control-plane", "2")
	tenant.refuses("1, 3, 5, 7 or 9", "pool", "scale", "demo", "control-plane", "0")
	tenant.refuses("must be 1, 3, 5, 7 or 9", "kubectl", "scale", "controlplane", controlPlaneName, "--replicas", "2")
	assert.ErrorContains(t, tenant.patch(&v1alpha1.ControlPlane{}, controlPlaneName, `{"spec":{"replicas":4}}`), "must be 1, 3, 5, 7 or 9")

	tenant.must("pool", "scale", "demo", "control-plane", "5", "--no-wait")
	tenant.awaitShortage("control-plane needs 5")

	tenant.must("pool", "scale", "demo", "control-plane", "3", "--no-wait")
	tenant.awaitShortage("control-plane needs 3")
}

func TestAClusterAtItsHostsOwnAddressKeepsOneReplica(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")

	tenant.refuses("--virtual-ip or --endpoint", "pool", "scale", "demo", "control-plane", "3")
	assert.ErrorContains(t, tenant.patch(&v1alpha1.ControlPlane{}, controlPlaneName, `{"spec":{"replicas":3}}`), "need one address")

	host := tenant.connected("host")
	host.install()
	host.awaitInit()

	tenant.refuses("--virtual-ip or --endpoint", "pool", "scale", "demo", "control-plane", "3")
	tenant.refuses("cannot have more replicas", "kubectl", "scale", "controlplane", controlPlaneName, "--replicas", "3")
	assert.ErrorContains(t, tenant.patch(&v1alpha1.ControlPlane{}, controlPlaneName, `{"spec":{"replicas":3}}`), "cannot have more replicas")
}

func TestAnOldCopyOfTheMembershipCannotBeWrittenBack(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")

	eventually(t, func(c *assert.CollectT) {
		var controlPlane v1alpha1.ControlPlane

		require.NoError(c, tenant.api.Get(t.Context(), tenant.key(controlPlaneName), &controlPlane))
		assert.Positive(c, controlPlane.Spec.Membership.Revision)
	})

	for membership, cause := range map[string]string{`{"revision":0}`: "out of date", "null": "cannot be removed"} {
		assert.ErrorContains(t, tenant.patch(&v1alpha1.ControlPlane{}, controlPlaneName, `{"spec":{"membership":`+membership+`}}`), cause)
	}
}
