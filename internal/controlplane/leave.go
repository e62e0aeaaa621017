package controlplane

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
)

// endRemoval acts on a survivor's word that the removal is done. That alone lets a member's data go.
func endRemoval(snapshot *Snapshot) Decision {
	removal := snapshot.ControlPlane.Spec.Membership.Removal
	if removal == nil || snapshot.Members.find(func(member *Member) bool { return member.report().ConfirmedRemoval == removal.ID }) == nil {
		return Decision{}
	}

	if member := snapshot.Members.at(v1alpha1.MemberLeaving).find(func(member *Member) bool { return names(removal, member) }); member != nil {
		return Decision{Action: Strike, Member: member}
	}

	return Decision{Action: Withdraw}
}

func names(removal *v1alpha1.Removal, member *Member) bool {
	return removal != nil && (removal.PeerURL == member.PeerURL || removal.EtcdID != "" && removal.EtcdID == member.EtcdID)
}

// depart takes every doomed member, and every orphan of a join, through the same steps. One removal is asked for at a time.
func depart(snapshot *Snapshot) Decision {
	var (
		due     = snapshot.orphans()
		waiting Decision
	)

	for _, member := range snapshot.doomed() {
		switch decision := snapshot.nextStep(member); {
		case decision.Action == Remove:
			due = append(due, decision.Removal)
		case decision.Action != None:
			return decision
		case waiting.Wait.Done():
			waiting = decision
		}
	}

	asked := snapshot.ControlPlane.Spec.Membership.Removal

	switch {
	case asked != nil && slices.ContainsFunc(due, func(removal v1alpha1.Removal) bool { return covers(asked, removal) }):
		return snapshot.awaitRemoval(asked)
	case len(due) > 0:
		return Decision{Action: Remove, Removal: due[0]}
	case asked != nil:
		return Decision{Action: Withdraw}
	default:
		return waiting
	}
}

// covers holds on to a request whose member has already vanished from the view.
func covers(asked *v1alpha1.Removal, due v1alpha1.Removal) bool {
	return asked.PeerURL == due.PeerURL && (due.EtcdID == "" || due.EtcdID == asked.EtcdID)
}

// doomed returns the members that have yet to leave etcd. The dead come first, since they hold up the others, then one that has its turn.
func (s *Snapshot) doomed() Members {
	hasTurn := func(member *Member) bool { return member.Machine != nil && s.Budget.TurnOf(member.Machine) != nil }
	members := s.Members.admitted().where(func(member *Member) bool { return member.doomed() || member.Stage == v1alpha1.MemberLeaving })

	slices.SortStableFunc(members, func(a, b *Member) int {
		return cmp.Or(prefer(!s.View.healthy(a), !s.View.healthy(b)), prefer(hasTurn(a), hasTurn(b)))
	})

	return members
}

// nextStep keeps the order: leave the endpoint, drain, and leave etcd. The agents hand over leadership as part of the last.
func (s *Snapshot) nextStep(member *Member) Decision {
	refusal := s.checkDeparture(member)

	switch {
	case member.Stage != v1alpha1.MemberLeaving && refusal.Done():
		return s.dismiss(member)
	case member.Stage != v1alpha1.MemberLeaving:
		return Decision{Wait: refusal}
	case !s.stoodDown(member):
		return waitFor("Leaving", "%s is leaving, and has yet to stand down.", member)
	case member.hooked(v1alpha1.BalancedAnnotation) && s.View.healthy(member):
		return waitFor("Leaving", "%s is leaving the load balancer. If this lasts, see the EC2Cluster's condition %s.", member, v1alpha1.BalancedCondition)
	case member.hooked(v1alpha1.TurnHook):
		return Decision{Action: Drain, Member: member}
	case member.Machine != nil && !reconcile.Drained(member.Machine):
		return awaitDrain(member)
	case !refusal.Done():
		return Decision{Wait: refusal}
	case s.Members.seated().find(func(other *Member) bool { return other != member && other.connected() }) == nil:
		// A request that nobody can carry out would hold up the join of one who can.
		return waitFor("WaitingForAgents", "%s is removed from etcd by the agent of another member, and none is connected.", member)
	}

	removal := v1alpha1.Removal{PeerURL: member.PeerURL, EtcdID: member.EtcdID}
	if entry := s.View.entry(member); entry != nil {
		removal = v1alpha1.Removal{PeerURL: entry.PeerURL, EtcdID: entry.ID}
	}

	return Decision{Action: Remove, Removal: removal}
}

