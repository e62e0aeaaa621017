package servercmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/settle"
)

const (
	agentPatience = time.Minute
	agentPoll     = time.Second
	settleTries   = 5
)

type settling struct {
	dryRun  bool
	anyway  []string
	timeout time.Duration
}

func newSettle() *cobra.Command {
	var settling settling

	command := &cobra.Command{
		Use:   "settle",
		Short: "Show where the hosts differ from a restored backup, settle that, and resume",
		Long:  "It covers every namespace, says first what it will do, and asks. A cluster that is in doubt stays paused, for a later run.",
		Args:  console.Exactly(0),
		RunE:  session.Run(settling.run),
	}

	flags := command.Flags()
	flags.BoolVar(&settling.dryRun, "dry-run", false, "only show the differences and the plan")
	flags.StringSliceVar(&settling.anyway, "anyway", nil, "resume these clusters, as [NAMESPACE/]NAME, in spite of doubts")
	flags.DurationVar(&settling.timeout, "timeout", agentPatience, "how long to wait for agents that have not reported")

	return command
}

func (s *settling) run(ctx context.Context, api *session.Session, _ []string) error {
	plan, err := s.awaitAgents(ctx, api)
	if err != nil {
		return err
	}

	if !plan.Held && len(plan.Clusters) == 0 {
		return console.Say(api.Command, "There is nothing to settle.")
	}

	shown := describePlan(plan)
	if err := console.Say(api.Command, "%s", shown); err != nil || s.dryRun {
		return err
	}

	if err := console.Confirm(api.Command, "Settle it so?"); err != nil {
		return err
	}

	// Agents go on reporting while a person reads, which moves their Hosts' versions.
	for try := 1; ; try++ {
		fresh, _, err := s.decide(ctx, api)
		if err != nil {
			return err
		}

		if !fresh.Within(plan) {
			return errors.New("a host has changed meanwhile; run `hostler server settle` again to see how")
		}

		if err = settle.Apply(ctx, api, fresh); err == nil {
			break
		} else if !reconcile.IsStale(err) || try == settleTries {
			return fmt.Errorf("%w; run `hostler server settle` again to go on", err)
		}
	}

	return conclude(api, plan)
}

func (s *settling) awaitAgents(ctx context.Context, api *session.Session) (settle.Plan, error) {
	plan, silent, err := s.decide(ctx, api)
	if err != nil || silent == 0 || !plan.Held {
		return plan, err
	}

	console.Remark(api.Command, "Waiting up to %s for %s to report.", s.timeout, console.Count(silent, "host"))

	// The reads take the outer context, so that the end of the wait cuts none short.
	_ = wait.PollUntilContextTimeout(ctx, agentPoll, s.timeout, false, func(context.Context) (bool, error) {
		plan, silent, err = s.decide(ctx, api)

		return silent == 0, err
	})

	return plan, errors.Join(err, ctx.Err())
}

func (s *settling) decide(ctx context.Context, api *session.Session) (plan settle.Plan, silent int, err error) {
	snapshot, err := settle.Observe(ctx, api, time.Now())
	if err != nil {
		return plan, 0, err
	}

	var anyway []client.ObjectKey

	for _, name := range s.anyway {
		key := client.ObjectKey{Namespace: api.Namespace, Name: name}
		if namespace, name, qualified := strings.Cut(name, "/"); qualified {
			key = client.ObjectKey{Namespace: namespace, Name: name}
		}

		if !snapshot.HasCluster(key) {
			return plan, 0, fmt.Errorf("--anyway: there is no cluster %s", key)
		}

		anyway = append(anyway, key)
	}

	return settle.Decide(snapshot, anyway...), snapshot.Silent(), nil
}

func conclude(api *session.Session, plan settle.Plan) error {
	var left []string

	for _, cluster := range slices.DeleteFunc(plan.Clusters, func(cluster settle.ClusterPlan) bool { return cluster.Settles }) {
		left = append(left, cluster.Namespace+"/"+cluster.Name)
	}

	if len(left) > 0 {
		return fmt.Errorf("the server has resumed, but these clusters stay paused: %s; clear the doubts and settle again, or pass --anyway",
			strings.Join(left, ", "))
	}

	return console.Say(api.Command, "The restore is settled, and the server has resumed.")
}

func describePlan(plan settle.Plan) string {
	var text strings.Builder

	section := func(heading string, doubts []string, findings settle.Findings) {
		text.WriteString(heading + "\n")

		for _, part := range []struct {
			label string
			lines []string
		}{{"In doubt", doubts}, {"Differs", findings.Differences}, {"Cannot be undone", findings.Losses}} {
			for _, line := range part.lines {
				text.WriteString(console.Indent(part.label + ": " + line))
			}
		}
	}

	for _, cluster := range plan.Clusters {
		outcome := "resumes"

		switch {
		case !cluster.Settles:
			outcome = "stays paused, and none of this is done"
		case cluster.WasPaused:
			outcome = "is settled, and stays paused as it was in the backup"
		case len(cluster.Doubts)+len(cluster.Differences)+len(cluster.Losses) == 0:
			outcome = "is as in the backup, and resumes"
		}

		section(fmt.Sprintf("Cluster %s/%s %s.", cluster.Namespace, cluster.Name, outcome), cluster.Doubts, cluster.Findings)
	}

	if plan.Held {
		section("The server's controllers start. The EC2 sweep spares every instance from before the restore.", nil, plan.Others)
	}

	return strings.TrimSuffix(text.String(), "\n")
}
