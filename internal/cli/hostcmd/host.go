// Package hostcmd is `hostler host`.
package hostcmd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

// New returns the command.
func New() *cobra.Command {
	return console.Group("host", "Inspect, label, maintain, release and remove hosts",
		newList(), newShow(), newLogs(), newLabel(), newMaintenance(), newRelease(), newReinstall(), newRemove())
}

// withHost runs a command on the host that its first argument names.
func withHost(run func(ctx context.Context, api *session.Session, host *v1alpha1.Host, rest []string) error) func(*cobra.Command, []string) error {
	return session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
		host, err := session.Named[v1alpha1.Host](ctx, api, "host", arguments[0])
		if err != nil {
			return err
		}

		return run(ctx, api, host, arguments[1:])
	})
}

func newLogs() *cobra.Command {
	return &cobra.Command{
		Use: "logs NAME", Aliases: []string{"log"}, Short: "Show the end of what the agent ran, as it last reported it", Args: console.Exactly(1),
		RunE: withHost(func(ctx context.Context, api *session.Session, host *v1alpha1.Host, _ []string) error {
			stored, err := reconcile.Find[corev1.ConfigMap](ctx, api, host.Namespace, host.LogName())
			if err != nil {
				return err
			}

			if stored == nil || stored.Data[v1alpha1.LogKey] == "" {
				console.Remark(api.Command, "The agent on %s has run nothing yet.", host.Name)

				return nil
			}

			return console.Say(api.Command, "%s", strings.TrimRight(stored.Data[v1alpha1.LogKey], "\n"))
		}),
	}
}

func newLabel() *cobra.Command {
	return &cobra.Command{
		Use: "label NAME KEY=VALUE... KEY-...", Short: "Set or remove the labels by which pools select a host", Args: console.Between(2, 1000),
		Example: "  hostler host label node-7 topology.kubernetes.io/zone=rack-2 spare-",
		RunE: withHost(func(ctx context.Context, api *session.Session, host *v1alpha1.Host, changes []string) error {
			var pairs, removed []string

			for _, change := range changes {
				if key, found := strings.CutSuffix(change, "-"); found && !strings.Contains(change, "=") {
					removed = append(removed, key)
				} else {
					pairs = append(pairs, change)
				}
			}

			added, err := blueprint.ParseLabels(pairs)
			if err != nil {
				return err
			}

			for _, key := range removed {
				if _, both := added[key]; both {
					return fmt.Errorf("%s cannot be both set and removed", key)
				}
			}

			err = session.Update(ctx, api, host, func(host *v1alpha1.Host) {
				host.Labels = labels.Merge(host.Labels, added)
				maps.DeleteFunc(host.Labels, func(key, _ string) bool { return slices.Contains(removed, key) })
			})
			if err != nil {
				return err
			}

			return console.Say(api.Command, "Host %s has the labels: %s", host.Name, labels.FormatLabels(host.Labels))
		}),
	}
}
