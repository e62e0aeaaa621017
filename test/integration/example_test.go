package integration_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/overview"
)

const (
	configExample = "../../examples/node-config.yaml"
	// This one takes effect only in a running cluster, as test/e2e shows.
	addOnExample = "../../examples/add-on.yaml"
	// This one is for IAM, and test/aws holds it against the calls that Hostler makes.
	policyExample = "../../examples/aws-policy.json"
	// This one is for Prometheus, and the tests of the metrics hold it against them.
	alertsExample = "../../examples/alerts.yaml"
)

// No host is enrolled, so no cluster starts and nothing dials its address. A new file fails this test until one applies it.
func TestEachExampleAppliesAndWaitsOnlyForHosts(t *testing.T) {
	t.Parallel()

	wanted := map[string]struct {
		cluster, missing string
		repaired         bool
	}{
		"cluster.yaml":          {"example", "3 hosts are missing", false},
		"highly-available.yaml": {"ha", "6 hosts are missing", true},
	}

	paths, err := filepath.Glob("../../examples/*")
	require.NoError(t, err)

	paths = slices.DeleteFunc(paths, func(path string) bool {
		return slices.Contains([]string{configExample, addOnExample, poolExample, awsExample, policyExample, alertsExample}, path)
	})
	require.Len(t, paths, len(wanted))

	for _, path := range paths {
		tenant, want := newTenant(t), wanted[filepath.Base(path)]

		manifest, err := os.ReadFile(path)
		require.NoError(t, err)

		done := tenant.apply(string(manifest))
		require.Zero(t, done.code, done.stderr)
		assert.Empty(t, done.stderr)
		tenant.awaitShortageOf(want.cluster, want.missing)

		for _, pool := range printed[overview.Cluster](tenant, "cluster", "show", want.cluster).Pools {
			assert.Equal(t, want.repaired, pool.Repair.On, pool.Object)
		}
	}
}

func TestTheExampleOfNodeConfigurationMergesForBothPools(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	cluster, err := os.ReadFile("../../examples/cluster.yaml")
	require.NoError(t, err)

	config, err := os.ReadFile(configExample)
	require.NoError(t, err)

	tenant.mustApply(string(cluster))
	assert.Contains(t, tenant.diff(string(config)).stdout, "add unit scratch.service: enabled")

	done := tenant.apply(string(config))
	require.Zero(t, done.code, done.stderr)
	assert.Empty(t, done.stderr)

	tenant.must("config", "status", "example", "--wait")
	assert.Regexp(t, `(?s)latest,target,stable +10-base\n.*latest,target,stable +10-base,50-workers\n`, tenant.must("config", "history", "example"))
}

func TestTheExampleOfAnAddOnAppliesAndNamesItsOwnConfigMap(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	manifest, err := os.ReadFile(addOnExample)
	require.NoError(t, err)

	done := tenant.apply(string(manifest))
	require.Zero(t, done.code, done.stderr)
	assert.Empty(t, done.stderr)

	resource := tenant.must("kubectl", "get", "clusterresourceset", "standard", "-o", "jsonpath={.spec.resources[0].kind}/{.spec.resources[0].name}")
	assert.Contains(t, tenant.must("kubectl", "get", resource, "-o", "yaml"), "kind: StorageClass")
}
