package poolcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

func newScale() *cobra.Command {
	var (
		waiting     session.Waiting
		autoscaling blueprint.Autoscaling
		fixed       bool
	)

	command := &cobra.Command{
		Use: "scale CLUSTER POOL {N | --min N --max N}", Args: console.Between(2, 3),
		Short: "Change how many machines a pool has, or how it is autoscaled; those that go are drained first",
		Example: "  hostler pool scale demo workers 5\n  hostler pool scale demo control-plane 3\n" +
			"  hostler pool scale demo workers --min 1 --max 10\n  hostler pool scale demo workers 3 --fixed",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) (err error) {
			var goal session.Goal

			switch cluster, pool, counted := arguments[0], arguments[1], len(arguments) == 3; {
			case len(autoscaling) > 0 && (counted || fixed):
				return errors.New("a pool has a fixed size or is autoscaled; give a number of machines, or --min and --max, and not both")
			case len(autoscaling) > 0:
				goal, err = autoscale(ctx, api, cluster, pool, autoscaling)
			case counted:
				goal, err = resize(ctx, api, cluster, pool, arguments[2], fixed)
			default:
				return fmt.Errorf("usage: %s", api.Command.UseLine())
			}

			if err != nil {
				return err
			}

			return api.Await(ctx, waiting, goal)
		}),
	}

	waiting.AddTo(command)
	autoscaling.AddFlags(command.Flags())
	command.Flags().BoolVar(&fixed, "fixed", false, "stop autoscaling the pool, and keep it at N machines")

	return command
}

func resize(ctx context.Context, api *session.Session, cluster, pool, number string, fixed bool) (session.Goal, error) {
	size, err := strconv.ParseInt(number, 10, 32)

	switch {
	case err != nil:
		err = fmt.Errorf("%q is not a number of machines", number)
	case pool == v1alpha1.ControlPlanePool:
		err = scaleControlPlane(ctx, api, cluster, int32(size))
	default:
		err = scaleWorkers(ctx, api, cluster, pool, int32(size), fixed)
	}

	return sized(api, cluster, pool, int32(size)), err
}

func scaleWorkers(ctx context.Context, api *session.Session, cluster, pool string, size int32, fixed bool) error {
	if err := blueprint.CheckReplicas(int64(size)); err != nil {
		return err
	}

	deployment, err := find(ctx, api, cluster, pool)
	if err != nil {
		return err
	}

	if err := checkRoom(ctx, api, cluster, pool, size); err != nil {
		return err
	}

	var refusal error

	err = session.Update(ctx, api, deployment, func(deployment *clusterv1.MachineDeployment) {
		if scaling.OptsIn(deployment) && !fixed {
			refusal = fmt.Errorf("the pool %[2]s is autoscaled; change its range with `hostler pool scale %[1]s %[2]s --min N --max N`, "+
				"or stop autoscaling it with `hostler pool scale %[1]s %[2]s %[3]d --fixed`", cluster, pool, size)

			return
		}

		if deployment.Spec.Replicas = &size; scaling.OptsIn(deployment) {
			blueprint.StopAutoscaling(deployment)
		}
	})
	if err := cmp.Or(err, refusal); err != nil {
		return err
	}

	return resizeRepair(ctx, api, deployment, size)
}

func resizeRepair(ctx context.Context, api *session.Session, deployment *clusterv1.MachineDeployment, size int32) error {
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

	if err := checkRoom(ctx, api, name, v1alpha1.ControlPlanePool, size); err != nil {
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
