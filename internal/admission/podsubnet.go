package admission

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

// checkPodSubnets refuses a subnet that kubeadm could not divide among nodes. The size of a share
// is a setting of the ControlPlane, so nothing can be said before that exists.
func (r rules) checkPodSubnets(ctx context.Context, cluster *clusterv1.Cluster, ranges subnets.Subnets) error {
	controlPlane, err := reconcile.ControlPlaneOf(ctx, r.live, cluster)
	if controlPlane == nil {
		return err
	}

	return ranges.CheckNodes(1, controlPlane.Spec.Kubeadm.ControllerManager.ExtraArgs)
}
