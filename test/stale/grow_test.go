package stale_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

func TestThePoolGrowsOnceAndClaimsTheHostThatThePodFitsThoughCachesLag(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	world.serve(&link{lag: map[string]time.Duration{"machinedeployments": time.Second}, lostReplies: 0.2}, &autoscaler{})

	hosts := map[string]string{}
	for i, cpus := range []string{"2", "64", "3", "4", "8", "32", "16", "1"} {
		hosts[cpus] = world.addHost(fmt.Sprint(i), "work", cpus)
	}

	world.addPool("batch", 0, "--min 0 --max 3")

	end := world.recordHistory()
	world.addWaitingPod("waiting", "6")

	machine := world.restsAt(1)[0]
	assert.Equal(t, hosts["8"], world.placed(machine))

	world.until(func(t *assert.CollectT) {
		assert.NotContains(t, world.pool(t).Annotations, v1alpha1.ScalingRecordAnnotation)
	})
	assert.Equal(t, []int32{0, 1}, end().counts)
}

func TestAnInvalidPoolIsSkippedWithTheReasonWhileAnotherGrows(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	world.serve(&link{}, &autoscaler{})
	world.addHost("only", "work", "4")

	causes := map[string]string{"7": "its minimum, 7, is above its maximum, 3", "few": `is "few", and must be a whole number`}
	for least := range causes {
		objects, pool := world.poolObjects(least, 0, "--min 0 --max 3 --priority 10")
		pool.Annotations[clusterv1.AutoscalerMinSizeAnnotation] = least
		world.create(objects...)
	}

	world.addPool("batch", 0, "--min 0 --max 3")
	world.addWaitingPod("waiting", "1")
	world.restsAt(1)
	world.says(scaledPool, v1alpha1.AutoscalingCondition)

	for least, cause := range causes {
		assert.Contains(t, world.says(cluster+"-"+least, "InvalidSettings"), cause)
		assert.Zero(t, *get[clusterv1.MachineDeployment](t, world.world, cluster+"-"+least).Spec.Replicas)
	}
}

func TestEveryPodThatAPoolGrowsForIsTold(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	world.addHost("only", "work", "4")
	world.addPool("batch", 0, "--min 0 --max 3")

	// They are more than one pass tells.
	wanted := []string{scaledPool + " ScaledUp"}

	for i := range 30 {
		world.addWaitingPod(fmt.Sprint("pod-", i), "10m")
		wanted = append(wanted, fmt.Sprint("pod-", i, " TriggeredScaleUp"))
	}

	world.serve(&link{}, &autoscaler{})

	world.until(func(t *assert.CollectT) {
		var told []string
		for _, event := range list(t, world.world, &corev1.EventList{}).Items {
			told = append(told, event.InvolvedObject.Name+" "+event.Reason)
		}

		assert.Subset(t, told, wanted)
	})
}

func TestATemplatePublishesWhatEachOfItsHostsHas(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	world.serve(&link{}, &autoscaler{})
	world.addPool("batch", 0, "--min 0 --max 3")

	for _, cpus := range []string{"16", "8"} {
		world.addHost(cpus, "work", cpus)

		world.until(func(t *assert.CollectT) {
			status := get[v1alpha1.HostMachineTemplate](t, world.world, scaledPool).Status

			assert.Equal(t, []string{cpus, "8Gi"}, []string{status.Capacity.Cpu().String(), status.Capacity.Memory().String()})
			assert.Equal(t, v1alpha1.NodeInfo{Architecture: "amd64", OperatingSystem: "linux"}, status.NodeInfo)
		})
	}
}

func TestAHundredPoolsCostNoCallsWhenSettledAndFourForAWaitingPod(t *testing.T) {
	t.Parallel()

	world, scaler := newScaled(t), &autoscaler{byHand: true}
	world.serve(&link{}, scaler)
	scaler.PromptThrough(func(ctrlreconcile.Request, time.Duration) {})
	world.addHost("only", "work", "4")
	world.addPool("batch", 0, "--min 0 --max 3 --priority 1")

	templates := world.pool(t).Spec.Template.Spec

	for i := range 99 {
		_, pool := world.poolObjects(fmt.Sprint(i), 0, "--min 0 --max 3")
		pool.Spec.Template.Spec = templates
		world.create(pool)
	}

	pass := func(t require.TestingT) []string {
		_, err := scaler.Reconcile(world.t.Context(), reconcile.Request(world.namespace, cluster)[0])
		require.NoError(t, err)

		return scaler.takeCalls()
	}

	world.until(func(t *assert.CollectT) {
		require.Empty(t, pass(t))

		for _, pool := range list(t, world.world, &clusterv1.MachineDeploymentList{}).Items {
			require.True(t, meta.IsStatusConditionTrue(pool.Status.Conditions, v1alpha1.AutoscalingCondition), pool.Name)
			require.Contains(t, pool.Annotations, clusterv1.RevisionAnnotation)
		}
	})

	for range 10 {
		require.Empty(t, pass(t))
	}

	world.addWaitingPod("waiting", "1")

	var calls []string

	world.until(func(t *assert.CollectT) {
		calls = pass(t)
		require.EqualValues(t, 1, *world.pool(t).Spec.Replicas)
	})

	assert.Equal(t, []string{"GET machinedeployments", "PATCH " + scaledPool, "POST events", "POST events"}, calls)
}
