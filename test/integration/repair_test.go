package integration_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/overview"
)

// repairs says how each pool of the cluster demo is repaired.
func (n tenant) repairs() map[string]string {
	n.t.Helper()

	repairs := map[string]string{}
	for _, pool := range printed[[]overview.Pool](n, "pool", "list", "demo") {
		repairs[pool.Name] = pool.Repair.String()
	}

	return repairs
}

func TestRepairIsSetUpWithAPoolFollowsItsSizeAndGoesWithIt(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--repair", "--repair-after", "30s", "--no-wait")
	tenant.must("pool", "add", "demo", "data", "--replicas", "0", "--no-wait")
	tenant.must("pool", "add", "demo", "own", "--replicas", "0", "--repair", "--repair-limit", "1", "--no-wait")

	wanted := map[string]string{"control-plane": "on, after 30s", "workers": "on, after 30s, limit 1", "data": "off", "own": "on, after 2m, limit 1"}
	assert.Equal(t, wanted, tenant.repairs())

	tenant.must("pool", "scale", "demo", "workers", "3", "--no-wait")
	tenant.must("pool", "scale", "demo", "own", "3", "--no-wait")

	wanted["workers"] = "on, after 30s, limit 40%"
	assert.Equal(t, wanted, tenant.repairs())

	tenant.must("pool", "remove", "demo", "own", "--yes", "--no-wait")
	assert.NotContains(t, tenant.objects(t), "MachineHealthCheck/demo-own")
	assert.Contains(t, tenant.objects(t), "MachineHealthCheck/demo-workers")

	tenant.must("cluster", "delete", "demo", "--yes")
	tenant.awaitOnly()
}

func TestAPoolThatIsAddedWithNoPodNetworkIsNotRepairedForBeingNotReady(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--cni", "none", "--no-wait")
	tenant.must("pool", "add", "demo", "more", "--repair", "--no-wait")

	var check clusterv1.MachineHealthCheck

	require.NoError(t, tenant.api.Get(t.Context(), tenant.key("demo-more"), &check))
	require.Len(t, check.Spec.Checks.UnhealthyNodeConditions, 1)
	assert.EqualValues(t, "Unknown", check.Spec.Checks.UnhealthyNodeConditions[0].Status)
	assert.Equal(t, new(int32(0)), check.Spec.Checks.NodeStartupTimeoutSeconds)
}
