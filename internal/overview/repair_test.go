package overview_test

import (
	"strings"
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

func TestARepairThatAPreflightCheckBlocksSaysWhich(t *testing.T) {
	const (
		deferred  = clusterv1.MachineSetMachineRemediationDeferredReason
		preflight = `* ControlPlane default/demo-control-plane is upgrading ("ControlPlaneIsStable" preflight check failed)`
		stopped   = "Repair of the pool workers has stopped: Cluster API does not replace a until its preflight checks pass.\n" + preflight
	)

	for name, test := range map[string]struct {
		change func(*clusterv1.Machine)
		want   string
	}{
		"a check fails": {func(*clusterv1.Machine) {}, stopped},
		"it waits for another repair": {func(m *clusterv1.Machine) {
			set(&m.Status.Conditions, clusterv1.MachineOwnerRemediatedCondition, deferred, "Waiting because there are already too many remediations")
		}, ""},
		"it has recovered": {func(m *clusterv1.Machine) {
			set(&m.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition, "", "")
		}, ""},
		"it is being deleted":  {func(m *clusterv1.Machine) { fixture.Delete(m) }, ""},
		"it is another pool's": {func(m *clusterv1.Machine) { m.Labels[clusterv1.MachineDeploymentNameLabel] = "demo-other" }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := summarise(func(w world) {
				conditions := &w.worker.Machine.Status.Conditions
				set(conditions, clusterv1.MachineHealthCheckSucceededCondition, "UnhealthyNode", "")
				set(conditions, clusterv1.MachineOwnerRemediatedCondition, deferred, preflight)
				test.change(w.worker.Machine)
			})

			assert.Equal(t, test.want, cluster.Pool("workers").Repair.Stopped)
			assert.Equal(t, test.want, strings.Join(cluster.Remarks(), "\n"))
		})
	}
}
