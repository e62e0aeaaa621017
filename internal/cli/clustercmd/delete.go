package clustercmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

func newDelete() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use: "delete NAME", Aliases: []string{"remove"}, Short: "Delete a cluster: put its hosts back as they were, and remove what it has on AWS",
		Args: console.Exactly(1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", arguments[0])
			if err != nil {
				return err
			}

			verb := map[bool]string{true: "Lift the protection of the cluster %s and delete it", false: "Delete the cluster %s"}[reconcile.Protected(cluster)]
			if err := console.Confirm(api.Command, verb+", with its workloads and its etcd data?", cluster.Name); err != nil {
				return err
			}

			// Cluster API may not have seen it yet. With no finalizer it would vanish, and leave its parts with no owner.
			if err := client.IgnoreNotFound(session.Update(ctx, api, cluster, hold)); err != nil {
				return err
			}

			if err := api.DeleteProtected(ctx, cluster); err != nil {
				return err
			}

			if err := api.DeleteHealthChecks(ctx, cluster.Name); err != nil {
				return err
			}

			if err := api.DeleteTemplates(ctx, cluster.Name, client.HasLabels{v1alpha1.PoolLabel}); err != nil {
				return err
			}

			if err := api.DeleteEgress(ctx, cluster.Name); err != nil {
				return err
			}

			return api.Await(ctx, waiting, gone(cluster))
		}),
	}
	waiting.AddTo(command)

	return command
}

func hold(cluster *clusterv1.Cluster) {
	if !reconcile.Deleting(cluster) {
		controllerutil.AddFinalizer(cluster, clusterv1.ClusterFinalizer)
	}
}

// gone is reached when the hosts are free as well, which is a moment after the Cluster has gone.
func gone(cluster *clusterv1.Cluster) session.Goal {
	goal := goals.Cluster(client.ObjectKeyFromObject(cluster), "", func(summary *overview.Cluster) (bool, error) { return summary == nil, nil })
	goal.Begun = fmt.Sprintf("Cluster %[1]s is being deleted. Follow it with `hostler cluster show %[1]s`.", cluster.Name)
	goal.Reached = fmt.Sprintf("Cluster %s is deleted.", cluster.Name)

	clusterGone := goal.Look
	goal.Look = func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
		lines, reached, err := clusterGone(ctx, reader)
		if !reached || err != nil {
			return lines, false, err
		}

		var hosts v1alpha1.HostList

		err = reader.List(ctx, &hosts, client.InNamespace(cluster.Namespace))

		return nil, !slices.ContainsFunc(hosts.Items, func(host v1alpha1.Host) bool {
			return host.Released() && host.Spec.Claim.ClusterName == cluster.Name || host.Spec.Claim == nil && host.Status.State == v1alpha1.HostReleasing
		}), err
	}

	return goal
}
