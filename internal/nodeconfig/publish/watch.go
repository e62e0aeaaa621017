package publish

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

// bearing is what a pass depends on in a NodeConfigPool. The rest changes with every node of a rollout.
type bearing struct {
	uid, latest, pinned, stable string
	owned, paused               bool
}

func bearingOf(settings *v1alpha1.NodeConfigPool) bearing {
	return bearing{
		uid: string(settings.UID), latest: settings.Status.LatestRevision, pinned: settings.Spec.PinnedRevision, stable: settings.Spec.Rollout.Stable,
		owned: len(settings.OwnerReferences) > 0, paused: reconcile.Paused(nil, settings),
	}
}

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.NodeConfigPool{}, reconcile.ChangesOf(bearingOf)),
		reconcile.Itself(&clusterv1.MachineDeployment{}, reconcile.SpecChanges()),
		reconcile.On(func(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
			return c.poolsOf(ctx, cluster.Namespace, cluster.Name)
		}, reconcile.ClusterChanges()),
		reconcile.On(func(ctx context.Context, config *v1alpha1.NodeConfig) reconcile.Requests {
			return c.poolsOf(ctx, config.Namespace, config.Spec.ClusterName)
		}),
		reconcile.On(func(_ context.Context, stored *v1alpha1.NodeConfigRevision) reconcile.Requests {
			return reconcile.Request(stored.Namespace, stored.Spec.PoolName)
		}),
		reconcile.On(func(ctx context.Context, site *v1alpha1.HostCluster) reconcile.Requests {
			return c.poolsOf(ctx, site.Namespace, reconcile.OwningCluster(site))
		}, reconcile.ChangesOf(func(site *v1alpha1.HostCluster) string { return reconcile.OwningCluster(site) })),
		reconcile.On(c.afterOwnSecret),
		reconcile.OnUsersSecrets(c.afterUsersSecret),
	}
}

func (c *Controller) poolsOf(ctx context.Context, namespace, clusterName string) (requests reconcile.Requests) {
	var pools []revision.Pool

	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Client, namespace, clusterName)
	if cluster != nil {
		pools, err = revision.Pools(ctx, c.Client, cluster)
	}

	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the pools that an event concerns")
	}

	for _, pool := range pools {
		requests = append(requests, reconcile.Request(namespace, pool.Name)...)
	}

	return requests
}

func (c *Controller) afterOwnSecret(ctx context.Context, secret *corev1.Secret) reconcile.Requests {
	if secret.Labels[v1alpha1.PurposeLabel] != v1alpha1.PurposeRevision {
		return nil
	}

	return c.poolsOf(ctx, secret.Namespace, reconcile.ClusterName(secret))
}

func (c *Controller) afterUsersSecret(ctx context.Context, secret client.Object) (requests reconcile.Requests) {
	var configs v1alpha1.NodeConfigList

	if err := c.Client.List(ctx, &configs, client.InNamespace(secret.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the NodeConfigs that a Secret concerns")
	}

	refers := func(file v1alpha1.File) bool {
		return file.ContentFrom.SecretKeyRef.Name == secret.GetName()
	}

	for i := range configs.Items {
		if config := &configs.Items[i]; slices.ContainsFunc(revision.SecretFiles(config.Spec.NodeSettings), refers) {
			requests = append(requests, c.poolsOf(ctx, config.Namespace, config.Spec.ClusterName)...)
		}
	}

	return requests
}
