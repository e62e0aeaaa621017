package clustercmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

type creation struct {
	blueprint.Cluster

	dryRun  bool
	waiting session.Waiting
}

func newCreate() *cobra.Command {
	var creation creation

	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a cluster of free hosts, or on EC2",
		Example: "  hostler cluster create demo --workers 2\n" +
			"  hostler cluster create prod --control-planes 3 --virtual-ip 192.0.2.200 --workers 5 --repair\n" +
			"  hostler cluster create cloud --aws-region eu-west-1 --control-planes 3 --workers 3 --instance-types m6i.large,m5.large\n" +
			"  hostler cluster create edge --hosts site=lyon --cni none --dry-run > edge.yaml",
		Args: console.Exactly(1),
		RunE: session.Run(creation.run),
	}

	creation.AddFlags(command.Flags())
	creation.waiting.AddTo(command)
	command.Flags().BoolVar(&creation.dryRun, "dry-run", false, "check the objects and print them as YAML, for kubectl apply")

	return command
}

func (c *creation) run(ctx context.Context, api *session.Session, arguments []string) (err error) {
	c.Namespace, c.Name = api.Namespace, arguments[0]

	if c.Version, err = chooseVersion(ctx, api, c.Version); err != nil {
		return err
	}

	objects, err := c.Objects()
	if err != nil {
		return err
	}

	if err := c.checkNetworks(ctx, api); err != nil {
		return err
	}

	if c.dryRun {
		return api.Preview(ctx, objects)
	}

	existing, err := reconcile.Find[clusterv1.Cluster](ctx, api, c.Namespace, c.Name)
	if existing != nil {
		err = fmt.Errorf("the cluster %[1]s exists already; see `hostler cluster show %[1]s`", c.Name)
	}

	if err == nil && !c.OnAWS() {
		err = c.showEligible(ctx, api, objects)
	}

	if err != nil {
		return err
	}

	if err := api.CreateAll(ctx, objects); err != nil {
		return err
	}

	goal := goals.Cluster(client.ObjectKey{Namespace: c.Namespace, Name: c.Name}, "", func(cluster *overview.Cluster) (bool, error) {
		if cluster == nil || cluster.State == overview.Deleting {
			return false, fmt.Errorf("the cluster %s was deleted meanwhile", c.Name)
		}

		return cluster.State == overview.Ready || cluster.State == overview.NeedsNetwork, nil
	})
	goal.Begun = fmt.Sprintf("Cluster %[1]s is being created. Follow it with `hostler cluster show %[1]s`.", c.Name)
	goal.Reached = fmt.Sprintf("Cluster %[1]s is ready. Try `hostler cluster kubectl %[1]s get nodes`.", c.Name)

	if c.CNI == string(v1alpha1.CNINone) {
		goal.Reached = fmt.Sprintf("Cluster %[1]s is up. Its nodes are Ready once you install a pod network, "+
			"with `hostler cluster kubectl %[1]s apply`.", c.Name)
	}

	return api.Await(ctx, c.waiting, goal)
}

// chooseVersion returns the canonical form of the version given, or else that of the newest bundle.
func chooseVersion(ctx context.Context, api *session.Session, given string) (string, error) {
	if given != "" {
		return bundle.ParseVersion(given)
	}

	var bundles v1alpha1.BundleList
	if err := api.List(ctx, &bundles, client.InNamespace(v1alpha1.SystemNamespace)); err != nil {
		return "", err
	}

	var versions []*version.Version

	for _, each := range bundles.Items {
		if parsed, err := version.ParseSemantic(each.Spec.Version); err == nil {
			versions = append(versions, parsed)
		}
	}

	if len(versions) == 0 {
		return "", errors.New("the server has no bundle; run `hostler bundle build --version VERSION` on its machine")
	}

	return "v" + slices.MaxFunc(versions, func(a, b *version.Version) int {
		order, _ := a.Compare(b.String())

		return order
	}).String(), nil
}
