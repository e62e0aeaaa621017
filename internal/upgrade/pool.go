package upgrade

import (
	"cmp"
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// The actions on a pool that has a next version.
const (
	Follow Action = "Giving a pool its next version"
	Stay   Action = "Dropping a next version that the pool has, or the control plane is not to get"
)

// DecidePool holds a pool's next version back until the control plane has it. Cluster API would at once make machines that cannot join yet.
func DecidePool(controlPlane *v1alpha1.ControlPlane, pool *clusterv1.MachineDeployment) Decision {
	switch next := pool.Annotations[v1alpha1.NextVersionAnnotation]; {
	case next == "":
		return Decision{}
	case next == pool.Spec.Template.Spec.Version || versions.Less(controlPlane.Spec.Version, next):
		return Decision{Action: Stay}
	case controlPlane.Spec.Upgrade != nil || versions.Less(controlPlane.Status.Version, next):
		return Decision{Wait: queued}
	default:
		return Decision{Action: Follow}
	}
}

// follow decides again from the API server's ControlPlane. One that is older than the pool would call its upgrade off.
func (c *Controller) follow(ctx context.Context, cluster *clusterv1.Cluster, pool *clusterv1.MachineDeployment) error {
	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Live, cluster)
	if controlPlane == nil {
		return cmp.Or(err, reconcile.ErrStale)
	}

	next, action := pool.Annotations[v1alpha1.NextVersionAnnotation], DecidePool(controlPlane, pool).Action
	if action == None {
		return nil
	}

	err = reconcile.Patch(ctx, c.Client, pool.DeepCopy(), func(pool *clusterv1.MachineDeployment) {
		if delete(pool.Annotations, v1alpha1.NextVersionAnnotation); action == Follow {
			pool.Spec.Template.Spec.Version = next
		}
	})
	if err != nil {
		return fmt.Errorf("giving the pool %s its next version: %w", pool.Name, err)
	}

	log.FromContext(ctx).Info(string(action), "pool", pool.Name, "version", next)

	return nil
}
