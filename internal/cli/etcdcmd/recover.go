package etcdcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/recovery"
)

// rebuilding is either command.
type rebuilding struct {
	restore bool
	request v1alpha1.Recovery
	dryRun  bool
	waiting session.Waiting
}

func newRecover() *cobra.Command {
	return new(rebuilding).command("recover CLUSTER", "Rebuild a cluster that has lost its quorum, from its best surviving member")
}

func newRestore() *cobra.Command {
	flags := &rebuilding{restore: true}

	command := flags.command("restore CLUSTER", "Take a cluster back to a snapshot, even with every control plane host gone")
	command.Flags().StringVar(&flags.request.Snapshot, "snapshot", "", "its name (default: the newest)")

	return command
}

func (r *rebuilding) command(use, short string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: console.Exactly(1), RunE: session.Run(r.run)}
	command.Flags().StringVar(&r.request.HostName, "host", "", "the member to rebuild on (default: the one with the latest data)")
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "say what would be lost, and change nothing")
	r.waiting.AddTo(command)

	return command
}

func (r *rebuilding) run(ctx context.Context, api *session.Session, arguments []string) error {
	cluster := arguments[0]

	controlPlane, err := controlPlaneOf(ctx, api, cluster)
	if err != nil {
		return err
	}

	owner, err := session.Named[clusterv1.Cluster](ctx, api, "cluster", cluster)
	if err != nil {
		return err
	}

	// The request would be carried out whenever the pause ends.
	if reconcile.Paused(owner, controlPlane) {
		return errors.New("nothing was changed: the cluster is paused")
	}

	if r.restore && r.request.Snapshot == "" {
		if r.request.Snapshot, err = newest(ctx, api, controlPlane); err != nil {
			return err
		}
	}

	// The same command again only waits, as after a lost terminal.
	if r.repeats(controlPlane) && !seedAway(ctx, api, controlPlane) {
		return api.Await(ctx, r.waiting, rebuilt(controlPlane, controlPlane.Spec.Membership.Rebuild.Number))
	}

	plan, err := recovery.Consider(ctx, api, controlPlane, r.request)
	if err != nil {
		return err
	}

	if plan.Refusal != "" {
		return errors.New("nothing was changed: " + plan.Refusal)
	}

	losses, err := lossesOf(ctx, api, controlPlane, plan)
	if err = cmp.Or(err, console.Say(api.Command, "%s", strings.Join(losses, "\n"))); err != nil || r.dryRun {
		return err
	}

	if err := console.Confirm(api.Command, "Rebuild the etcd of %s? This cannot be taken back.", cluster); err != nil {
		return err
	}

	// What is done is what was said.
	if plan.Seed != nil {
		r.request.HostName = plan.Seed.Name()
	}

	err = session.Update(ctx, api, controlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		spec := &controlPlane.Spec
		r.request.Number = 1 + max(cmp.Or(spec.Recovery, &v1alpha1.Recovery{}).Number, cmp.Or(spec.Membership.Rebuild, &v1alpha1.Rebuild{}).Number)
		spec.Recovery = &r.request
	})
	if err != nil {
		return err
	}

	return api.Await(ctx, r.waiting, rebuilt(controlPlane, r.request.Number))
}

// repeats reports whether the same was asked for before, and its cluster is still being rebuilt, or runs and still lacks members.
func (r *rebuilding) repeats(controlPlane *v1alpha1.ControlPlane) bool {
	last := controlPlane.Spec.Membership.Rebuild
	if last == nil || last.Snapshot != r.request.Snapshot || last.Refusal != "" || r.request.HostName != "" || r.dryRun {
		return false
	}

	return controlPlane.Rebuilding() != nil || len(controlPlane.Voters()) < int(ptr.Deref(controlPlane.Spec.Replicas, 1)) &&
		meta.IsStatusConditionTrue(controlPlane.Status.Conditions, v1alpha1.AvailableCondition) &&
		slices.ContainsFunc(controlPlane.Voters(), func(member v1alpha1.Member) bool { return member.MachineName == last.Seed })
}

// seedAway reports whether the recovery that is under way depends on a member that may never answer.
func seedAway(ctx context.Context, reader client.Reader, controlPlane *v1alpha1.ControlPlane) bool {
	var hosts v1alpha1.HostList

	seed := controlPlane.Spec.Membership.Rebuild.Seed
	if seed == "" || reader.List(ctx, &hosts, client.InNamespace(controlPlane.Namespace)) != nil {
		return false
	}

	for _, host := range hosts.Items {
		if host.Spec.Claim != nil && host.Spec.Claim.MachineName == seed {
			return host.Status.Connection == nil
		}
	}

	return true
}

func newest(ctx context.Context, reader client.Reader, controlPlane *v1alpha1.ControlPlane) (string, error) {
	var (
		snapshots v1alpha1.EtcdSnapshotList
		found     *v1alpha1.EtcdSnapshot
	)

	if err := reader.List(ctx, &snapshots, client.InNamespace(controlPlane.Namespace)); err != nil {
		return "", err
	}

	for i := range snapshots.Items {
		snapshot := &snapshots.Items[i]
		own := snapshot.Spec.Stored != nil && controlPlane.Initialised() && snapshot.Spec.Attempt.Lineage == controlPlane.Lineage()

		if own && !reconcile.Deleting(snapshot) && (found == nil || found.Spec.Attempt.Began.Before(&snapshot.Spec.Attempt.Began)) {
			found = snapshot
		}
	}

	if found == nil {
		return "", fmt.Errorf("the cluster has no stored snapshot; see `hostler etcd list %s`", reconcile.OwningCluster(controlPlane))
	}

	return found.Name, nil
}

// rebuilt is reached when the control plane is whole again, or has no host to become so.
func rebuilt(known *v1alpha1.ControlPlane, number int64) session.Goal {
	cluster := reconcile.OwningCluster(known)

	var done bool

	goal := goals.Cluster(client.ObjectKey{Namespace: known.Namespace, Name: cluster}, v1alpha1.ControlPlanePool,
		func(summary *overview.Cluster) (bool, error) {
			if summary == nil {
				return false, errors.New("the cluster was deleted meanwhile")
			}

			return done && (summary.Pool(v1alpha1.ControlPlanePool).Settled || summary.LacksHosts(v1alpha1.ControlPlanePool)), nil
		})
	look := goal.Look

	goal.Begun = fmt.Sprintf("The etcd of %s is being rebuilt. See `hostler cluster show %[1]s`.", cluster)
	goal.Reached = fmt.Sprintf("The etcd of %s is rebuilt. The former members' hosts are quarantined: `hostler host release` frees one, "+
		"also for a member that still has no host, and `hostler host remove --force` forgets one that is gone.", cluster)
	goal.Look = func(ctx context.Context, reader client.Reader) ([]console.Line, bool, error) {
		controlPlane, err := reconcile.Find[v1alpha1.ControlPlane](ctx, reader, known.Namespace, known.Name)
		if controlPlane == nil {
			return nil, false, cmp.Or(err, errors.New("the cluster was deleted meanwhile"))
		}

		if answer := controlPlane.Spec.Membership.Rebuild; answer != nil && answer.Number >= number {
			if done = answer.Stage == v1alpha1.RebuildDone; answer.Refusal != "" {
				return nil, false, errors.New("nothing was changed: " + answer.Refusal)
			}
		}

		return look(ctx, reader)
	}

	return goal
}
