package overview

import (
	"context"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
)

// Goal follows one pool of a cluster, or all of it if the pool is empty, until reached says so.
// A cluster that is gone is passed as nil.
func Goal(key client.ObjectKey, pool string, reached func(*Cluster) (bool, error)) session.Goal {
	look := func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
		cluster, err := reconcile.Find[clusterv1.Cluster](ctx, reader, key.Namespace, key.Name)
		if err != nil {
			return nil, false, err
		}

		if cluster == nil {
			done, err := reached(nil)

			return nil, done, err
		}

		summary, err := Read(ctx, reader, cluster)
		if err != nil {
			return nil, false, err
		}

		done, err := reached(&summary)

		return summary.lines(pool), done, err
	}

	return session.Goal{Kinds: Kinds(), Look: look}
}

// Pool returns the pool of that name, or nil.
func (c *Cluster) Pool(name string) *Pool {
	for i := range c.Pools {
		if c.Pools[i].Name == name {
			return &c.Pools[i]
		}
	}

	return nil
}

// LacksHosts reports whether all of a pool's machines run but for some that no host fits.
func (c *Cluster) LacksHosts(pool string) (lacks bool) {
	for _, machine := range c.Machines {
		switch {
		case machine.Pool != pool || machine.Lingers:
		case machine.State == v1alpha1.WaitingForHostReason:
			lacks = true
		case machine.State != Running || machine.Stage != "" && machine.Stage != v1alpha1.MemberVoting:
			return false
		}
	}

	return lacks
}

func (c *Cluster) lines(only string) []console.Line {
	var lines []console.Line

	for _, machine := range c.Machines {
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

	for _, pool := range c.Pools {
		if pool.Troubles() != "" && (only == "" || pool.Name == only) {
			lines = append(lines, console.Line{Subject: pool.Object, Text: pool.Troubles()})
		}
	}

	if len(c.Waits) > 0 {
		lines = append(lines, console.Line{Subject: c.Name, Text: strings.Join(c.Waits, "\n")})
	}

	for _, machine := range c.Machines {
		if machine.Lingers && (only == "" || machine.Pool == only) {
			lines = append(lines, console.Line{Subject: machine.Host, Text: lingering(machine)})
		}
	}

	return lines
}

// Named sums up the cluster that the user named.
func Named(ctx context.Context, api *session.Session, name string) (Cluster, error) {
	cluster, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", name)
	if err != nil {
		return Cluster{}, err
	}

	return Read(ctx, api, cluster)
}
