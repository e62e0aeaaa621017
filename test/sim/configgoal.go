package sim

import (
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/meta"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
)

func poolsConfigured(c *Cluster, running *fleet.Cluster) error {
	for _, name := range c.pools() {
		pool := c.Pool(name)
		if pool == nil {
			return fmt.Errorf("%s has no NodeConfigPool", name)
		}

		if conditions := pool.Status.Conditions; !meta.IsStatusConditionTrue(conditions, v1alpha1.ReadyCondition) || len(pool.Spec.Rollout.Updates) > 0 {
			wait := reconcile.WaitOf(conditions, v1alpha1.ReadyCondition)

			return fmt.Errorf("the NodeConfigPool %s says %s: %s", pool.Name, wait.Reason, wait.Message)
		}

		wanted := c.wantedIn(name)

		for _, host := range c.Hosts(name) {
			if err := hostConfigured(host, running.Node(host.Name), pool, wanted); err != nil {
				return fmt.Errorf("%s %w", host.Name, err)
			}
		}
	}

	return nil
}

// wantedIn goes by the NodeConfigs themselves, unless a revision is pinned.
func (c *Cluster) wantedIn(pool string) fleet.Files {
	if pinned := c.Pool(pool).Spec.PinnedRevision; pinned != "" {
		return c.world.revision(pinned)
	}

	wanted := fleet.Files{}

	for _, config := range c.fragments() {
		if takes(config, pool) {
			maps.Copy(wanted, c.filesOf(config))
		}
	}

	return wanted
}

func hostConfigured(host *fleet.Host, node *fleet.Node, pool *v1alpha1.NodeConfigPool, wanted fleet.Files) error {
	settings, target := &host.Settings, pool.Spec.Rollout.Revision
	shown := map[string]string{
		v1alpha1.CurrentConfigAnnotation: target, v1alpha1.DesiredConfigAnnotation: target, v1alpha1.ConfigStateAnnotation: string(v1alpha1.ConfigDone),
	}

	switch paths := append(settings.Disk.Differences(wanted), settings.Lacks(wanted)...); {
	case len(paths) > 0:
		return fmt.Errorf("is not as one that has only had %s: %v", target, paths)
	case pool.Spec.RebootRequest != "" && settings.Standing.Rebooted != pool.Spec.RebootRequest:
		return fmt.Errorf("has not fulfilled %s", pool.Spec.RebootRequest)
	case node.Unschedulable != node.UsersCordon || !maps.Equal(node.Annotations, shown):
		return fmt.Errorf("is to have %s, and its Node has %v (cordoned: %t)", target, node.Annotations, node.Unschedulable)
	default:
		return nil
	}
}
