package poolcmd

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/reconcile"
)

func newReboot() *cobra.Command {
	var waiting session.Waiting

	command := &cobra.Command{
		Use: "reboot CLUSTER POOL", Short: "Drain and reboot each node of a pool once, no more at a time than its maxUnavailable", Args: console.Exactly(2),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) error {
			pool, err := session.NamedConfigPool(ctx, api, arguments[0], arguments[1])
			if err != nil {
				return err
			}

			if err := checkReboot(pool); err != nil {
				return err
			}

			if err := console.Confirm(api.Command, "%s", rebootQuestion(pool)); err != nil {
				return err
			}

			request, err := requestReboot(ctx, api, pool)
			if err != nil {
				return err
			}

			goal := goals.RolloutOf(pool, func(pool configview.Pool) (bool, error) { return rebooted(pool, request) })
			goal.Begun = fmt.Sprintf("Pool %s is being rebooted. %s", pool.Name, goal.Begun)
			goal.Reached = fmt.Sprintf("Pool %s is rebooted.", pool.Name)

			return api.Await(ctx, waiting, goal)
		}),
	}
	goals.AddRolloutWaiting(command, &waiting)

	return command
}

func checkReboot(pool configview.Pool) error {
	switch cluster, spec := pool.Source.Cluster, pool.Settings.Spec; {
	case reconcile.Deleting(cluster) || reconcile.Paused(cluster, pool.Settings) || spec.Rollout.Revision == "":
		return pool.Refusal()
	case spec.Paused:
		return fmt.Errorf("the pool %s is paused; run `hostler config resume %s %[1]s` first", pool.Name, cluster.Name)
	case spec.Rollout.Failure != nil:
		// A new request is a new target, with which the revision that failed would be tried again.
		return fmt.Errorf("the rollout of the pool %s has halted on %s; `hostler config status %s` says why, and how to go on",
			pool.Name, spec.Rollout.Failure.HostName, cluster.Name)
	case pool.Rebooting():
		return fmt.Errorf("the pool %s is still being rebooted for an earlier request; follow that with `hostler config status %s --wait`",
			pool.Name, cluster.Name)
	default:
		return nil
	}
}

func rebootQuestion(pool configview.Pool) string {
	cluster := pool.Source.Cluster.Name
	question := fmt.Sprintf("Drain and reboot the %s of the pool %s in %s?", console.Count(len(pool.Nodes), "node"), pool.Name, cluster)

	if pool.Source.Deployment == nil && len(pool.Nodes) == 1 {
		return fmt.Sprintf("%s has one control plane member, so its API is away until that is back. %s", cluster, question)
	}

	return question
}

// requestReboot checks again on every copy that it writes against, since the question may have stood for long.
func requestReboot(ctx context.Context, api *session.Session, pool configview.Pool) (string, error) {
	var (
		earlier = pool.Settings.Spec.RebootRequest
		request = time.Now().UTC().Format("20060102T150405Z-") + reconcile.NewID()
		refusal error
	)

	err := session.Update(ctx, api, pool.Settings, func(settings *v1alpha1.NodeConfigPool) {
		if settings.Spec.RebootRequest != earlier {
			refusal = fmt.Errorf("somebody else has asked for a reboot meanwhile; follow it with `hostler config status %s --wait`", pool.Source.Cluster.Name)
		} else if refusal = checkReboot(configview.Pool{Name: pool.Name, Source: pool.Source, Settings: settings}); refusal == nil {
			settings.Spec.RebootRequest = request
		}
	})

	return request, cmp.Or(err, refusal)
}

func rebooted(pool configview.Pool, request string) (bool, error) {
	switch spec := pool.Settings.Spec; {
	case spec.RebootRequest != request:
		return false, fmt.Errorf("the reboot request was changed meanwhile; see `hostler config status %s`", pool.Source.Cluster.Name)
	// The last update lasts until its node has passed its checks and lost its cordon.
	case !pool.Rebooting() && len(spec.Rollout.Updates) == 0 && spec.Rollout.Failure == nil:
		return true, nil
	case spec.Rollout.Failure != nil && pool.State == configview.Stalled:
		return false, fmt.Errorf("the reboot has halted on %s: %s", spec.Rollout.Failure.HostName, spec.Rollout.Failure.Message)
	case pool.Stuck && pool.State != configview.Stalled:
		return false, pool.Refusal()
	default:
		// Fragments that cannot be merged hold up no reboot.
		return false, nil
	}
}