// checkDeparture says why a member may not go now. One that works goes only from a control plane that is whole.
func (s *Snapshot) checkDeparture(member *Member) reconcile.Wait {
	entry := s.View.entry(member)

	if !member.served() || !s.View.healthy(member) {
		return s.View.checkRemoval(entry)
	}

	if s.direct() {
		return lastMember(member)
	}

	if joining := s.Members.admitted().find(func(other *Member) bool { return !other.served() }); joining != nil {
		return reconcile.Waitf("Joining", "%s leaves once the join of %s has ended.", member, joining)
	}

	if len(s.Members.admitted().where(s.View.healthy)) < s.replicas() {
		return cmp.Or(s.View.checkRemoval(entry), reconcile.Waitf("WaitingForSpare",
			"%s leaves once the control plane has all of its %d members. That may take another free host.", member, s.replicas()))
	}

	return s.View.checkRemoval(entry)
}

func (s *Snapshot) dismiss(member *Member) Decision {
	if !s.needsTurn(member) {
		return Decision{Action: Dismiss, Member: member}
	}

	if other := s.Members.at(v1alpha1.MemberLeaving).find(s.View.healthy); other != nil {
		return waitFor("Leaving", "%s leaves after %s.", member, other)
	}

	if wait := s.Budget.Check(member.Machine, disruption.Deletion); !wait.Done() {
		return Decision{Wait: wait}
	}

	return Decision{Action: Dismiss, Member: member}
}

func (s *Snapshot) needsTurn(member *Member) bool {
	return member.Machine != nil && member.served() && s.View.healthy(member)
}

// stoodDown reports whether a member has given up the endpoint and any join. One whose agent cannot say so is not waited for long.
func (s *Snapshot) stoodDown(member *Member) bool {
	if member.connected() {
		return member.report().Leaving && (!member.report().HoldsVirtualIP || !s.View.healthy(member))
	}

	return member.stopped() || member.served() && !s.View.healthy(member) || member.lostFor(s.Now) >= patience
}

// orphans returns the removals of what failed joins have left in etcd. A member that somebody else added and started stays.
func (s *Snapshot) orphans() []v1alpha1.Removal {
	var removals []v1alpha1.Removal

	for _, entry := range s.View.strangers(s.Members) {
		ours := entry.Name == "" || slices.Contains(s.ControlPlane.Spec.Membership.FormerPeers, entry.PeerURL)
		if ours && s.View.checkRemoval(&entry).Done() {
			removals = append(removals, v1alpha1.Removal{PeerURL: entry.PeerURL, EtcdID: entry.ID})
		}
	}

	return removals
}

func (s *Snapshot) awaitRemoval(removal *v1alpha1.Removal) Decision {
	decision := waitFor("Leaving", "The etcd member at %s is being removed.", removal.PeerURL)

	if refusing := s.Members.find(func(member *Member) bool { return member.report().RemovalFailure != "" }); refusing != nil {
		decision.Wait.Message += " " + refusing.Host.Name + " says: " + refusing.report().RemovalFailure
	}

	return decision
}

func awaitDrain(member *Member) Decision {
	decision := waitFor("Leaving", "%s is being drained.", member)

	if deleting := meta.FindStatusCondition(member.Machine.Status.Conditions, clusterv1.MachineDeletingCondition); deleting != nil &&
		deleting.Reason == clusterv1.MachineDeletingDrainingNodeReason {
		decision.Wait.Message += "\n" + deleting.Message
	}

	return decision
}

func lastMember(member *Member) reconcile.Wait {
	return reconcile.Waitf("LastMember", "The Machine %s holds the cluster's only data, so its deletion waits for the cluster's. "+
		"Until then Cluster API drains no worker.", member.MachineName)
}
