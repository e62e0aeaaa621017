package rollout

import (
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
)

// Step is what is done for one update.
type Step string

// The steps.
const (
	Stay Step = ""
	// Drop forgets an update whose machine has left the pool.
	Drop Step = "drop"
	// Renumber gives an order a higher sequence than one that its host has from elsewhere.
	Renumber Step = "renumber"
	// CallOff replaces an order for which the agent has changed nothing.
	CallOff Step = "call off"
	// Redirect replaces an order that the agent has not taken up, and never may if its revision is gone.
	Redirect Step = "redirect"
	Queue    Step = "queue"
	TakeTurn Step = "take a turn"
	// Drain gives the permit when no pod is left.
	Drain Step = "drain"
	// Finish lifts the cordon, and gives the node's share back.
	Finish Step = "finish"
)

// Decision is a step, or the reason to stay.
type Decision struct {
	Step Step
	Wait reconcile.Wait
}

// Decide chooses an update's next step.
func Decide(s *Snapshot, record *v1alpha1.Rollout, update v1alpha1.NodeUpdate) Decision {
	member, found := s.memberOf(update)
	if !found {
		return Decision{Step: Drop}
	}

	given, answer := member.Host.ConfigOrder(), member.answer(update.Order)
	permitted := update.Order.Permit != v1alpha1.PermitNothing
	asking := answer.Needs != v1alpha1.PermitNothing && !permitted

	switch {
	case given.Sequence >= update.Order.Sequence && given != update.Order:
		return Decision{Step: Renumber}
	case given != update.Order:
		return stay("Updating", "%s is being given its order.", update.HostName)
	case update.Order.Revision == "" || ended(answer):
		return Decision{Step: Finish}
	case member.leaving() && !permitted,
		asking && (!member.connected() || !update.Undoing && (!aims(update.Order, record) || record.Failure != nil || s.resting())),
		// The way from two voters down to one needs the turn.
		asking && update.Stage != v1alpha1.UpdateOrdered && s.costsQuorum(member, answer):
		return Decision{Step: CallOff}
	case asking:
		return decidePermit(s, record, update, member)
	case !member.connected():
		return stay("WaitingForHost", "%s is being updated, and its agent is not connected. It may be rebooting, and it rolls back by "+
			"itself if the change cut it off. If it is gone for good, delete its Machine.", update.HostName)
	case answer.OrderID == "" && !permitted && !aims(update.Order, record) && record.Failure == nil && !s.resting() && !onTrial(record):
		return Decision{Step: Redirect}
	case answer.Step == "":
		return stay("Updating", "%s has yet to answer.", update.HostName)
	default:
		return stay("Updating", "%s is %s.", update.HostName, answer.Step)
	}
}

func decidePermit(s *Snapshot, record *v1alpha1.Rollout, update v1alpha1.NodeUpdate, member Member) Decision {
	switch wait := s.checkMembership(); {
	case !wait.Done() && !member.down():
		return Decision{Wait: wait}
	case s.costsQuorum(member, member.answer(update.Order)):
		return stay(disruption.WaitingForTurn, "%s is not drained while etcd has two voters, since it cannot do without either.", update.HostName)
	case update.Stage == v1alpha1.UpdateQueued:
		return Decision{Step: TakeTurn}
	case update.Stage == v1alpha1.UpdateDraining:
		return Decision{Step: Drain}
	}

	if out := s.unavailable(record, member); len(out) >= s.limit() && !member.down() {
		return stay(disruption.WaitingForTurn, "%s waits, since the pool's maxUnavailable is %d and these are down or about to be: %s.",
			update.HostName, s.limit(), reconcile.Names(out))
	}

	return Decision{Step: Queue}
}

// checkMembership keeps a control plane's members running while etcd gains or loses one.
func (s *Snapshot) checkMembership() reconcile.Wait {
	if s.ControlPlane == nil {
		return reconcile.Wait{}
	}

	for _, member := range s.ControlPlane.Spec.Membership.Members {
		if member.Stage == v1alpha1.MemberJoining {
			return reconcile.Waitf(disruption.WaitingForTurn, "No member is disturbed while %s joins the control plane.", member.MachineName)
		}
	}

	return reconcile.Wait{}
}

// costsQuorum is false for the only member, which has no better time to wait for.
func (s *Snapshot) costsQuorum(member Member, answer v1alpha1.ConfigReport) bool {
	if s.ControlPlane == nil || answer.Needs != v1alpha1.PermitReboot || member.down() {
		return false
	}

	voters := 0

	for _, other := range s.ControlPlane.Spec.Membership.Members {
		if other.Stage == v1alpha1.MemberVoting || other.Stage == v1alpha1.MemberLeaving {
			voters++
		}
	}

	return voters == 2
}

// unavailable names the pool's other nodes that are down, or that have been let past this check.
func (s *Snapshot) unavailable(record *v1alpha1.Rollout, self Member) (names []string) {
	for _, member := range s.Members {
		passed := slices.ContainsFunc(record.Updates, func(update v1alpha1.NodeUpdate) bool {
			return update.HostName == member.Host.Name && update.Stage != v1alpha1.UpdateOrdered
		})

		if member != self && (passed || member.joined() && member.down()) {
			names = append(names, member.Host.Name)
		}
	}

	return names
}

func stay(reason, format string, arguments ...any) Decision {
	return Decision{Wait: reconcile.Waitf(reason, format, arguments...)}
}
