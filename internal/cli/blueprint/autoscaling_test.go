package blueprint_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/scaling"
)

const stockPrefix = "capacity.cluster-autoscaler.kubernetes.io/"

func deploymentOf(t *testing.T, flags string) *clusterv1.MachineDeployment {
	t.Helper()

	objects, err := pool(t, "gpu "+flags)
	require.NoError(t, err)

	return find[*clusterv1.MachineDeployment](t, objects, "demo-gpu")
}

func TestAnAutoscaledPoolHasItsPolicyAndNoReplicas(t *testing.T) {
	deployment := deploymentOf(t, "--min 1 --max 5 --priority -3 --scale-down-after 90s --capacity nvidia.com/gpu=2 --capacity example.com/fpga=1")

	policy, err := scaling.PolicyOf(deployment)
	require.NoError(t, err)

	assert.Nil(t, deployment.Spec.Replicas)
	assert.Equal(t, []int32{1, 5, -3}, []int32{policy.Min, policy.Max, policy.Priority})
	assert.Equal(t, 90*time.Second, policy.ScaleDownAfter)
	assert.Equal(t, "nvidia.com/gpu=2,example.com/fpga=1", deployment.Annotations[v1alpha1.CapacityAnnotation])
}

func TestTheStockAutoscalerIsToldOfLabelsAndTaints(t *testing.T) {
	annotations := deploymentOf(t, "--min 0 --max 5 --node-label disk=ssd --node-label node-role.kubernetes.io/gpu= "+
		"--taint gpu=true:NoSchedule --taint spare:NoExecute").Annotations

	assert.Equal(t, "disk=ssd,"+v1alpha1.PoolLabel+"=gpu,node-role.kubernetes.io/gpu=", annotations[stockPrefix+"labels"])
	assert.Equal(t, "gpu=true:NoSchedule,spare:NoExecute", annotations[stockPrefix+"taints"])
	assert.NotContains(t, deploymentOf(t, "--min 0 --max 5").Annotations, stockPrefix+"taints")
}

func TestBadAutoscalingIsRefusedInTermsOfTheFlags(t *testing.T) {
	for flags, cause := range map[string]string{
		"--min 1":                                   "both --min and --max",
		"--max 1":                                   "both --min and --max",
		"--priority 1":                              "both --min and --max",
		"--min 3 --max 2":                           "--min, 3, is above --max, 2",
		"--min -1 --max 2":                          `--min is "-1", and must be a whole number from 0 to 5000`,
		"--min 0 --max many":                        `--max is "many"`,
		"--min 0 --max 99999999999":                 `--max is "99999999999"`,
		"--min 0 --max 2 --priority high":           `--priority is "high"`,
		"--min 0 --max 2 --scale-down-after 1s":     `--scale-down-after is "1s", and must be a time of at least 10s`,
		"--min 0 --max 2 --capacity nvidia.com/gpu": `--capacity "nvidia.com/gpu" is not a list like`,
	} {
		_, err := pool(t, "gpu "+flags)
		assert.ErrorContains(t, err, cause, flags)
	}
}

func TestAChangeOfAutoscalingKeepsWhatItDoesNotName(t *testing.T) {
	deployment := deploymentOf(t, "--min 1 --max 5 --priority 7 --capacity nvidia.com/gpu=2")

	policy, err := blueprint.Autoscaling{clusterv1.AutoscalerMaxSizeAnnotation: "9", v1alpha1.CapacityAnnotation: ""}.Apply(deployment)
	require.NoError(t, err)
	assert.Equal(t, []int32{1, 9, 7}, []int32{policy.Min, policy.Max, policy.Priority})
	assert.NotContains(t, deployment.Annotations, v1alpha1.CapacityAnnotation)

	before := deployment.DeepCopy()
	_, err = blueprint.Autoscaling{clusterv1.AutoscalerMinSizeAnnotation: "10"}.Apply(deployment)
	require.Error(t, err)
	assert.Equal(t, before, deployment)
}

func TestStoppingAutoscalingLeavesOnlyTheAutoscalersRecord(t *testing.T) {
	deployment, fixed := deploymentOf(t, "--min 1 --max 5 --priority 7 --taint gpu:NoSchedule"), deploymentOf(t, "")
	deployment.Annotations[v1alpha1.ScalingRecordAnnotation], fixed.Annotations[v1alpha1.ScalingRecordAnnotation] = "{}", "{}"

	blueprint.StopAutoscaling(deployment)
	assert.Equal(t, fixed.Annotations, deployment.Annotations)
}

func TestAnAutoscaledPoolIsRepairedAtItsSmallest(t *testing.T) {
	for least, limit := range map[string]string{"0": "1", "2": "1", "3": "40%"} {
		objects, err := pool(t, "gpu --repair --max 20 --min "+least)
		require.NoError(t, err)
		assert.Equal(t, limit, limitOf(find[*clusterv1.MachineHealthCheck](t, objects, "demo-gpu")), least)
	}
}
