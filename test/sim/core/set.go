package core

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/store"
)

// reconcileSet stands for a MachineSet. It takes all but the count from its MachineDeployment.
func (c *Core) reconcileSet(api store.Writer, set *clusterv1.MachineSet) {
	pool, machines := store.Get[clusterv1.MachineDeployment](c.Store, set.Name), c.machinesIn(set)
	if pool == nil {
		return
	}

	infrastructure := c.templateOf(pool)
	bootstrap := store.Get[v1alpha1.NodeBootstrapTemplate](c.Store, pool.Spec.Template.Spec.Bootstrap.ConfigRef.Name)

	// Machines that are being deleted still count, so a replacement is made only once they are gone.
	switch missing := int(*set.Spec.Replicas) - len(machines); {
	case reconcile.Deleting(pool):
		c.deleteSome(api, machines, len(machines))
	case missing < 0:
		c.deleteSome(api, machines, -missing)
	case infrastructure != nil && bootstrap != nil:
		for range missing {
			c.addWorker(api, pool, set, infrastructure, bootstrap.Spec.Template.Spec)
		}

		remediate(store.Writer{Store: c.Store, Actor: RemedyActor}, pool, machines)
		c.moveInPlace(api, pool, machines)
	}

	if set.Status.ObservedGeneration < set.Generation {
		store.Edit(api, set, func(set *clusterv1.MachineSet) {
			set.Status.ObservedGeneration = set.Generation
			reconcile.SetCondition(&set.Status.Conditions, clusterv1.MachineSetScalingDownCondition, reconcile.Wait{Reason: "Observed"}, set.Generation)
		})
	}
}

func (c *Core) addWorker(
	api store.Writer, pool *clusterv1.MachineDeployment, set *clusterv1.MachineSet, template client.Object, node v1alpha1.NodeBootstrapSpec,
) {
	named := metav1.ObjectMeta{
		Namespace: pool.Namespace, Name: fmt.Sprintf("%s-%d", pool.Name, c.Store.Revision()), Annotations: pool.Spec.Template.Annotations,
		Labels:          labels.Merge(pool.Spec.Template.Labels, labels.Set{clusterv1.MachineDeploymentNameLabel: pool.Name}),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, clusterv1.GroupVersion.WithKind("MachineSet"))},
	}

	store.Create(api, &v1alpha1.NodeBootstrap{ObjectMeta: named, Spec: node})

	machine := &clusterv1.Machine{ObjectMeta: named, Spec: pool.Spec.Template.Spec}
	machine.Finalizers = []string{clusterv1.MachineFinalizer}
	machine.Spec.InfrastructureRef = stamp(api, template, named)
	machine.Spec.Bootstrap.ConfigRef = reconcile.Reference(v1alpha1.NodeBootstrapKind, named.Name)
	store.Create(api, machine)
}

// deleteSome takes first those that are going anyway, then those that have no Node or are not healthy, and then any.
func (c *Core) deleteSome(api store.Writer, machines []*clusterv1.Machine, count int) {
	worth := func(machine *clusterv1.Machine) int {
		switch conditions := machine.Status.Conditions; {
		case reconcile.Deleting(machine):
			return 0
		case !meta.IsStatusConditionTrue(conditions, clusterv1.MachineNodeReadyCondition),
			meta.IsStatusConditionFalse(conditions, clusterv1.MachineHealthCheckSucceededCondition):
			return 1
		default:
			return 2
		}
	}

	c.Loop.Shuffle(len(machines), func(a, b int) { machines[a], machines[b] = machines[b], machines[a] })
	slices.SortStableFunc(machines, func(a, b *clusterv1.Machine) int { return cmp.Compare(worth(a), worth(b)) })

	for _, machine := range machines[:count] {
		api.Delete(machine)
	}
}

func remediate(api store.Writer, pool *clusterv1.MachineDeployment, machines []*clusterv1.Machine) {
	const remediated = clusterv1.MachineOwnerRemediatedCondition

	allowed := len(machines)
	if limit := pool.Spec.Remediation.MaxInFlight; limit != nil {
		allowed, _ = intstr.GetScaledValueFromIntOrPercent(limit, int(*pool.Spec.Replicas), true)
	}

	for _, machine := range machines {
		reason := reconcile.WaitOf(machine.Status.Conditions, remediated).Reason
		if reconcile.Deleting(machine) && reason == clusterv1.MachineSetMachineRemediationMachineDeletingReason {
			allowed--
		}
	}

	for _, machine := range slices.Backward(machines) {
		switch draft := (&draft{Machine: machine}); {
		case reconcile.Deleting(machine) || !draft.is(remediated, metav1.ConditionFalse):
		case draft.is(clusterv1.MachineHealthCheckSucceededCondition, metav1.ConditionTrue):
			meta.RemoveStatusCondition(&draft.edit().Status.Conditions, remediated)
			draft.store(api)
		case allowed > 0:
			allowed--

			draft.set(remediated, metav1.ConditionFalse, clusterv1.MachineSetMachineRemediationMachineDeletingReason)
			draft.store(api)
			api.Delete(machine)
		}
	}
}
