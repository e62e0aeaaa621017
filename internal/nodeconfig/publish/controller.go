// Package publish gives each pool a NodeConfigPool, and merges the pool's fragments into its latest revision.
//
// A revision is two immutable objects of one name: a NodeConfigRevision for people, and a Secret with what hosts are
// sent. Both exist before a pool names them. Fragments are read past the cache, so no pool steps back to a merge that is outdated.
package publish

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

const (
	// historyLength is how many revisions are kept to be pinned, beside those in use.
	historyLength = 10
	// statusTries lets a new revision through while a rollout writes to the pool all the time.
	statusTries = 5
)

// Controller reconciles one pool at a time, by the name of its NodeConfigPool.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "nodeconfig-publish" }

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	pool, err := revision.FindPool(ctx, c.Client, request.Namespace, request.Name)
	if pool == nil || reconcile.Deleting(ownerOf(pool)) || reconcile.Deleting(pool.Cluster) || reconcile.Paused(pool.Cluster, pool.Cluster) {
		return reconcile.Finish(0, err)
	}

	settings, err := c.ensureSettings(ctx, pool)
	if settings == nil || err != nil {
		return reconcile.Finish(0, err)
	}

	latest, wait, err := c.publish(ctx, pool)
	if err == nil {
		err = c.announce(ctx, settings, latest, wait)
	}

	if err == nil {
		err = c.prune(ctx, pool, settings)
	}

	return reconcile.Finish(0, err)
}

// ownerOf returns what the pool's objects go with. Revisions outlive a NodeConfigPool that somebody deletes, since hosts still run them.
func ownerOf(pool *revision.Pool) client.Object {
	if pool.Deployment != nil {
		return pool.Deployment
	}

	return pool.Cluster
}

// adopt marks an object as one of the pool's.
func (c *Controller) adopt(pool *revision.Pool, object client.Object) error {
	label(pool, object)

	return controllerutil.SetOwnerReference(ownerOf(pool), object, c.Client.Scheme())
}

func label(pool *revision.Pool, object client.Object) {
	labels := object.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}

	labels[clusterv1.ClusterNameLabel], labels[v1alpha1.PoolLabel] = pool.Cluster.Name, pool.Short

	if _, secret := object.(*corev1.Secret); secret {
		labels[v1alpha1.PurposeLabel] = v1alpha1.PurposeRevision
	}

	object.SetLabels(labels)
}

// create makes an object of the pool's. The cache may still show a pool that is gone, whose objects would be collected and made without end.
func (c *Controller) create(ctx context.Context, pool *revision.Pool, object client.Object) error {
	live, err := revision.FindPool(ctx, c.Live, pool.Cluster.Namespace, pool.Name)
	if err != nil {
		return err
	}

	if live == nil || ownerOf(live).GetUID() != ownerOf(pool).GetUID() || reconcile.Deleting(ownerOf(live)) {
		return reconcile.ErrStale
	}

	if err := c.adopt(pool, object); err != nil {
		return err
	}

	return c.Client.Create(ctx, object)
}

// ensureSettings returns the pool's NodeConfigPool, or nil while that is going or paused.
func (c *Controller) ensureSettings(ctx context.Context, pool *revision.Pool) (*v1alpha1.NodeConfigPool, error) {
	settings, err := reconcile.Find[v1alpha1.NodeConfigPool](ctx, c.Live, pool.Cluster.Namespace, pool.Name)

	switch {
	case err != nil:
		return nil, err
	case settings == nil:
		settings = &v1alpha1.NodeConfigPool{ObjectMeta: metav1.ObjectMeta{Namespace: pool.Cluster.Namespace, Name: pool.Name}}

		return settings, c.create(ctx, pool, settings)
	case reconcile.Deleting(settings) || reconcile.Paused(nil, settings):
		return nil, nil
	}

	var adoptErr error

	err = reconcile.Patch(ctx, c.Client, settings, func(settings *v1alpha1.NodeConfigPool) { adoptErr = c.adopt(pool, settings) })

	return settings, errors.Join(adoptErr, err)
}

// announce stores the latest revision, if there is one, and why there is none if not.
func (c *Controller) announce(ctx context.Context, settings *v1alpha1.NodeConfigPool, latest string, wait reconcile.Wait) (err error) {
	for range statusTries {
		err = reconcile.PatchStatus(ctx, c.Client, settings, func(settings *v1alpha1.NodeConfigPool) {
			status := &settings.Status
			reconcile.SetCondition(&status.Conditions, v1alpha1.MergedCondition, wait, 0)

			if latest != "" {
				history := append(slices.DeleteFunc(status.History, func(name string) bool { return name == latest }), latest)
				status.LatestRevision, status.History = latest, history[max(0, len(history)-historyLength):]
			}
		})
		if !reconcile.IsStale(err) {
			return err
		}

		fresh, readErr := reconcile.Find[v1alpha1.NodeConfigPool](ctx, c.Live, settings.Namespace, settings.Name)
		if fresh == nil {
			return errors.Join(err, readErr)
		}

		*settings = *fresh
	}

	return err
}
