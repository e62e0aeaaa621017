package claim

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// spreadMember has a control plane machine choose again, knowing for certain where the others are. They
// all choose at the same moment, and from the cache each would take the same failure domain for empty.
// The lock only makes for a good choice: no claim is any less safe without it.
func (c *Controller) spreadMember(ctx context.Context, snapshot *Snapshot) error {
	cluster := client.ObjectKeyFromObject(snapshot.Cluster)
	if _, busy := c.choosing.LoadOrStore(cluster, true); busy {
		return reconcile.ErrStale
	}
	defer c.choosing.Delete(cluster)

	if err := c.observeMembers(ctx, snapshot); err != nil {
		return err
	}

	if decision := choose(snapshot); decision.Action == Intend {
		return c.intend(ctx, snapshot, decision.Host)
	}

	return nil
}

// observeMembers counts the hosts of the members that are to stay.
func (c *Controller) observeMembers(ctx context.Context, snapshot *Snapshot) error {
	var members v1alpha1.HostMachineList

	options := append(reconcile.InCluster(snapshot.Cluster.Namespace, snapshot.Cluster.Name), client.HasLabels{clusterv1.MachineControlPlaneLabel})
	if err := c.Live.List(ctx, &members, options...); err != nil {
		return err
	}

	market := &snapshot.Market
	market.Spread, market.Spoken = map[string]int{}, sets.New[string]().Union(market.Spoken)

	for i := range members.Items {
		member := &members.Items[i]
		if member.Spec.Claim == nil || member.Name == snapshot.HostMachine.Name {
			continue
		}

		machine, err := reconcile.MachineOf(ctx, c.Client, member, v1alpha1.HostMachineKind)
		if err != nil {
			return err
		}

		host, err := reconcile.Find[v1alpha1.Host](ctx, c.Client, member.Namespace, member.Spec.Claim.HostName)
		if err != nil {
			return err
		}

		market.Spoken.Insert(member.Spec.Claim.HostID)

		if going := machine != nil && (reconcile.Deleting(machine) || reconcile.Condemned(machine)); host != nil && !going {
			market.Spread[host.Labels[snapshot.Setting.FailureDomainLabel]] += weight(machine, snapshot.Machine, len(members.Items))
		}
	}

	return nil
}

// weight has members that were made from other settings only break ties. A rollout takes them away, and
// would otherwise put two of their successors in one failure domain.
func weight(member, chooser *clusterv1.Machine, members int) int {
	const hash = v1alpha1.SettingsHashAnnotation

	if member != nil && member.Annotations[hash] != chooser.Annotations[hash] {
		return 1
	}

	return members
}
