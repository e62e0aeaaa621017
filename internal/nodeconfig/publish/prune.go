package publish

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

// prune deletes the revisions that are neither recent nor in use. The settings must have been read past the cache.
func (c *Controller) prune(ctx context.Context, pool *revision.Pool, settings *v1alpha1.NodeConfigPool) error {
	var stored v1alpha1.NodeConfigRevisionList

	options := append(reconcile.InCluster(settings.Namespace, pool.Cluster.Name), client.UnsafeDisableDeepCopy)
	if err := c.Client.List(ctx, &stored, options...); err != nil {
		return err
	}

	all := slices.DeleteFunc(stored.Items, func(item v1alpha1.NodeConfigRevision) bool { return item.Spec.PoolName != pool.Name })

	spare := surplus(all, settings, nil)
	if len(spare) == 0 {
		return nil
	}

	var hosts v1alpha1.HostList
	if err := c.Live.List(ctx, &hosts, client.InNamespace(settings.Namespace)); err != nil {
		return err
	}

	for _, old := range surplus(all, settings, hosts.Items) {
		if err := reconcile.Delete(ctx, c.Client, &old); err != nil {
			return err
		}
	}

	return nil
}

// surplus goes by age for what the history does not list, since a pool that was moved or made again has none.
func surplus(all []v1alpha1.NodeConfigRevision, settings *v1alpha1.NodeConfigPool, hosts []v1alpha1.Host) []v1alpha1.NodeConfigRevision {
	history := settings.Status.History

	unlisted := slices.DeleteFunc(slices.Clone(all), func(item v1alpha1.NodeConfigRevision) bool { return slices.Contains(history, item.Name) })
	slices.SortFunc(unlisted, revision.ByAge)

	old := unlisted[:max(0, len(unlisted)-(historyLength-len(history)))]

	return slices.DeleteFunc(old, func(item v1alpha1.NodeConfigRevision) bool {
		// A host that is joining makes its revision current even if it has been given a later order since.
		arriving := func(host v1alpha1.Host) bool { return host.ConfigReport().Desired == item.Name }

		return revision.UseOf(item.Name, settings, hosts) != "" || slices.ContainsFunc(hosts, arriving)
	})
}
