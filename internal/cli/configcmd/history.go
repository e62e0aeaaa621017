package configcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/revision"
)

// entry is a revision as commands show it.
type entry struct {
	Pool      string    `json:"pool"`
	Name      string    `json:"name"`
	Created   time.Time `json:"created"`
	Fragments []string  `json:"fragments,omitempty"`
	// Nodes counts those whose current revision it is.
	Nodes int `json:"nodes"`
	// Roles has those of latest, pinned, target, stable and failed that apply.
	Roles []string `json:"roles,omitempty"`
}

var historyTable = console.List[entry]{
	Heading: "POOL REVISION AGE NODES ROLES NODECONFIGS",
	Empty:   "No revisions yet. `hostler config status` says why.",
	Row: func(stored entry) []string {
		return []string{
			stored.Pool, configview.Short(stored.Name), console.Age(stored.Created), fmt.Sprint(stored.Nodes),
			strings.Join(stored.Roles, ","), cmp.Or(strings.Join(stored.Fragments, ","), "none"),
		}
	},
}

func newHistory() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use: "history CLUSTER [POOL]", Short: "List the revisions that a pool can be pinned to, the latest last", Args: console.Between(1, 2),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			cluster, err := session.NamedConfig(ctx, api, arguments[0])
			if err != nil {
				return err
			}

			if len(arguments) == 2 {
				pool, err := cluster.Pool(arguments[1])
				if err != nil {
					return err
				}

				cluster.Pools = []configview.Pool{pool}
			}

			entries, err := readHistory(ctx, api, cluster.Pools...)
			if err != nil {
				return err
			}

			return historyTable.Print(api.Command, format, entries)
		}),
	}
	format.AddTo(command)

	return command
}

func readHistory(ctx context.Context, api *session.Session, pools ...configview.Pool) (entries []entry, err error) {
	var all v1alpha1.NodeConfigRevisionList

	err = api.List(ctx, &all, client.InNamespace(api.Namespace))

	for _, pool := range pools {
		own := slices.DeleteFunc(slices.Clone(all.Items), func(stored v1alpha1.NodeConfigRevision) bool { return stored.Spec.PoolName != pool.Source.Name })

		// A revision that the fragments came back to is later than its age says.
		history := pool.Settings.Status.History
		slices.SortFunc(own, func(a, b v1alpha1.NodeConfigRevision) int {
			return cmp.Or(slices.Index(history, a.Name)-slices.Index(history, b.Name), revision.ByAge(a, b))
		})

		for _, stored := range own {
			entries = append(entries, entryOf(stored, pool))
		}
	}

	return entries, err
}

func entryOf(stored v1alpha1.NodeConfigRevision, pool configview.Pool) entry {
	summary := entry{Pool: pool.Name, Name: stored.Name, Created: stored.CreationTimestamp.Time}

	for _, fragment := range stored.Spec.Fragments {
		summary.Fragments = append(summary.Fragments, fragment.Name)
	}

	for _, node := range pool.Nodes {
		if node.Current == stored.Name {
			summary.Nodes++
		}
	}

	rollout, target := pool.Settings.Spec.Rollout, "target"
	if rollout.Failure != nil {
		target = "failed"
	}

	for _, role := range []struct{ name, revision string }{
		{"latest", pool.Settings.Status.LatestRevision}, {"pinned", pool.Pinned}, {target, rollout.Revision}, {"stable", rollout.Stable},
	} {
		if role.revision == stored.Name {
			summary.Roles = append(summary.Roles, role.name)
		}
	}

	return summary
}

// chooseRevision takes a revision's name, or the beginning of its hash.
func chooseRevision(entries []entry, given string) (string, error) {
	matches := slices.DeleteFunc(slices.Clone(entries), func(stored entry) bool {
		return given == "" || stored.Name != given && !strings.HasPrefix(configview.Short(stored.Name), given)
	})

	switch len(matches) {
	case 0:
		return "", fmt.Errorf("the pool has no revision %q", given)
	case 1:
		return matches[0].Name, nil
	default:
		return "", fmt.Errorf("%d of the pool's revisions begin with %q", len(matches), given)
	}
}
