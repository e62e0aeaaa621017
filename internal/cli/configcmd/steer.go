package configcmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/reconcile"
)

// steering is a command that changes one pool's settings.
type steering struct {
	api     *session.Session
	pool    configview.Pool
	waiting session.Waiting
	// rest has the arguments after the cluster and the pool.
	rest []string
}

func newSteering(use, short string, arguments int, run func(*steering, context.Context) error) *cobra.Command {
	s := &steering{}

	command := &cobra.Command{
		Use: use, Short: short, Args: console.Exactly(arguments),
		RunE: session.Run(func(ctx context.Context, api *session.Session, arguments []string) (err error) {
			s.api, s.rest = api, arguments[2:]
			if s.pool, err = session.NamedConfigPool(ctx, api, arguments[0], arguments[1]); err != nil {
				return err
			}

			return run(s, ctx)
		}),
	}
	goals.AddRolloutWaiting(command, &s.waiting)

	return command
}

func newPause() *cobra.Command {
	return newSteering("pause CLUSTER POOL", "Begin no further update in a pool; a node that is being changed finishes", 2, (*steering).pause)
}

func newResume() *cobra.Command {
	return newSteering("resume CLUSTER POOL", "Let a paused pool go on", 2, (*steering).resume)
}

func newPin() *cobra.Command {
	return newSteering("pin CLUSTER POOL REVISION", "Roll out an earlier revision, and stay there whatever the NodeConfigs say", 3, (*steering).pin)
}

func newUnpin() *cobra.Command {
	return newSteering("unpin CLUSTER POOL", "Let a pool follow its NodeConfigs again", 2, (*steering).unpin)
}

func newRetry() *cobra.Command {
	return newSteering("retry CLUSTER POOL", "Try the revision at which a rollout has halted once more", 2, (*steering).retry)
}

func (s *steering) pause(ctx context.Context) error {
	if err := s.change(ctx, func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Paused = true }); err != nil {
		return err
	}

	// A node is chosen by compare-and-swap on these settings, so none is after this write.
	goal := goals.RolloutOf(s.pool, func(pool configview.Pool) (bool, error) { return len(pool.Settings.Spec.Rollout.Updates) == 0, nil })
	goal.Begun = fmt.Sprintf("Pool %s is paused. A node that is being changed finishes; see `hostler config status %s`.", s.pool.Name, s.cluster())
	goal.Reached = fmt.Sprintf("Pool %s is paused, and no node is being changed.", s.pool.Name)

	return s.api.Await(ctx, s.waiting, goal)
}

func (s *steering) resume(ctx context.Context) error {
	return s.changeAndFollow(ctx, "is resumed", func(spec *v1alpha1.NodeConfigPoolSpec) { spec.Paused = false })
}

func (s *steering) pin(ctx context.Context) error {
	entries, err := readHistory(ctx, s.api, s.pool)
	if err != nil {
		return err
	}

	name, err := chooseRevision(entries, s.rest[0])
	if err != nil {
		return fmt.Errorf("%w; see `hostler config history %s %s`", err, s.cluster(), s.pool.Name)
	}

	return s.changeAndFollow(ctx, "is pinned to "+configview.Short(name), func(spec *v1alpha1.NodeConfigPoolSpec) { spec.PinnedRevision = name })
}

func (s *steering) unpin(ctx context.Context) error {
	return s.changeAndFollow(ctx, "follows its NodeConfigs", func(spec *v1alpha1.NodeConfigPoolSpec) { spec.PinnedRevision = "" })
}

func (s *steering) retry(ctx context.Context) error {
	halted := *s.pool.Settings.Spec.Rollout.DeepCopy()
	if halted.Failure == nil {
		return fmt.Errorf("the pool %s has not halted, so there is nothing to retry; see `hostler config status %s`", s.pool.Name, s.cluster())
	}

	// A node that is still rolling back would halt the rollout again at once.
	if nodes := rollingBack(s.pool); len(nodes) > 0 {
		goal := goals.RolloutOf(s.pool, func(pool configview.Pool) (bool, error) { return len(rollingBack(pool)) == 0, nil })
		goal.Begun = fmt.Sprintf("Nothing is retried until these have rolled back: %s. Run this again then.", reconcile.Names(nodes))
		goal.Reached = "The rollback is over."

		if err := s.api.Await(ctx, session.Waiting{Timeout: s.waiting.Timeout}, goal); err != nil {
			return err
		}
	}

	return s.changeAndFollow(ctx, "tries "+configview.Short(halted.Revision)+" again", func(spec *v1alpha1.NodeConfigPoolSpec) {
		// The user has not seen any other failure.
		if now := &spec.Rollout; now.Failure != nil && *now.Failure == *halted.Failure && now.Revision == halted.Revision {
			now.Failure = nil
		}
	})
}

func rollingBack(pool configview.Pool) (names []string) {
	for _, update := range pool.Settings.Spec.Rollout.Updates {
		if slices.ContainsFunc(pool.Nodes, func(node configview.Node) bool { return node.Name == update.HostName && node.Failure != "" }) {
			names = append(names, update.HostName)
		}
	}

	return names
}

func (s *steering) cluster() string { return s.pool.Source.Cluster.Name }

func (s *steering) change(ctx context.Context, change func(*v1alpha1.NodeConfigPoolSpec)) error {
	return session.Update(ctx, s.api, s.pool.Settings, func(settings *v1alpha1.NodeConfigPool) { change(&settings.Spec) })
}

// changeAndFollow takes words that follow the pool's name in a sentence.
func (s *steering) changeAndFollow(ctx context.Context, done string, change func(*v1alpha1.NodeConfigPoolSpec)) error {
	if err := s.change(ctx, change); err != nil {
		return err
	}

	if s.pool.Settings.Spec.Paused {
		return console.Say(s.api.Command, "Pool %s %s, but it is paused: no node changes until `hostler config resume %s %[1]s`.",
			s.pool.Name, done, s.cluster())
	}

	goal := goals.RolloutOf(s.pool, goals.RolledOut)
	goal.Begun = fmt.Sprintf("Pool %s %s. %s", s.pool.Name, done, goal.Begun)
	goal.Reached = fmt.Sprintf("Pool %s %s. Its nodes are updated.", s.pool.Name, done)

	return s.api.Await(ctx, s.waiting, goal)
}
