package configview

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

// RolloutTimeout leaves time to drain and reboot a pool, one node after another.
const RolloutTimeout = 4 * time.Hour

// AddWaiting gives the flags to a command that follows a rollout.
func AddWaiting(command *cobra.Command, waiting *session.Waiting) {
	waiting.Timeout = RolloutTimeout
	waiting.AddTo(command)
}

// Goal follows one pool of a cluster, or all of them if the name is empty, until each has been reached.
func Goal(cluster client.ObjectKey, only string, reached func(Pool) (bool, error)) session.Goal {
	look := func(ctx context.Context, reader client.Reader) (lines []console.Line, all bool, err error) {
		pools, err := poolsOf(ctx, reader, cluster, only)
		all = true

		for _, pool := range pools {
			done, poolErr := reached(pool)
			lines, all, err = append(lines, pool.lines()...), all && done, cmp.Or(err, poolErr)
		}

		return lines, all, err
	}

	return session.Goal{
		Begun: fmt.Sprintf("Follow it with `hostler config status %s --wait`.", cluster.Name), Look: look,
		Kinds: []client.Object{
			&clusterv1.Cluster{}, &clusterv1.MachineDeployment{}, &clusterv1.Machine{},
			&v1alpha1.Host{}, &v1alpha1.NodeConfig{}, &v1alpha1.NodeConfigPool{}, &corev1.Secret{},
		},
	}
}

// Goal follows this pool alone.
func (p Pool) Goal(reached func(Pool) (bool, error)) session.Goal {
	return Goal(client.ObjectKeyFromObject(p.Source.Cluster), p.Source.Name, reached)
}

// Through is reached when the pool is updated, and fails when it is stuck.
func Through(pool Pool) (bool, error) {
	if pool.Stuck {
		return false, pool.Refusal()
	}

	return pool.State == Updated, nil
}

// Refusal says what holds the pool up.
func (p Pool) Refusal() error {
	return fmt.Errorf("the pool %s cannot go on (%s): %s", p.Name, p.State, p.Wait)
}

func poolsOf(ctx context.Context, reader client.Reader, key client.ObjectKey, only string) ([]Pool, error) {
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, reader, key.Namespace, key.Name)
	if cluster == nil {
		return nil, cmp.Or(err, fmt.Errorf("the cluster %s was deleted meanwhile", key.Name))
	}

	summary, err := Read(ctx, reader, cluster)
	if only == "" || err != nil {
		return summary.Pools, err
	}

	pool, err := summary.Pool(only)
	if err != nil {
		return nil, err
	}

	return []Pool{pool}, nil
}

// lines leave out the nodes at rest, of which there may be more than a screen holds.
func (p Pool) lines() []console.Line {
	text := fmt.Sprintf("%s, %d of %d", p.State, p.Updated, p.Machines)
	if p.Target != "" {
		text += " at " + Short(p.Target)
	}

	if p.Pinned != "" {
		text += " (pinned)"
	}

	if first, _, _ := strings.Cut(p.Wait, "\n"); first != "" {
		text += ": " + first
	}

	lines := []console.Line{{Subject: p.Source.Name, Text: text}}

	for _, node := range p.Nodes {
		if node.State != "" && node.State != v1alpha1.ConfigDone {
			lines = append(lines, console.Line{Subject: node.Name, Text: strings.TrimSuffix(string(node.State)+": "+node.Detail(), ": ")})
		}
	}

	return lines
}

// Detail says in one line what the node is doing, and what has drifted.
func (n Node) Detail() string {
	var parts []string

	if !n.Connected {
		parts = append(parts, "the agent is not connected")
	}

	if n.Step != "" {
		parts = append(parts, n.Step)
	}

	if first, _, _ := strings.Cut(n.Failure, "\n"); first != "" {
		parts = append(parts, "failed: "+first)
	}

	if len(n.Drift) > 0 {
		parts = append(parts, "drift: "+strings.Join(n.Drift, ", "))
	}

	if len(n.Repaired) > 0 {
		parts = append(parts, "repaired: "+strings.Join(n.Repaired, ", "))
	}

	return strings.Join(parts, "; ")
}
