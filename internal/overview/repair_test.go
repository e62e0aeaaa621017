package overview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/test/fixture"
)

// repaired sums up a cluster whose workers have the check that --repair makes, after a change to it.
func repaired(t *testing.T, change func(*clusterv1.MachineHealthCheck)) overview.Cluster {
	t.Helper()

	objects, err := blueprint.Pool{Cluster: fixture.ClusterName, Name: "workers", Replicas: 5, Repair: blueprint.Repair{Workers: true}}.Objects()
	require.NoError(t, err)

	return summarise(func(w world) {
		for _, object := range objects {
			switch typed := object.(type) {
			case *clusterv1.MachineDeployment:
				w.Deployments.Items[0] = *typed
			case *clusterv1.MachineHealthCheck:
				change(typed)
				w.HealthChecks.Items = append(w.HealthChecks.Items, *typed)
			}
		}
	})
}

func TestRepairIsOnForThePoolsThatACheckSelects(t *testing.T) {
	cluster := repaired(t, func(check *clusterv1.MachineHealthCheck) { check.Name = "any-name" })

	assert.Equal(t, "on, after 2m, limit 40%", cluster.Pool("workers").Repair.String())
	assert.Equal(t, "off", cluster.Pool("control-plane").Repair.String())
}

func TestARepairThatHasStoppedSaysWhy(t *testing.T) {
	cluster := repaired(t, func(check *clusterv1.MachineHealthCheck) {
		check.Status.ExpectedMachines, check.Status.CurrentHealthy = new(int32(5)), new(int32(2))
		set(&check.Status.Conditions, clusterv1.MachineHealthCheckRemediationAllowedCondition, "TooManyUnhealthy", "")
	})

	assert.Equal(t, "stopped", cluster.Pool("workers").Repair.String())
	assert.Contains(t, cluster.Pool("workers").Repair.Stopped, "3 of 5 machines look dead, and the limit is 40%")
}
