// Package clustercmd is `hostler cluster`.
package clustercmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
)

// New returns the command.
func New() *cobra.Command {
	return console.Group("cluster", "Create, inspect, upgrade and delete clusters",
		newCreate(), newList(), newShow(), newKubeconfig(), newKubectl(), newUpgrade(), newExport(), newDetach(), newDelete())
}

var clusterTable = console.List[overview.Cluster]{
	Heading: "NAME STATE VERSION CONTROL-PLANES WORKERS ENDPOINT AGE",
	Empty:   "No clusters. Make one with `hostler cluster create NAME`.",
	Row: func(cluster overview.Cluster) []string {
		size := func(controlPlane bool) string {
			var ready, desired int32

			for _, pool := range cluster.Pools {
				if (pool.Name == v1alpha1.ControlPlanePool) == controlPlane {
					ready, desired = ready+pool.Ready, desired+pool.Desired
				}
			}

			return fmt.Sprintf("%d/%d", ready, desired)
		}

		return []string{cluster.Name, cluster.State, cluster.Version, size(true), size(false), cluster.Endpoint, console.Age(cluster.Created)}
	},
}

func newList() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use: "list [NAME]", Aliases: []string{"get"}, Short: "List the clusters", Args: console.Between(0, 1),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			if len(arguments) == 1 {
				summary, err := session.NamedCluster(ctx, api, arguments[0])
				if err != nil {
					return err
				}

				return clusterTable.Print(api.Command, format, []overview.Cluster{summary})
			}

			var clusters clusterv1.ClusterList

			err := api.List(ctx, &clusters, client.InNamespace(api.Namespace))
			summaries := make([]overview.Cluster, len(clusters.Items))

			for i := 0; err == nil && i < len(summaries); i++ {
				summaries[i], err = overview.Read(ctx, api, &clusters.Items[i])
			}

			if err != nil {
				return err
			}

			return clusterTable.Print(api.Command, format, summaries)
		}),
	}
	format.AddTo(command)

	return command
}
