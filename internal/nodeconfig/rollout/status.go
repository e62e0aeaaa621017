package rollout

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Progress sorts a pool's members by where they stand.
type Progress struct {
	Updated int32
	// Degraded members may count as updated too.
	Degraded []Member
	// These name hosts.
	Behind, Away, Arriving []string
}

// ProgressOf sums a pool up.
func ProgressOf(s *Snapshot, record *v1alpha1.Rollout) (progress Progress) {
	for _, member := range s.Members {
		if member.Host.ConfigState() == v1alpha1.ConfigDegraded {
			progress.Degraded = append(progress.Degraded, member)
		}

		switch name := member.Host.Name; {
		case member.leaving():
		case updating(record, member):
			progress.Behind = append(progress.Behind, name)
		case member.joined() && member.outdated(record) && !member.connected():
			progress.Away = append(progress.Away, name)
		case member.joined() && member.outdated(record):
			progress.Behind = append(progress.Behind, name)
		case !member.joined() || !ended(member.answer(member.Host.ConfigOrder())):
			progress.Arriving = append(progress.Arriving, name)
		default:
			progress.Updated++
		}
	}

	return progress
}

// Outcome says why the pool has not reached what its settings ask for. The waits are those of its updates.
func Outcome(s *Snapshot, record *v1alpha1.Rollout, progress Progress, waits []reconcile.Wait) reconcile.Wait {
	spec, merged := s.Settings.Spec, reconcile.WaitOf(s.Settings.Status.Conditions, v1alpha1.MergedCondition)
	pending := s.wanted() != record.Revision || spec.RebootRequest != record.Reboot || len(progress.Behind)+len(progress.Away) > 0

	switch {
	case s.PinMissing:
		return reconcile.Waitf(v1alpha1.RevisionMissingReason, "The pool has no revision %s to pin. `hostler config history %s` lists those that it has.",
			spec.PinnedRevision, s.Pool.Cluster.Name)
	case !merged.Done() && spec.PinnedRevision == "":
		return merged
	case record.Revision == "":
		return reconcile.Waitf("WaitingForRevision", "The pool's fragments have not been merged yet.")
	case record.Failure != nil:
		return reconcile.Waitf(v1alpha1.RolloutHaltedReason, "%s failed on %s, and goes to no other node. Change the NodeConfigs, pin an earlier "+
			"revision, or mend the host and run `hostler config retry %s %s`.\n%s",
			record.Revision, record.Failure.HostName, s.Pool.Cluster.Name, s.Pool.Short, record.Failure.Message)
	case len(waits) > 0:
		return waits[max(0, slices.IndexFunc(waits, func(wait reconcile.Wait) bool { return wait.Reason == v1alpha1.DrainBlockedReason }))]
	case spec.Paused && pending:
		return reconcile.Waitf(v1alpha1.RolloutPausedReason, "The pool is paused. `hostler config resume %s %s` lets it go on.",
			s.Pool.Cluster.Name, s.Pool.Short)
	case len(progress.Behind) > 0:
		return reconcile.Waitf("Updating", "These are yet to be updated: %s.", reconcile.Names(progress.Behind))
	case len(progress.Away) > 0:
		return reconcile.Waitf(v1alpha1.HostsAwayReason, "These are updated when their agents connect: %s.", reconcile.Names(progress.Away))
	case len(progress.Degraded) > 0:
		host := progress.Degraded[0].Host
		report := host.ConfigReport()

		return reconcile.Waitf(v1alpha1.DegradedReason, "%s is degraded: %s", host.Name,
			cmp.Or(report.Failure, strings.Join(report.Drift, "; "), report.Step))
	case len(progress.Arriving) > 0:
		return reconcile.Waitf("WaitingForMachines", "These have yet to join and pass their checks: %s.", reconcile.Names(progress.Arriving))
	default:
		return reconcile.Wait{}
	}
}

func (p *pass) report(ctx context.Context, fault error) error {
	// A pass that lost a race knows too little to say why the pool waits. The next one comes at once.
	if fault != nil && reconcile.IsStale(fault) {
		return nil
	}

	progress := ProgressOf(p.Snapshot, p.record)
	wait := cmp.Or(reconcile.Failure(fault), Outcome(p.Snapshot, p.record, progress, p.waits))

	return reconcile.PatchStatus(ctx, p.Client, p.Settings, func(settings *v1alpha1.NodeConfigPool) {
		status := &settings.Status
		status.Machines, status.Updated, status.Degraded = int32(len(p.Members)), progress.Updated, int32(len(progress.Degraded))
		reconcile.SetOutcome(&status.Conditions, settings, wait)
	})
}
