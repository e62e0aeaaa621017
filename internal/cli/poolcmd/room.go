package poolcmd

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

// checkRoom refuses more nodes than the pod subnet has ranges for. They would join, and never be Ready.
// An autoscaled pool counts with its maximum.
func checkRoom(ctx context.Context, api *session.Session, name, poolName string, size int32) error {
	cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", name)
	if err != nil {
		return err
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, api, cluster)
	if controlPlane == nil {
		return err
	}

	summary, err := overview.Read(ctx, api, cluster)
	if err != nil {
		return err
	}

	if pool := summary.Pool(poolName); size == 0 || pool != nil && size <= pool.Largest() {
		return nil
	}

	ranges, err := subnets.Of(cluster.Spec.ClusterNetwork)
	if err != nil {
		return err
	}

	nodes := size

	for _, pool := range summary.Pools {
		if pool.Name != poolName {
			nodes += pool.Largest()
		}
	}

	return ranges.CheckNodes(int(nodes), controlPlane.Spec.Kubeadm.ControllerManager.ExtraArgs)
}
