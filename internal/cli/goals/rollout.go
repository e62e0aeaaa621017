package goals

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
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/reconcile"
)

// RolloutTimeout leaves time to drain and reboot a pool, one node after another.
const RolloutTimeout = 4 * time.Hour

// AddRolloutWaiting gives the flags to a command that follows a rollout.
func AddRolloutWaiting(command *cobra.Command, waiting *session.Waiting) {
	waiting.Timeout = RolloutTimeout
	waiting.AddTo(command)
}

// Rollout follows the node configuration of one pool of a cluster, or all of them if the name is empty, until each has been reached.
func Rollout(cluster client.ObjectKey, only string, reached func(configview.Pool) (bool, error)) session.Goal {
	look := func(ctx context.Context, reader client.Reader) (lines []console.Line, all bool, err error) {
		pools, err := poolsOf(ctx, reader, cluster, only)
		all = true

		for _, pool := range pools {
			done, poolErr := reached(pool)
			lines, all, err = append(lines, rolloutLines(pool)...), all && done, cmp.Or(err, poolErr)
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

// RolloutOf follows this pool alone.
func RolloutOf(pool configview.Pool, reached func(configview.Pool) (bool, error)) session.Goal {
	return Rollout(client.ObjectKeyFromObject(pool.Source.Cluster), pool.Source.Name, reached)
}

// RolledOut is reached when the pool is updated, and fails when it is stuck.
func RolledOut(pool configview.Pool) (bool, error) {
	if pool.Stuck {
		return false, pool.Refusal()
	}

	return pool.State == configview.Updated, nil
}

func poolsOf(ctx context.Context, reader client.Reader, key client.ObjectKey, only string) ([]configview.Pool, error) {
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, reader, key.Namespace, key.Name)
	if cluster == nil {
		return nil, cmp.Or(err, fmt.Errorf("the cluster %s was deleted meanwhile", key.Name))
	}

	summary, err := configview.Read(ctx, reader, cluster)
	if only == "" || err != nil {
		return summary.Pools, err
	}

	pool, err := summary.Pool(only)
	if err != nil {
		return nil, err
	}

	return []configview.Pool{pool}, nil
}

// rolloutLines leave out the nodes at rest, of which there may be more than a screen holds.
func rolloutLines(pool configview.Pool) []console.Line {
	text := fmt.Sprintf("%s, %d of %d", pool.State, pool.Updated, pool.Machines)
	if pool.Target != "" {
		text += " at " + configview.Short(pool.Target)
	}

	if pool.Pinned != "" {
		text += " (pinned)"
	}

	if first, _, _ := strings.Cut(pool.Wait, "\n"); first != "" {
		text += ": " + first
	}

	lines := []console.Line{{Subject: pool.Source.Name, Text: text}}

	for _, node := range pool.Nodes {
		if node.State != "" && node.State != v1alpha1.ConfigDone {
			lines = append(lines, console.Line{Subject: node.Name, Text: strings.TrimSuffix(string(node.State)+": "+node.Detail(), ": ")})
		}
	}

	return lines
}
