// Package poolcmd is `hostler pool`.
package poolcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/overview"
)

// New returns the command.
func New() *cobra.Command {
	return console.Group("pool", "Add, scale, reboot and remove a cluster's groups of machines",
		newAdd(), newList(), newScale(), newReboot(), newRemove())
}

func newAdd() *cobra.Command {
	var (
		pool    blueprint.Pool
		waiting session.Waiting
		dryRun  bool
	)

	command := &cobra.Command{
		Use: "add CLUSTER POOL", Aliases: []string{"create"}, Short: "Add a pool of workers", Args: console.Exactly(2),
		Example: "  hostler pool add demo gpu --replicas 2 --hosts gpu=a100 --taint gpu=true:NoSchedule\n" +
			"  hostler pool add demo batch --min 0 --max 10 --scale-down-after 5m\n" +
			"  hostler pool add demo burst --min 0 --max 20 --priority -1 --instance-types m6i.large --aws-region eu-west-1 --aws-subnet subnet-0a1b",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			pool.Namespace, pool.Cluster, pool.Name = api.Namespace, arguments[0], arguments[1]

			if len(pool.Autoscaling) > 0 && api.Command.Flags().Changed("replicas") {
				return errors.New("--replicas fixes the pool's size, so it does not go with --min, --max or the other flags of autoscaling")
			}

			cluster, err := session.NamedCluster(ctx, api, pool.Cluster)
			if err != nil {
				return err
			}

			objects, err := plan(pool, cluster)

			switch {
			case err != nil:
				return err
			case dryRun:
				return api.Preview(ctx, objects)
			case cluster.Pool(pool.Name) != nil:
				return fmt.Errorf("the cluster %s has a pool %s already; change its size with `hostler pool scale`", cluster.Name, pool.Name)
			}

			largest, goal := outcome(api, pool)

			if err := checkRoom(ctx, api, pool.Cluster, pool.Name, largest); err != nil {
				return err
			}

			if err := api.CreateAll(ctx, objects); err != nil {
				return err
			}

			return api.Await(ctx, waiting, goal)
		}),
	}

	pool.AddFlags(command.Flags())
	waiting.AddTo(command)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "check the objects and print them as YAML, for kubectl apply")

	return command
}

// outcome returns how large a new pool that is valid may become, and what to wait for.
func outcome(api *session.Session, pool blueprint.Pool) (int32, session.Goal) {
	if len(pool.Autoscaling) == 0 {
		return pool.Replicas, sized(api, pool.Cluster, pool.Name, pool.Replicas)
	}

	policy, _ := pool.Autoscaling.Apply(&clusterv1.MachineDeployment{})

	return policy.Max, autoscaled(api, pool.Cluster, pool.Name, policy)
}

func plan(pool blueprint.Pool, cluster overview.Cluster) (_ []client.Object, err error) {
	if cluster.State == overview.Deleting {
		return nil, fmt.Errorf("the cluster %s is being deleted", cluster.Name)
	}

	switch instances := pool.Instances; {
	case cluster.AWS != nil && !instances.Given() && pool.Hosts == "":
		return nil, fmt.Errorf("the cluster %s is on AWS; add --instance-types, or --hosts for hosts of your own that can reach it", cluster.Name)
	case cluster.AWS == nil && len(instances.Types) > 0 && (instances.Region == "" || len(instances.Subnets) == 0):
		return nil, fmt.Errorf("the cluster %s is on your own hosts, so EC2 instances need --aws-region, and --aws-subnet with a subnet "+
			"that has a route to them", cluster.Name)
	}

	if pool.Version == "" {
		pool.Version = cluster.Version
	}

	if pool.Version, err = bundle.ParseVersion(pool.Version); err != nil {
		return nil, err
	}

	if err := nodeshape.CheckSkew(pool.Version, cluster.Version); err != nil {
		return nil, err
	}

	pool.CNI = cluster.CNI

	return pool.Objects()
}

func newRemove() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use: "remove CLUSTER POOL", Aliases: []string{"delete"}, Args: console.Exactly(2),
		Short: "Drain a pool's nodes, release their hosts and remove the pool",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			cluster, pool := arguments[0], arguments[1]
			if pool == v1alpha1.ControlPlanePool {
				return fmt.Errorf("the control plane goes only with its cluster; run `hostler cluster delete %s`", cluster)
			}

			deployment, err := find(ctx, api, cluster, pool)
			if err != nil {
				return err
			}

			machines := console.Count(ptr.Deref(deployment.Spec.Replicas, 0), "machine")
			if err := console.Confirm(api.Command, "Remove the pool %s from %s, with its %s?", pool, cluster, machines); err != nil {
				return err
			}

			// The check goes first, while the command can still be repeated, and before it takes a draining node for a dead one.
			if err := api.DeleteHealthChecks(ctx, cluster, client.MatchingLabels{v1alpha1.PoolLabel: pool}); err != nil {
				return err
			}

			if err := api.DeleteProtected(ctx, deployment); err != nil {
				return err
			}

			if err := api.DeleteTemplates(ctx, cluster, client.MatchingLabels{v1alpha1.PoolLabel: pool}); err != nil {
				return err
			}

			goal := goals.Cluster(client.ObjectKey{Namespace: api.Namespace, Name: cluster}, pool, func(cluster *overview.Cluster) (bool, error) {
				return cluster == nil || cluster.Pool(pool) == nil, nil
			})
			goal.Begun = fmt.Sprintf("Pool %s is being removed. Follow it with `hostler cluster show %s`.", pool, cluster)
			goal.Reached = fmt.Sprintf("Pool %s is removed.", pool)

			return api.Await(ctx, waiting, goal)
		}),
	}
	waiting.AddTo(command)

	return command
}

func find(ctx context.Context, api *session.Session, cluster, name string) (*clusterv1.MachineDeployment, error) {
	summary, err := session.NamedCluster(ctx, api, cluster)
	if err != nil {
		return nil, err
	}

	pool := summary.Pool(name)
	if pool == nil {
		return nil, fmt.Errorf("the cluster %[1]s has no pool %[2]q; see `hostler pool list %[1]s`", cluster, name)
	}

	return session.Named[clusterv1.MachineDeployment](ctx, api, "pool", pool.Object)
}

func sized(api *session.Session, cluster, name string, size int32) session.Goal {
	goal := goals.Cluster(client.ObjectKey{Namespace: api.Namespace, Name: cluster}, name, func(summary *overview.Cluster) (bool, error) {
		if summary == nil || summary.Pool(name) == nil || summary.Pool(name).Desired != size {
			return false, fmt.Errorf("the pool %s was changed or removed meanwhile", name)
		}

		return summary.Pool(name).Settled, nil
	})
	goal.Begun = fmt.Sprintf("Pool %s is to have %s. Follow it with `hostler cluster show %s`.", name, console.Count(size, "machine"), cluster)
	goal.Reached = fmt.Sprintf("Pool %s has %s.", name, console.Count(size, "machine"))

	return goal
}
