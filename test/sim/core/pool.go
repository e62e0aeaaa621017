package core

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/store"
)

// reconcilePool stands for a MachineDeployment, which passes its count on to its one MachineSet. It replaces no Machine.
func (c *Core) reconcilePool(api store.Writer, cluster *clusterv1.Cluster, pool *clusterv1.MachineDeployment) {
	set := store.Get[clusterv1.MachineSet](c.Store, pool.Name)

	adopt(api, c.templateOf(pool), cluster, "Cluster")
	adopt(api, store.Get[v1alpha1.NodeBootstrapTemplate](c.Store, pool.Spec.Template.Spec.Bootstrap.ConfigRef.Name), cluster, "Cluster")

	switch {
	case reconcile.Deleting(pool):
		if set == nil || len(c.machinesIn(set)) == 0 {
			store.Edit(api, pool, func(pool *clusterv1.MachineDeployment) { pool.Finalizers = nil })
		}

		return
	case set == nil:
		store.Create(api, &clusterv1.MachineSet{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: pool.Namespace, Name: pool.Name, Labels: labels.Merge(pool.Labels, labels.Set{clusterv1.MachineDeploymentNameLabel: pool.Name}),
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pool, clusterv1.GroupVersion.WithKind("MachineDeployment"))},
			},
			Spec: clusterv1.MachineSetSpec{ClusterName: cluster.Name, Replicas: pool.Spec.Replicas},
		})
	case *set.Spec.Replicas != *pool.Spec.Replicas:
		store.Edit(api, set, func(set *clusterv1.MachineSet) { set.Spec.Replicas = pool.Spec.Replicas })
	}

	if pool.Status.ObservedGeneration < pool.Generation {
		store.Edit(api, pool, func(pool *clusterv1.MachineDeployment) {
			pool.Status.ObservedGeneration = pool.Generation
			pool.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cluster, clusterv1.GroupVersion.WithKind("Cluster"))}
			controllerutil.AddFinalizer(pool, clusterv1.MachineDeploymentFinalizer)
		})
	}
}

func (c *Core) machinesIn(set *clusterv1.MachineSet) []*clusterv1.Machine {
	return store.All(c.Store, func(machine *clusterv1.Machine) bool { return metav1.IsControlledBy(machine, set) })
}
