package poolcmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
)

var table = console.List[overview.Pool]{
	Heading: "POOL DESIRED CURRENT READY MIN MAX VERSION REPAIR",
	Empty:   "No pools. Add one with `hostler pool add`.",
	Row: func(pool overview.Pool) []string {
		var least, most string

		if pool.Autoscaled() {
			least, most = fmt.Sprint(pool.Autoscaling.Min), fmt.Sprint(pool.Autoscaling.Max)
		}

		return []string{
			pool.Name, fmt.Sprint(pool.Desired), fmt.Sprint(pool.Current), fmt.Sprint(pool.Ready), least, most, pool.Version, pool.Repair.String(),
		}
	},
}

var standingTable = console.List[overview.Standing]{
	Heading: "MACHINE HOST STANDING FOR WHY",
	Row: func(standing overview.Standing) []string {
		var age string
		if !standing.Since.IsZero() {
			age = console.Age(standing.Since)
		}

		return []string{standing.Name, standing.Host, standing.Reason, age, standing.Message}
	},
}

func newList() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use: "list CLUSTER", Aliases: []string{"get", "describe"}, Args: console.Exactly(1),
		Short: "List a cluster's pools, what the autoscaler last did, and why each of its nodes stays",
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			cluster, err := session.NamedCluster(ctx, api, arguments[0])
			if err != nil {
				return err
			}

			if err := cluster.ReadEvents(ctx, api, api.Namespace); err != nil {
				return err
			}

			if err := table.Print(api.Command, format, cluster.Pools); err != nil || format != "" {
				return err
			}

			for _, pool := range cluster.Pools {
				if pool.Autoscaling != nil {
					err = cmp.Or(err, console.Say(api.Command, "\n%s", describeAutoscaling(pool)))
				}

				if pool.Repair.Stopped != "" {
					console.Remark(api.Command, "\n%s", pool.Repair.Stopped)
				}
			}

			return err
		}),
	}
	format.AddTo(command)

	return command
}

func describeAutoscaling(pool overview.Pool) string {
	autoscaling := pool.Autoscaling
	text := fmt.Sprintf("Autoscaling of %s: on\n", pool.Name)

	if autoscaling.Reason != "" {
		text = fmt.Sprintf("Autoscaling of %s: %s\n", pool.Name, autoscaling.Reason) + console.Indent(autoscaling.Message)
	}

	if event := autoscaling.LastEvent; event != nil {
		text += console.Indent(fmt.Sprintf("Last event, %s ago: %s", console.Age(event.Time), event.Message))
	}

	if len(autoscaling.Machines) > 0 {
		text += console.Indent(standingTable.Text(autoscaling.Machines))
	}

	return strings.TrimSuffix(text, "\n")
}
