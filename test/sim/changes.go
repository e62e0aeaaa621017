package sim

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// changes are what people do, at the worst moment as at any other.
var changes = []Fault{
	{"the control plane is scaled", 5, onCluster(replaceable, func(w *World, cluster *Cluster) {
		cluster.ScaleControlPlane(timeline.Pick[int32](w.Dice, 1, 1, 3, 3, 3, 5))
	})},
	{"the settings change", 3, onCluster(replaceable, func(_ *World, cluster *Cluster) { cluster.ChangeSettings() })},
	{"the workers are scaled", 3, onCluster(anyCluster, func(w *World, cluster *Cluster) { cluster.ScaleWorkers(w.Int32N(4)) })},
	{"a Machine is deleted by hand", 4, onMachine(func(w *World, machine *clusterv1.Machine) { w.Delete(machine) })},
	{"a HostMachine or an EC2Machine is deleted by hand", 2, onMachine(func(w *World, machine *clusterv1.Machine) {
		if infrastructure := store.Get[v1alpha1.HostMachine](w.Store, machine.Name); infrastructure != nil && len(infrastructure.Finalizers) > 0 {
			w.Delete(infrastructure)
		}

		if infrastructure := store.Get[v1alpha1.EC2Machine](w.Store, machine.Name); infrastructure != nil && len(infrastructure.Finalizers) > 0 {
			w.Delete(infrastructure)
		}
	})},
	{"a Host is removed by force", 2, onHost((*World).mayLose, (*World).RemoveHost)},
	{"a host is enrolled", 1, func(w *World) bool { return w.Enrol(w.someZone()) != nil }},
	{"a cluster is paused", 1, onCluster(anyCluster, func(w *World, cluster *Cluster) {
		cluster.SetPaused(true)
		w.storm.After(w.Upto(4*time.Minute), func() { cluster.SetPaused(false) })
	})},
	{"a cluster is deleted", 1, onCluster(anyCluster, func(_ *World, cluster *Cluster) { cluster.Delete() })},
	{"another cluster is created", 1, func(w *World) bool { return len(w.clusters) < 2 && w.CreateCluster(w.smallPlan()) != nil }},
	{"somebody labels objects", 1, func(w *World) bool {
		for _, object := range w.Store.Everything() {
			if object.GetOwnerReferences() != nil && object.GetLabels()[v1alpha1.PurposeLabel] != v1alpha1.PurposeAssignment && w.Chance(0.3) {
				store.Edit(w.operator, object, mark)
			}
		}

		return true
	}},
}

func mark(object client.Object) {
	note := labels.Set{invariant.ForeignKey: object.GetResourceVersion()}

	object.SetLabels(labels.Merge(object.GetLabels(), note))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), note))
}

func anyCluster(*Cluster) bool { return true }

// replaceable is false for a cluster whose one member can never be replaced.
func replaceable(cluster *Cluster) bool { return cluster.Endpoint != Direct }

func onCluster(allowed func(*Cluster) bool, strike func(*World, *Cluster)) func(*World) bool {
	return func(w *World) bool {
		cluster := timeline.Pick(w.Dice, slices.DeleteFunc(slices.Clone(w.clusters), func(c *Cluster) bool { return c.Deleted || !allowed(c) })...)
		if cluster != nil {
			strike(w, cluster)
		}

		return cluster != nil
	}
}

// onMachine sometimes strikes two at once, which then compete for the budget.
func onMachine(strike func(*World, *clusterv1.Machine)) func(*World) bool {
	return onCluster(anyCluster, func(w *World, cluster *Cluster) {
		for range timeline.Pick(w.Dice, 1, 1, 2) {
			machines := cluster.Machines(false)
			if replaceable(cluster) {
				machines = append(machines, cluster.Machines(true)...)
			}

			if machine := timeline.Pick(w.Dice, slices.DeleteFunc(machines, deleting)...); machine != nil {
				strike(w, machine)
			}
		}
	})
}

func deleting(machine *clusterv1.Machine) bool { return reconcile.Deleting(machine) }
