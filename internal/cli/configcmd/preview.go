package configcmd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
)

// poolPreview is what would happen in one pool.
type poolPreview struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Name      string `json:"name"`
	// Fault is why the fragments could not be merged.
	Fault  string   `json:"fault,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	Groups []group  `json:"groups,omitempty"`
}

// group is the nodes that have one revision now. In a pool without nodes, it stands for those to come.
type group struct {
	Nodes   []string `json:"nodes"`
	From    string   `json:"from,omitempty"`
	Action  string   `json:"action"`
	Drain   bool     `json:"drain"`
	Reboot  bool     `json:"reboot"`
	Changes []change `json:"changes,omitempty"`
}

func previewPool(
	ctx context.Context, reader client.Reader, pool configview.Pool, configs []v1alpha1.NodeConfig, secrets revision.FindSecret,
) (poolPreview, error) {
	cluster := pool.Source.Cluster
	result := poolPreview{Namespace: cluster.Namespace, Cluster: cluster.Name, Name: pool.Name, Notes: holds(pool)}

	target, fault, err := configview.Merge(pool.Source, configs, secrets)
	if fault != nil {
		result.Fault = fault.Error()
	}

	if fault != nil || err != nil {
		return result, err
	}

	nodes := nodesByRevision(pool)

	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		current, err := configview.Revision(ctx, reader, cluster.Namespace, name)
		if err != nil {
			return result, err
		}

		if current == nil && name != "" {
			result.Notes = append(result.Notes, fmt.Sprintf("The Secret %s is gone, so all is shown as new for the nodes that have that revision.", name))
		}

		result.Groups = append(result.Groups, compare(nodes[name], name, current, target))
	}

	if pool.Source.Deployment == nil && len(pool.Nodes) == 1 && result.Groups[0].Reboot {
		result.Notes = append(result.Notes, "This is the only control plane member, so the cluster's API is away while it reboots.")
	}

	return result, nil
}

func nodesByRevision(pool configview.Pool) map[string][]string {
	nodes := map[string][]string{}

	for _, node := range pool.Nodes {
		if node.Joined {
			nodes[node.Current] = append(nodes[node.Current], node.Name)
		}
	}

	if len(nodes) == 0 {
		nodes[pool.Settings.Status.LatestRevision] = []string{}
	}

	return nodes
}

// holds says what would keep a new revision from the nodes.
func holds(pool configview.Pool) (notes []string) {
	cluster := pool.Source.Cluster

	if reconcile.Paused(cluster, pool.Settings) {
		notes = append(notes, "The cluster is paused: nothing changes until that ends.")
	}

	if pool.Paused {
		notes = append(notes, fmt.Sprintf("The pool is paused: nothing changes until `hostler config resume %s %s`.", cluster.Name, pool.Name))
	}

	if pool.Pinned != "" {
		notes = append(notes, fmt.Sprintf("The pool is pinned to %s: nothing changes until `hostler config unpin %s %s`.",
			configview.Short(pool.Pinned), cluster.Name, pool.Name))
	}

	if failure := pool.Settings.Spec.Rollout.Failure; failure != nil {
		notes = append(notes, fmt.Sprintf("The rollout of %s has halted on %s. Any other revision starts it again.",
			configview.Short(pool.Target), failure.HostName))
	}

	return notes
}

func compare(nodes []string, name string, current, target *wire.Revision) group {
	changes := configplan.Changes(current, target)
	actions := configplan.For(changes)
	result := group{
		Nodes: nodes, From: name, Action: actions.String(), Drain: actions.Drain, Reboot: actions.Reboot,
		Changes: slices.Concat(describeChanges(changes), describeChecks(current, target)),
	}

	if len(result.Changes) == 0 {
		result.Action = "no change"
	} else if !actions.Drain {
		result.Action += ", no drain"
	}

	return result
}

func (p preview) text() string {
	var sections []string

	for _, pool := range p.Pools {
		sections = append(sections, pool.text())
	}

	if len(sections) == 0 {
		sections = []string{"No pool would change.\n"}
	}

	if len(p.Notes) > 0 {
		sections = append(sections, strings.Join(p.Notes, "\n")+"\n")
	}

	return strings.Join(sections, "\n")
}

func (p poolPreview) text() string {
	lines := slices.Clone(p.Notes)

	if p.Fault != "" {
		lines = append(lines, "It would get no new revision: "+p.Fault+".")
	}

	for _, group := range p.Groups {
		if len(group.Nodes) == 0 {
			lines = append(lines, "No node has joined yet; on one that had: "+group.Action)
		} else {
			lines = append(lines, fmt.Sprintf("%s (now at %s): %s",
				strings.Join(group.Nodes, ", "), cmp.Or(configview.Short(group.From), "no revision"), group.Action))
		}

		for _, change := range group.Changes {
			lines = append(lines, strings.TrimRight(console.Indent(change.text()), "\n"))
		}
	}

	return fmt.Sprintf("Pool %s of %s:\n%s", p.Name, p.Cluster, console.Indent(strings.Join(lines, "\n")))
}
