package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

// longestUpdate covers a slow boot and the checks, and both again for a rollback.
const longestUpdate = 45 * time.Minute

const (
	notBack = "the host did not come back from the change"
	notWell = "its Node was down after the change, and its Machine was replaced"
)

// Aim points the record at what the settings ask for, and halts it if a node has failed to get there.
func Aim(s *Snapshot, record *v1alpha1.Rollout) {
	wanted, reboot := s.wanted(), s.Settings.Spec.RebootRequest

	// Even a paused pool needs a first target for its new machines.
	if wanted != "" && (wanted != record.Revision || reboot != record.Reboot) && (!s.resting() || record.Revision == "") {
		record.Revision, record.Reboot, record.Proven, record.Failure = wanted, reboot, false, nil
	}

	for i, update := range record.Updates {
		member, found := s.memberOf(update)
		if !found || record.Failure != nil || !aims(update.Order, record) {
			continue
		}

		answer := member.answer(update.Order)
		begun := update.Order.Permit != v1alpha1.PermitNothing || answer.OrderID != "" && answer.Needs == v1alpha1.PermitNothing

		switch {
		case answer.Failure != "":
			halt(record, update, answer.Failure)
		// A Node that has just joined is down for some seconds, and so is chosen first. Once it is up, it is judged like any other.
		case !begun && !member.down():
			record.Updates[i].WasDown = false
		case !begun || update.WasDown:
		// A change that takes no turn suspends no repair, which may so come before the node has been judged.
		case ended(answer) && !record.Proven && member.leaving() && member.down():
			halt(record, update, notWell)
		case ended(answer):
		// A change after which a host does not boot would otherwise take one after another, as each is replaced.
		case !member.connected() && (member.leaving() || !s.Now.Before(update.Since.Add(longestUpdate))):
			halt(record, update, notBack)
		case !s.Now.Before(update.Since.Add(longestUpdate)):
			halt(record, update, fmt.Sprintf("it has not ended its update within %s, and is %s", longestUpdate, answer.Step))
		}
	}
}

// atStake reports whether a failure of the update would halt the rollout.
func atStake(record *v1alpha1.Rollout, update v1alpha1.NodeUpdate) bool {
	return record.Failure == nil && aims(update.Order, record) && !update.WasDown
}

func halt(record *v1alpha1.Rollout, update v1alpha1.NodeUpdate, reason string) {
	if record.Failure != nil {
		return
	}

	record.Failure = &v1alpha1.RolloutFailure{HostName: update.HostName, Message: reason}

	// A pool that had no node yet has called the revision stable untried.
	if !record.Proven && record.Stable == record.Revision {
		record.Stable = update.Previous
	}
}

// wanted returns the revision that the settings ask for. It is empty if there is none yet.
func (s *Snapshot) wanted() string {
	if s.PinMissing {
		return ""
	}

	return cmp.Or(s.Settings.Spec.PinnedRevision, s.Settings.Status.LatestRevision)
}

// Choose returns the members that are to be updated next.
func Choose(s *Snapshot, record *v1alpha1.Rollout) []Member {
	if record.Revision == "" || record.Failure != nil || s.resting() {
		return nil
	}

	free := s.limit() - len(record.Updates)

	if !record.Proven {
		if onTrial(record) {
			return nil
		}

		free = min(free, 1)
	}

	candidates := slices.DeleteFunc(s.behind(record), func(member Member) bool { return !member.connected() })

	// A node that is down or has failed costs nothing more, and the new target may be its cure.
	rank := func(member Member) int {
		if member.down() || member.Host.ConfigReport().Failure != "" {
			return 0
		}

		return 1
	}
	slices.SortStableFunc(candidates, func(a, b Member) int { return cmp.Compare(rank(a), rank(b)) })

	return candidates[:max(0, min(free, len(candidates)))]
}

// onTrial reports whether a first node is on its way to a target that no other may follow to yet.
func onTrial(record *v1alpha1.Rollout) bool {
	return !record.Proven && slices.ContainsFunc(record.Updates, func(update v1alpha1.NodeUpdate) bool { return aims(update.Order, record) })
}

// behind returns the nodes that have yet to be chosen for the target.
func (s *Snapshot) behind(record *v1alpha1.Rollout) []Member {
	return slices.DeleteFunc(slices.Clone(s.Members), func(member Member) bool {
		return !member.joined() || member.leaving() || !member.outdated(record) || updating(record, member)
	})
}

func updating(record *v1alpha1.Rollout, member Member) bool {
	return slices.ContainsFunc(record.Updates, func(update v1alpha1.NodeUpdate) bool { return update.ClaimID == member.Host.Spec.Claim.ID })
}

func begin(member Member, order v1alpha1.ConfigOrder, now time.Time) v1alpha1.NodeUpdate {
	return v1alpha1.NodeUpdate{
		HostName: member.Host.Name, ClaimID: member.Host.Spec.Claim.ID, MachineName: member.Machine.Name,
		Order: order, Stage: v1alpha1.UpdateOrdered, Since: metav1.NewTime(now).Rfc3339Copy(), WasDown: member.down(),
		Previous: member.Host.ConfigReport().Current,
	}
}

// Settle calls the target stable once the rollout has nothing left to do. Hosts that are away do not hold up one that is proven.
func Settle(s *Snapshot, record *v1alpha1.Rollout) {
	waits := slices.ContainsFunc(s.behind(record), func(member Member) bool { return member.connected() || !record.Proven })

	if record.Failure == nil && len(record.Updates) == 0 && !waits {
		record.Stable = record.Revision
	}
}

// Arrival returns the revision for a host that has not joined.
func Arrival(s *Snapshot, record *v1alpha1.Rollout) string { return record.ForNewMachines(s.resting()) }
