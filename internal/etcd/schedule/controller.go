// Package schedule asks for a cluster's snapshots at its interval, and deletes the old ones.
//
// A snapshot is named by its time slot, so a repeat collides with the first. One that is stored goes only for newer ones that the API server
// shows stored.
package schedule

import (
	"context"
	"errors"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller reconciles the schedule of one Cluster at a time.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "etcd-schedule" }

// Watches implements reconcile.Controller. A pause is polled for.
func (*Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.On(func(_ context.Context, controlPlane *v1alpha1.ControlPlane) reconcile.Requests {
			if controlPlane.Spec.Snapshots == nil || !controlPlane.Initialised() {
				return nil
			}

			return reconcile.Request(controlPlane.Namespace, reconcile.OwningCluster(controlPlane))
		}, reconcile.SpecChanges()),
		reconcile.On(func(_ context.Context, snapshot *v1alpha1.EtcdSnapshot) reconcile.Requests {
			return reconcile.Request(snapshot.Namespace, snapshot.Spec.ClusterName)
		}, reconcile.SpecChanges()),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	cluster, err := reconcile.Confirm[clusterv1.Cluster](ctx, c.Client, c.Live, request.Namespace, request.Name)
	if cluster == nil || reconcile.Deleting(cluster) {
		return reconcile.Finish(0, err)
	}

	if reconcile.Paused(cluster, cluster) {
		return reconcile.Finish(reconcile.MaxBackOff, nil)
	}

	decided, err := c.decide(ctx, c.Client, cluster)
	if err == nil && (decided.make != nil || len(decided.prune) > 0) {
		decided, err = c.decide(ctx, c.Live, cluster)
	}

	if err != nil {
		return reconcile.Finish(0, err)
	}

	if decided.make != nil {
		err = client.IgnoreAlreadyExists(c.Client.Create(ctx, decided.make))
	}

	// Its version too is a condition: it may have been stored, or lost its label, since it was read.
	for _, old := range decided.prune {
		err = errors.Join(err, client.IgnoreNotFound(c.Client.Delete(ctx, old, client.Preconditions{UID: &old.UID, ResourceVersion: &old.ResourceVersion})))
	}

	return reconcile.Finish(decided.after, err)
}

func (c *Controller) decide(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) (decision, error) {
	var snapshots v1alpha1.EtcdSnapshotList

	controlPlane, err := reconcile.ControlPlaneOf(ctx, reader, cluster)
	if controlPlane == nil || !controlPlane.Initialised() || controlPlane.Spec.Snapshots == nil {
		return decision{}, err
	}

	err = reader.List(ctx, &snapshots, reconcile.InCluster(cluster.Namespace, cluster.Name)...)

	return decide(cluster, controlPlane, snapshots.Items, c.Clock.Now()), err
}
