package integration_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/overview"
)

const poolExample = "../../examples/autoscaled-pool.yaml"

func (n tenant) deployment(name string) *clusterv1.MachineDeployment {
	n.t.Helper()

	var deployment clusterv1.MachineDeployment

	require.NoError(n.t, n.api.Get(n.t.Context(), n.key(name), &deployment))

	return &deployment
}

func (n tenant) listedPool(cluster, name string) *overview.Pool {
	n.t.Helper()

	return (&overview.Cluster{Pools: printed[[]overview.Pool](n, "pool", "list", cluster)}).Pool(name)
}

func TestAnAutoscaledPoolStartsAtItsMinimumAndApplyingItAgainLeavesItsSize(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")

	manifest := tenant.must("pool", "add", "demo", "batch", "--min", "1", "--max", "4", "--dry-run")
	assert.NotContains(t, manifest, "replicas:")

	tenant.mustApply(manifest)
	assert.Equal(t, new(int32(1)), tenant.deployment("demo-batch").Spec.Replicas)

	require.NoError(t, tenant.patch(&clusterv1.MachineDeployment{}, "demo-batch", `{"spec":{"replicas":2}}`))
	tenant.mustApply(manifest)
	assert.Equal(t, new(int32(2)), tenant.deployment("demo-batch").Spec.Replicas)

	assert.Contains(t, tenant.must("pool", "add", "demo", "idle", "--min", "0", "--max", "4"), "Pool idle is autoscaled from 0 to 4 machines.")
}

func TestAPoolOptsInChangesAndOptsOut(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")
	tenant.must("pool", "add", "demo", "gpu", "--taint", "gpu=true:NoSchedule", "--repair", "--no-wait")

	tenant.must("pool", "scale", "demo", "gpu", "--min", "0", "--max", "4", "--priority", "5")
	assert.Equal(t, "gpu=true:NoSchedule", tenant.deployment("demo-gpu").Annotations["capacity.cluster-autoscaler.kubernetes.io/taints"])

	tenant.must("pool", "scale", "demo", "gpu", "--max", "6", "--scale-down-after", "1m")
	tenant.refuses("hostler pool scale demo gpu 3 --fixed", "pool", "scale", "demo", "gpu", "3")

	pool := tenant.listedPool("demo", "gpu")
	assert.Equal(t, []int32{1, 0, 6, 5}, []int32{pool.Desired, pool.Autoscaling.Min, pool.Autoscaling.Max, pool.Autoscaling.Priority})
	assert.EqualValues(t, 60, pool.Autoscaling.ScaleDownAfterSeconds)

	tenant.must("pool", "scale", "demo", "gpu", "3", "--fixed", "--no-wait")

	pool = tenant.listedPool("demo", "gpu")
	assert.Nil(t, pool.Autoscaling)
	assert.EqualValues(t, 3, pool.Desired)
	assert.Equal(t, "40%", pool.Repair.Limit)
}

func TestAutoscalingThatCannotWorkIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--pod-cidr", "10.244.0.0/21", "--no-wait")
	tenant.must("pool", "add", "demo", "batch", "--min", "0", "--max", "5")

	for line, cause := range map[string]string{
		"add demo more --replicas 1 --min 0 --max 1": "--replicas fixes the pool's size",
		"add demo more --min 0 --max 3":              "10.244.0.0/21",
		"scale demo workers 3":                       "10.244.0.0/21",
		"scale demo batch --max 8":                   "10.244.0.0/21",
		"scale demo batch --min 6":                   "--min, 6, is above --max, 5",
		"scale demo batch 2 --max 3":                 "not both",
		"scale demo batch --fixed":                   "usage:",
		"scale demo workers --max 1":                 "both --min and --max",
		"scale demo control-plane --min 1 --max 3":   "never autoscaled",
	} {
		tenant.refuses(cause, strings.Fields("pool "+line+" --no-wait")...)
	}

	tenant.must("pool", "scale", "demo", "batch", "--max", "7")
}

func TestThePoolListSaysWhatTheAutoscalerDidLastAndWhyItRests(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")
	tenant.must("pool", "add", "demo", "batch", "--min", "1", "--max", "4", "--no-wait")
	require.NoError(t, tenant.patch(&clusterv1.Cluster{}, "demo", `{"metadata":{"annotations":{"hostler.dev/autoscaler":"off"}}}`))

	about := corev1.ObjectReference{Kind: "MachineDeployment", Namespace: tenant.namespace, Name: "demo-batch", UID: tenant.deployment("demo-batch").UID}
	now := metav1.Now()

	// They are in one second, and their names are in the other order.
	for i, source := range []string{"hostler-autoscaler", "hostler-autoscaler", "another"} {
		require.NoError(t, tenant.api.Create(t.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: tenant.namespace, Name: fmt.Sprint("event-", 9-i)},
			InvolvedObject: about, Source: corev1.EventSource{Component: source}, LastTimestamp: now, Message: fmt.Sprint("Number ", i),
		}))
	}

	eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `(?s)MIN +MAX.*\nbatch +1 +1 +0 +1 +4 .*\nworkers +0 +0 +0 +- +- .*Autoscaling of batch: TurnedOff\n.*another autoscaler.\n`+
			`  Last event, \w+ ago: Number 1\n  MACHINE .*\n  demo-batch-\S+ +- +WaitingForHost`, tenant.must("pool", "list", "demo"))
	})
	assert.Equal(t, "Number 1", tenant.listedPool("demo", "batch").Autoscaling.LastEvent.Message)
}

func TestTheExampleOfAnAutoscaledPoolAppliesAndStartsAtZero(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	for _, path := range []string{"../../examples/cluster.yaml", poolExample} {
		manifest, err := os.ReadFile(path)
		require.NoError(t, err)

		done := tenant.apply(string(manifest))
		require.Zero(t, done.code, done.stderr)
		assert.Empty(t, done.stderr)
	}

	// No host is enrolled, so the cluster does not start. A pool with bad settings would give another reason.
	eventually(t, func(c *assert.CollectT) {
		pool := tenant.listedPool("example", "gpu")

		assert.Zero(c, pool.Desired)
		assert.EqualValues(c, 8, pool.Autoscaling.Max)
		assert.Equal(c, "ClusterUnreachable", pool.Autoscaling.Reason)
	})
}
