package poolcmd

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

func newScale() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use: "scale CLUSTER POOL N", Short: "Change how many machines a pool has; those that go are drained first", Args: console.Exactly(3),
		Example: "  hostler pool scale demo workers 5\n  hostler pool scale demo control-plane 3",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			cluster, pool := arguments[0], arguments[1]

			size, err := strconv.ParseInt(arguments[2], 10, 32)
			if err != nil {
				return fmt.Errorf("%q is not a number of machines", arguments[2])
			}

			if pool == v1alpha1.ControlPlanePool {
				err = scaleControlPlane(ctx, api, cluster, int32(size))
			} else {
				err = scaleWorkers(ctx, api, cluster, pool, int32(size))
			}

			if err != nil {
				return err
			}

			return api.Await(ctx, waiting, sized(api, cluster, pool, int32(size)))
		}),
	}
	waiting.AddTo(command)

	return command
}

func scaleWorkers(ctx context.Context, api *session.Session, cluster, pool string, size int32) error {
	if err := blueprint.CheckReplicas(int64(size)); err != nil {
		return err
	}

	deployment, err := find(ctx, api, cluster, pool)
	if err != nil {
		return err
	}

	if err := checkRoom(ctx, api, cluster, size-ptr.Deref(deployment.Spec.Replicas, 0)); err != nil {
		return err
	}

	err = session.Update(ctx, api, deployment, func(deployment *clusterv1.MachineDeployment) { deployment.Spec.Replicas = &size })
	if err != nil {
		return err
	}

	check, err := reconcile.Find[clusterv1.MachineHealthCheck](ctx, api, api.Namespace, deployment.Name)
	if check == nil {
		return err
	}

	return client.IgnoreNotFound(session.Update(ctx, api, check, func(check *clusterv1.MachineHealthCheck) { blueprint.ResizeRepair(check, size) }))
}

func scaleControlPlane(ctx context.Context, api *session.Session, name string, size int32) error {
	if err := blueprint.CheckControlPlanes(int64(size)); err != nil {
		return err
	}

	cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", name)
	if err != nil {
		return err
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, api, cluster)

	switch {
	case err != nil:
		return err
	case reconcile.Deleting(cluster):
		return fmt.Errorf("the cluster %s is being deleted", name)
	case controlPlane == nil:
		return fmt.Errorf("the cluster %[1]s has no ControlPlane of Hostler's; see `hostler cluster show %[1]s`", name)
	}

	if size > 1 {
		if err := checkEndpoint(ctx, api, cluster, controlPlane); err != nil {
			return err
		}
	}

	if err := checkRoom(ctx, api, name, size-ptr.Deref(controlPlane.Spec.Replicas, 1)); err != nil {
		return err
	}

	return session.Update(ctx, api, controlPlane, func(controlPlane *v1alpha1.ControlPlane) { controlPlane.Spec.Replicas = &size })
}

// checkEndpoint refuses a cluster that is, or is going to be, reached at the address of its first host.
func checkEndpoint(ctx context.Context, api *session.Session, cluster *clusterv1.Cluster, controlPlane *v1alpha1.ControlPlane) error {
	siteName := reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind)

	site, err := reconcile.Find[v1alpha1.HostCluster](ctx, api, cluster.Namespace, siteName)
	if err != nil {
		return err
	}

	direct := site != nil && site.Spec.VirtualIP == "" && !site.Spec.ControlPlaneEndpoint.IsValid() && !cluster.Spec.ControlPlaneEndpoint.IsValid()
	if record := controlPlane.Spec.Init; record != nil {
		direct = record.Direct
	}

	if !direct {
		return nil
	}

	return fmt.Errorf("the cluster %s is reached at the address of its one control plane host, which cannot change, so it cannot have more; "+
		"that takes a cluster that is created with --virtual-ip or --endpoint", cluster.Name)
}
