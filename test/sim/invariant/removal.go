package invariant

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/sim/core"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Autoscaler is the actor of all that the autoscaler does.
const Autoscaler = "autoscale"

// rescaled returns both sides of a write by which the autoscaler changes a pool. After is nil for any other write.
func rescaled(change store.Change) (before, after *clusterv1.MachineDeployment) {
	if change.Actor != Autoscaler {
		return nil, nil
	}

	return sides[clusterv1.MachineDeployment](change)
}

// deleted returns the Machine that a write has asked to go, or nil.
func deleted(change store.Change) *clusterv1.Machine {
	if before, machine := sides[clusterv1.Machine](change); machine != nil && reconcile.Deleting(machine) && !reconcile.Deleting(before) {
		return machine
	}

	return nil
}

func recordOf(pool *clusterv1.MachineDeployment) scaling.Record {
	record, _ := scaling.RecordOf(pool) // Nothing damages it.

	return record
}

// reaching returns the removals that a write takes to a stage.
func reaching(stage scaling.Stage, before, after *clusterv1.MachineDeployment) []scaling.Removal {
	old := recordOf(before).Removals

	return slices.DeleteFunc(recordOf(after).Removals, func(removal scaling.Removal) bool {
		return removal.Stage != stage || slices.Contains(old, removal)
	})
}

// onlyChosenGoes lets a MachineSet pick one machine for each by which a person has lowered its count, and none for the autoscaler.
func onlyChosenGoes(truth Truth) Invariant {
	allowed := map[string]int32{}

	return Invariant{Name: "only the chosen machine goes", OnWrite: func(change store.Change) error {
		if before, pool := sides[clusterv1.MachineDeployment](change); pool != nil && before.Name != "" && change.Actor == Operator {
			allowed[pool.Name] += max(0, *before.Spec.Replicas-*pool.Spec.Replicas)
		}

		machine := deleted(change)
		if machine == nil || change.Actor != core.SetActor || reconcile.Deleting(store.Get[clusterv1.MachineDeployment](truth.Store, PoolOf(machine))) {
			return nil
		}

		if allowed[PoolOf(machine)]--; allowed[PoolOf(machine)] < 0 {
			return fmt.Errorf("its MachineSet deletes %s, which nobody has chosen", machine.Name)
		}

		return nil
	}}
}

// oneDecrementEach also requires a machine to stay until it has been taken off the count, since it would otherwise be replaced.
func oneDecrementEach(truth Truth) Invariant {
	// counted has the Machines that the autoscaler has deleted, and says whether they have been counted.
	counted := map[string]bool{}

	return Invariant{Name: "a removed machine is counted once, before it is gone", OnWrite: func(change store.Change) error {
		if machine := deleted(change); machine != nil && (change.Actor == Autoscaler || metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.RemovalHook)) {
			counted[machine.Name] = false
		}

		if machine, _ := change.Before.(*clusterv1.Machine); machine != nil && change.After == nil {
			done, removed := counted[machine.Name]
			if removed && !done && !reconcile.Deleting(store.Get[clusterv1.Cluster](truth.Store, machine.Spec.ClusterName)) {
				return fmt.Errorf("%s is gone, and its pool still counts it", machine.Name)
			}
		}

		before, pool := rescaled(change)
		if pool == nil {
			return nil
		}

		lowered := *before.Spec.Replicas - *pool.Spec.Replicas

		for _, removal := range reaching(scaling.Counted, before, pool) {
			if done, removed := counted[removal.MachineName]; removed && !done {
				counted[removal.MachineName] = true
				lowered--
			}
		}

		if lowered > 0 {
			return fmt.Errorf("%s is lowered to %d, and by %d more than it has machines to count", pool.Name, *pool.Spec.Replicas, lowered)
		}

		return nil
	}}
}

// onlySafeNodesGo lets a machine go with any pod if its Node turned up while it was being given up.
func onlySafeNodesGo(truth Truth) Invariant {
	doomedAt := map[string]time.Duration{}

	return Invariant{Name: "only a node that is safe to remove is removed", OnWrite: func(change store.Change) error {
		if before, pool := rescaled(change); pool != nil {
			for _, removal := range reaching(scaling.Doomed, before, pool) {
				doomedAt[removal.MachineName] = change.At

				if running := truth.running(pool.Spec.ClusterName); removal.ProviderID != "" && change.At-running.AnsweredAt > decisionAge {
					return fmt.Errorf("%s is to go, and its cluster has not answered for %s", removal.MachineName, change.At-running.AnsweredAt)
				}
			}
		}

		machine := deleted(change)
		if machine == nil || change.Actor != Autoscaler {
			return nil
		}

		running := truth.running(machine.Spec.ClusterName)
		decidedAt := doomedAt[machine.Name] - decisionAge

		for _, pod := range running.Pods {
			if node := pod.Node; node == nil || node.ProviderID != machine.Spec.ProviderID ||
				metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.UnregisteredAnnotation) && node.Created.After(timeline.Epoch.Add(decidedAt)) {
				continue
			}

			if guardedAt := pod.Workload.GuardedAt; pod.Workload.Nature != fleet.Replicated || guardedAt != 0 && guardedAt < decidedAt-longestFreeze {
				return fmt.Errorf("%s is deleted, and has the pod %s", machine.Name, pod.Name)
			}
		}

		return nil
	}}
}

// longestFreeze is how far behind a view of a cluster that answers may be.
const longestFreeze = 4 * time.Minute

// running returns what the committed init of a cluster started, or nil.
func (t Truth) running(name string) *fleet.Cluster {
	for _, cluster := range t.Fleet.Clusters {
		if cluster.Name == name && cluster.Committed {
			return cluster
		}
	}

	return nil
}
