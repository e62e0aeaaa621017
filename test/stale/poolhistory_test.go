package stale_test

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// history is all that happened to the pool. It comes from watches, so nothing can slip between two looks.
type history struct {
	// counts are the values that its replicas had, in order.
	counts []int32
	// made and deleted name machines, in the order of their names.
	made, deleted []string
}

// follow keeps every version of a kind's objects, until end is called with the name of one that exists.
func follow[T any, P reconcile.Object[T]](w scaled, kind client.ObjectList) (end func(name string) []P) {
	const mark = "example.com/end-of-history"

	watch, err := api.Watch(w.t.Context(), kind, client.InNamespace(w.namespace))
	require.NoError(w.t, err)
	w.t.Cleanup(watch.Stop)

	ended := make(chan []P, 1)

	go func() {
		defer close(ended)

		var versions []P

		for event := range watch.ResultChan() {
			object, ok := event.Object.(P)
			if !ok {
				return
			}

			if versions = append(versions, object); object.GetAnnotations()[mark] != "" {
				ended <- versions

				return
			}
		}
	}()

	return func(name string) []P {
		patch := client.RawPatch("application/merge-patch+json", fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"now"}}}`, mark))
		require.NoError(w.t, api.Patch(w.t.Context(), get[T, P](w.t, w.world, name), patch))

		versions, complete := <-ended
		require.True(w.t, complete, "the watch ended early")

		return versions
	}
}

// recordHistory begins with what exists now.
func (w scaled) recordHistory() (end func() history) {
	pools, machines := follow[clusterv1.MachineDeployment](w, &clusterv1.MachineDeploymentList{}), follow[clusterv1.Machine](w, &clusterv1.MachineList{})

	return func() history {
		var counts []int32
		for _, pool := range pools(scaledPool) {
			counts = append(counts, *pool.Spec.Replicas)
		}

		made, deleted := sets.New[string](), sets.New[string]()

		for _, machine := range machines(member) {
			if made.Insert(machine.Name); reconcile.Deleting(machine) {
				deleted.Insert(machine.Name)
			}
		}

		return history{counts: slices.Compact(counts), made: sets.List(made.Delete(member)), deleted: sets.List(deleted)}
	}
}

// restsAt waits until the pool has so many machines, all Ready and up to date, and no removal has left anything behind. It returns their names.
func (w scaled) restsAt(size int) (names []string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		pool, machines := w.pool(t), w.workers(t)
		record, err := scaling.RecordOf(pool)

		require.NoError(t, err)
		require.Empty(t, record.Removals)
		require.EqualValues(t, size, *pool.Spec.Replicas)
		require.Equal(t, pool.Generation, pool.Status.ObservedGeneration)
		require.True(t, meta.IsStatusConditionFalse(pool.Status.Conditions, clusterv1.MachineDeploymentRollingOutCondition))
		require.Equal(t, size, len(machines))

		names = nil

		for _, machine := range machines {
			require.Nil(t, machine.DeletionTimestamp, machine.Name)
			require.NotContains(t, machine.Annotations, v1alpha1.RemovalHook)
			require.Equal(t, pool.Spec.Template.Spec.InfrastructureRef.Name,
				get[v1alpha1.HostMachine](t, w.world, machine.Name).Annotations[clusterv1.TemplateClonedFromNameAnnotation])
			require.True(t, meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineAvailableCondition), "%+v", machine.Status.Conditions)

			names = append(names, machine.Name)
		}

		if ledger := find[v1alpha1.DisruptionBudget](t, w.world, cluster); ledger != nil {
			require.Empty(t, ledger.Spec.Turns)
		}
	})

	return names
}

// goes waits until a machine is gone.
func (w scaled) goes(name string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		if machine := find[clusterv1.Machine](t, w.world, name); machine != nil {
			assert.Fail(t, "it is still there", "%v\n%+v\n%v", machine.Annotations, machine.Status.Conditions, w.pool(t).Annotations)
		}
	})
}

// seenDeleting waits until Cluster API knows of a machine's deletion.
func (w scaled) seenDeleting(name string) {
	assert.EventuallyWithT(w.t, func(t *assert.CollectT) {
		assert.True(t, meta.IsStatusConditionTrue(get[clusterv1.Machine](t, w.world, name).Status.Conditions, clusterv1.MachineDeletingCondition))
	}, patience, tick)
}

// needs waits until a machine's condition Needed has a reason.
func (w scaled) needs(name, reason string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		needed := meta.FindStatusCondition(get[clusterv1.Machine](t, w.world, name).Status.Conditions, v1alpha1.NeededCondition)
		require.NotNil(t, needed)
		assert.Equal(t, reason, needed.Reason, needed.Message)
	})
}
