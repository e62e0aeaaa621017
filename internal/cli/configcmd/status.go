package configcmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/configview"
)

var poolTable = console.List[configview.Pool]{
	Heading: "POOL TARGET UPDATED STATE SETTINGS",
	Row: func(pool configview.Pool) []string {
		var settings []string

		if pool.Paused {
			settings = append(settings, "paused")
		}

		if pool.Pinned != "" {
			settings = append(settings, "pinned to "+configview.Short(pool.Pinned))
		}

		return []string{
			pool.Name, configview.Short(pool.Target), fmt.Sprintf("%d/%d", pool.Updated, pool.Machines), pool.State, strings.Join(settings, ", "),
		}
	},
}

func newStatus() *cobra.Command {
	var (
		format  console.Format
		wait    bool
		waiting session.Waiting
	)

	command := &cobra.Command{
		Use: "status CLUSTER", Aliases: []string{"get", "describe", "show"}, Args: console.Exactly(1),
		Short:   "Show which revision each pool and node has, and what it waits for",
		Example: "  hostler kubectl apply -f node-config.yaml && hostler config status demo --wait",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			cluster, err := session.NamedConfig(ctx, api, arguments[0])
			if err != nil {
				return err
			}

			if !wait {
				return console.Print(api.Command, format, cluster, describe)
			}

			if format == "" {
				return follow(ctx, api, cluster, waiting)
			}

			return followQuietly(ctx, api, cluster, waiting, format)
		}),
	}

	format.AddTo(command)
	command.Flags().BoolVar(&wait, "wait", false, "follow until every pool has its NodeConfigs as they are now; fail if one cannot go on")
	command.Flags().DurationVar(&waiting.Timeout, "timeout", goals.RolloutTimeout, "how long --wait waits; 0 is for ever")

	return command
}

func follow(ctx context.Context, api *session.Session, cluster configview.Cluster, waiting session.Waiting) error {
	for _, note := range cluster.Notes {
		console.Remark(api.Command, "%s", note)
	}

	goal := goals.Rollout(client.ObjectKey{Namespace: api.Namespace, Name: cluster.Name}, "", goals.RolledOut)
	goal.Reached = fmt.Sprintf("Every pool of %s is updated.", cluster.Name)

	for _, pool := range cluster.Pools {
		if pool.Pinned != "" {
			goal.Reached += fmt.Sprintf(" The pool %s is pinned, and takes no change until `hostler config unpin %s %[1]s`.", pool.Name, cluster.Name)
		}
	}

	return api.Await(ctx, waiting, goal)
}

// followQuietly prints only the state at the end, so that a program can read it.
func followQuietly(ctx context.Context, api *session.Session, cluster configview.Cluster, waiting session.Waiting, format console.Format) error {
	out := api.Command.OutOrStdout() //nolint:forbidigo // It is only put back.

	api.Command.SetOut(io.Discard)
	waitErr := follow(ctx, api, cluster, waiting)
	api.Command.SetOut(out)

	cluster, err := session.NamedConfig(ctx, api, cluster.Name)
	if err == nil {
		err = console.Print(api.Command, format, cluster, describe)
	}

	if waitErr != nil {
		return waitErr
	}

	return err
}

func describe(cluster configview.Cluster) string {
	var (
		nodes   = [][]string{strings.Fields("NODE POOL STATE CURRENT DESIRED DETAIL")}
		remarks []string
	)

	for _, pool := range cluster.Pools {
		if pool.Wait != "" {
			remarks = append(remarks, pool.Name+":\n"+console.Indent(pool.Wait))
		}

		for _, node := range pool.Nodes {
			nodes = append(nodes, []string{
				node.Name, pool.Name, string(node.State), configview.Short(node.Current), configview.Short(node.Desired), node.Detail(),
			})

			if strings.Contains(node.Failure, "\n") && !strings.Contains(pool.Wait, node.Failure) {
				remarks = append(remarks, node.Name+":\n"+console.Indent(node.Failure))
			}
		}
	}

	sections := []string{poolTable.Text(cluster.Pools)}
	if len(nodes) > 1 {
		sections = append(sections, console.Columns(nodes))
	}

	for _, note := range cluster.Notes {
		remarks = append(remarks, note+"\n")
	}

	return strings.Join(append(sections, remarks...), "\n")
}
