package assignment

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

func (c *Controller) observeUpkeep(ctx context.Context, snapshot *Snapshot) (err error) {
	var unfinished v1alpha1.EtcdSnapshotList

	host := snapshot.Host
	snapshot.Budget, err = reconcile.Find[v1alpha1.DisruptionBudget](ctx, c.Client, host.Namespace, host.Spec.Claim.ClusterName)
	err = errors.Join(err, c.Client.List(ctx, &unfinished, client.InNamespace(host.Namespace),
		client.MatchingFields{reconcile.SnapshotsByState: reconcile.Unfinished}))
	snapshot.EtcdSnapshots = unfinished.Items

	return err
}

// addUpkeep orders what a member that serves is to do for its etcd. Of several snapshots, that is the first by name.
func addUpkeep(order *wire.Member, snapshot Snapshot) {
	claim := snapshot.Host.Spec.Claim

	for i := range snapshot.EtcdSnapshots {
		wanted := &snapshot.EtcdSnapshots[i]

		if attempt := wanted.Awaited(); attempt != nil && attempt.ClaimID == claim.ID && (order.Snapshot == nil || wanted.Name < order.Snapshot.Name) {
			order.Snapshot = &wire.SnapshotOrder{Name: wanted.Name, Id: attempt.ID}
		}
	}

	if snapshot.Budget == nil {
		return
	}

	for _, turn := range snapshot.Budget.Spec.Turns {
		if turn.Work == disruption.Defragmentation && providerid.Equal(turn.ProviderID, claim.ProviderID) {
			order.Defragment = turn.OrderID()
		}
	}
}

func afterSnapshot(_ context.Context, snapshot *v1alpha1.EtcdSnapshot) reconcile.Requests {
	if snapshot.Spec.Attempt == nil {
		return nil
	}

	return reconcile.Request(snapshot.Namespace, snapshot.Spec.Attempt.HostName)
}

func (c *Controller) afterBudget(ctx context.Context, budget *v1alpha1.DisruptionBudget) (requests reconcile.Requests) {
	for _, turn := range budget.Spec.Turns {
		if turn.Work == disruption.Defragmentation {
			requests = append(requests, reconcile.IndexedHosts(ctx, c.Client, budget.Namespace, reconcile.HostsByProviderID,
				providerid.Key(turn.ProviderID))...)
		}
	}

	return requests
}
