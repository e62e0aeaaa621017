package overview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/test/fixture"
)

func TestAPoolSaysWhatKeepsItsMachineSetFromGrowing(t *testing.T) {
	const preflight = "Scaling up from 0 to 1 replicas is blocked because:\n" +
		`* ControlPlane default/demo-control-plane is upgrading ("ControlPlaneIsStable" preflight check failed)`

	for name, test := range map[string]struct {
		pool       string
		status     metav1.ConditionStatus
		says, want string
	}{
		"a preflight check fails": {"demo-workers", metav1.ConditionTrue, preflight, preflight},
		"it grows":                {"demo-workers", metav1.ConditionTrue, "Scaling up from 0 to 1 replicas", ""},
		"it is an old set":        {"demo-workers", metav1.ConditionFalse, "Scaling up would be blocked because HostMachineTemplate does not exist", ""},
		"it is another pool's":    {"demo-other", metav1.ConditionTrue, preflight, ""},
	} {
		t.Run(name, func(t *testing.T) {
			belonging := func(name string) metav1.ObjectMeta {
				return metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: fixture.ClusterName}}
			}

			machineSet := &clusterv1.MachineSet{ObjectMeta: belonging(test.pool + "-a")}
			machineSet.Labels[clusterv1.MachineDeploymentNameLabel] = test.pool
			machineSet.Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineSetScalingUpCondition, Status: test.status, Message: test.says}}

			api := fixture.API(fixture.Cluster(), &clusterv1.MachineDeployment{ObjectMeta: belonging("demo-workers")}, machineSet)

			alone, err := overview.Read(t.Context(), api, fixture.Cluster())
			require.NoError(t, err)
			assert.Equal(t, test.want, alone.Pool("workers").Troubles())

			all, _, err := overview.ReadNamespace(t.Context(), api, fixture.Namespace)
			require.NoError(t, err)
			require.Len(t, all, 1)
			assert.Equal(t, alone.Pools, all[0].Summary().Pools)
		})
	}
}
