package stale_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// idlePool makes a pool whose nodes are all idle, and a spare host that a replacement could take.
// Left to itself, Cluster API would delete its machines in the order in which they are returned.
func (w scaled) idlePool(size, least int) []string {
	w.t.Helper()

	for i := range size + 1 {
		w.addHost(fmt.Sprint(i), "work", "4")
	}

	w.addPool("batch", int32(size), fmt.Sprint("--max 9 --min ", least))

	return w.restsAt(size)
}

func (w scaled) isNotCordoned(machine string) {
	w.t.Helper()

	node, err := reconcile.Find[corev1.Node](w.t.Context(), api, "", w.placed(machine))
	require.NoError(w.t, err)
	assert.False(w.t, node.Spec.Unschedulable)
}

func TestExactlyTheChosenMachineGoesAndIsNotReplaced(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	world.serve(&link{}, &autoscaler{})

	machines, end := world.idlePool(3, 0), world.recordHistory()
	host := world.placed(machines[2])

	world.passDeadline(machines[2], metav1.ConditionFalse)
	world.restsAt(2)
	world.becomes(host, v1alpha1.HostFree)

	assert.Equal(t, history{counts: []int32{3, 2}, made: machines, deleted: machines[2:]}, end())
	assert.Len(t, list(t, world.world, &clusterv1.MachineSetList{}).Items, 1, "the record on the pool starts no rollout")
	world.needs(machines[0], "UnderUsed")
}

func TestEachMachineIsCountedOnceAndTheMinimumHoldsThoughCachesLagAndRepliesAreLost(t *testing.T) {
	t.Parallel()

	world, lag := newScaled(t), 700*time.Millisecond
	world.create(&v1alpha1.DisruptionBudget{
		ObjectMeta: world.meta(cluster), Spec: v1alpha1.DisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(4))},
	})

	// Each server repeats what the other has done.
	first := &link{lag: map[string]time.Duration{"machinedeployments": lag, "machinesets": lag}, lostReplies: 0.3, lateWrites: 0.1}
	second := &link{lag: map[string]time.Duration{"machines": lag, "machinesets": 3 * lag}, lostReplies: 0.3, lateWrites: 0.1}
	world.serve(first, &autoscaler{})
	world.serve(second, &autoscaler{})

	machines, end := world.idlePool(4, 2), world.recordHistory()
	for _, machine := range machines[1:] {
		world.needs(machine, "UnderUsed")
	}

	// Three are due at once, and there is room for two to go.
	world.changePool(func(pool *clusterv1.MachineDeployment) { pool.Annotations[clusterv1.AutoscalerMinSizeAnnotation] = "4" })

	for _, machine := range machines[1:] {
		world.needs(machine, "AtMinimum")
		world.passDeadline(machine, metav1.ConditionFalse)
	}

	world.changePool(func(pool *clusterv1.MachineDeployment) { pool.Annotations[clusterv1.AutoscalerMinSizeAnnotation] = "2" })

	for _, machine := range world.restsAt(2) {
		world.needs(machine, "AtMinimum")
	}

	happened := end()
	assert.IsDecreasing(t, happened.counts)
	assert.Equal(t, machines, happened.made)
	assert.Len(t, happened.deleted, 2)
	assert.NotContains(t, happened.deleted, machines[0])
	assert.Positive(t, first.faultCount()+second.faultCount())
}

func TestACountThatTheUserLowersForTheMachineThatGoesIsNotLoweredAgain(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	scaler := &autoscaler{onDelete: func(machine string) {
		world.seenDeleting(machine)
		world.changePool(func(pool *clusterv1.MachineDeployment) { pool.Spec.Replicas = new(int32(1)) })
	}}
	world.serve(&link{}, scaler)

	machines, end := world.idlePool(2, 0), world.recordHistory()

	world.passDeadline(machines[1], metav1.ConditionFalse)
	world.restsAt(1)

	assert.Equal(t, history{counts: []int32{2, 1}, made: machines, deleted: machines[1:]}, end())
}

func TestARemovalIsCalledOffWhenTheUserLowersTheCountToTheMinimumFirst(t *testing.T) {
	t.Parallel()

	for _, stage := range []scaling.Stage{scaling.Chosen, scaling.Doomed} {
		t.Run(string(stage), func(t *testing.T) {
			t.Parallel()

			world := newScaled(t)
			world.serve(&link{}, actingAt(stage, func() {
				world.changePool(func(pool *clusterv1.MachineDeployment) { pool.Spec.Replicas = new(int32(1)) })
				assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.NotNil(t, world.workers(t)[0].DeletionTimestamp) }, patience, tick)
			}))

			machines, end := world.idlePool(2, 1), world.recordHistory()

			world.passDeadline(machines[1], metav1.ConditionFalse)
			world.restsAt(1)

			require.Equal(t, history{counts: []int32{2, 1}, made: machines, deleted: machines[:1]}, end())
			world.isNotCordoned(machines[1])
		})
	}
}

func TestAPoolThatIsGivenAFixedSizeKeepsTheMachineThatWasAboutToGo(t *testing.T) {
	t.Parallel()

	world, fixed := newScaled(t), &atomic.Bool{}
	world.serve(&link{}, actingAt(scaling.Doomed, func() { world.changePool(blueprint.StopAutoscaling); fixed.Store(true) }))

	machines, end := world.idlePool(1, 0), world.recordHistory()

	world.passDeadline(machines[0], metav1.ConditionFalse)
	require.Eventually(t, fixed.Load, patience, tick)
	world.restsAt(1)

	require.Equal(t, history{counts: []int32{1}, made: machines, deleted: []string{}}, end())
	world.isNotCordoned(machines[0])
}
