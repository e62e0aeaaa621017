package autoscale

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/reconcile"
)

// readSets finds the MachineSets of each pool.
func (p *pass) readSets(ctx context.Context, reader client.Reader) error {
	var machineSets clusterv1.MachineSetList

	err := reader.List(ctx, &machineSets, append(reconcile.InCluster(p.cluster.Namespace, p.cluster.Name), client.UnsafeDisableDeepCopy)...)
	if err != nil {
		return err
	}

	p.sets = map[string][]*clusterv1.MachineSet{}

	for i := range machineSets.Items {
		name := machineSets.Items[i].Labels[clusterv1.MachineDeploymentNameLabel]
		p.sets[name] = append(p.sets[name], &machineSets.Items[i])
	}

	return nil
}

// rolling reports whether a lower count might be taken from another MachineSet than that of the machine which goes.
func rolling(pool *clusterv1.MachineDeployment, machineSets []*clusterv1.MachineSet) bool {
	inUse := slices.DeleteFunc(slices.Clone(machineSets), func(set *clusterv1.MachineSet) bool { return ptr.Deref(set.Spec.Replicas, 0) == 0 })

	return len(inUse) > 1 || meta.IsStatusConditionTrue(pool.Status.Conditions, clusterv1.MachineDeploymentRollingOutCondition)
}

// digested reports whether Cluster API has passed the pool's spec on to its MachineSets, and they have read it.
func digested(pool *clusterv1.MachineDeployment, machineSets []*clusterv1.MachineSet) bool {
	var replicas int32
	for _, set := range machineSets {
		replicas += ptr.Deref(set.Spec.Replicas, 0)
	}

	return seenSpec(pool) && !slices.ContainsFunc(machineSets, behind) &&
		(rolling(pool, machineSets) || replicas == ptr.Deref(pool.Spec.Replicas, 0))
}

// seenSpec goes by a condition too. The observed generation stands still for as long as Cluster API fails, as it does for a missing template.
func seenSpec(pool *clusterv1.MachineDeployment) bool {
	rollingOut := meta.FindStatusCondition(pool.Status.Conditions, clusterv1.MachineDeploymentRollingOutCondition)

	return pool.Status.ObservedGeneration >= pool.Generation || rollingOut != nil && rollingOut.ObservedGeneration >= pool.Generation
}

// behind reports whether a MachineSet's controller may still go by an older count, and so replace a machine that is let go.
func behind(set *clusterv1.MachineSet) bool {
	scalingDown := meta.FindStatusCondition(set.Status.Conditions, clusterv1.MachineSetScalingDownCondition)

	return scalingDown != nil && scalingDown.ObservedGeneration < set.Generation
}

// seenDeleting reports whether Cluster API knows of a deletion. From then on a MachineSet that has to shrink takes this machine first.
func seenDeleting(machine *clusterv1.Machine) bool {
	return meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineDeletingCondition)
}
