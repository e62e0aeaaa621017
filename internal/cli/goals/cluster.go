// Package goals holds what several commands wait for, and the lines of progress that they show meanwhile.
package goals

import (
	"context"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

// Cluster follows one pool of a cluster, or all of it if the pool is empty, until reached says so.
// A cluster that is gone is passed as nil.
func Cluster(key client.ObjectKey, pool string, reached func(*overview.Cluster) (bool, error)) session.Goal {
	look := func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
		cluster, err := reconcile.Find[clusterv1.Cluster](ctx, reader, key.Namespace, key.Name)
		if err != nil {
			return nil, false, err
		}

		if cluster == nil {
			done, err := reached(nil)

			return nil, done, err
		}

		summary, err := overview.Read(ctx, reader, cluster)
		if err != nil {
			return nil, false, err
		}

		done, err := reached(&summary)

		return clusterLines(&summary, pool), done, err
	}

	return session.Goal{Kinds: overview.Kinds(), Look: look}
}

func clusterLines(cluster *overview.Cluster, only string) []console.Line {
	var lines []console.Line

	for _, machine := range cluster.Machines {
		if only != "" && machine.Pool != only {
			continue
		}

		text := machine.State
		if machine.Host != "" && machine.Instance != nil {
			text += " on " + machine.Instance.ID
		} else if machine.Host != "" {
			text += " on " + machine.Host
		}

		if machine.Stage != "" && machine.Stage != v1alpha1.MemberVoting && string(machine.Stage) != machine.State {
			text += " (stage " + string(machine.Stage) + ")"
		}

		if machine.Detail != "" {
			text += ": " + machine.Detail
		}

		lines = append(lines, console.Line{Subject: machine.Name, Text: text})
	}

	for _, pool := range cluster.Pools {
		if pool.Troubles() != "" && (only == "" || pool.Name == only) {
			lines = append(lines, console.Line{Subject: pool.Object, Text: pool.Troubles()})
		}
	}

	if len(cluster.Waits) > 0 {
		lines = append(lines, console.Line{Subject: cluster.Name, Text: strings.Join(cluster.Waits, "\n")})
	}

	for _, machine := range cluster.Machines {
		if machine.Lingers && (only == "" || machine.Pool == only) {
			lines = append(lines, console.Line{Subject: machine.Host, Text: machine.Lingering()})
		}
	}

	return lines
}
