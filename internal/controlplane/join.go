package controlplane

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const waitingForAPI = "WaitingForAPI"

const (
	// patience is how long an agent may be away, or busy with settings that have changed, before the work goes on without it.
	patience = 2 * time.Minute
	// joinDeadline is counted from the moment that a member is let join.
	joinDeadline = 10 * time.Minute
	// A failed join is left as it is for longer each time, so that settings that cannot work do not keep hosts churning.
	firstJoinBackOff, maxJoinBackOff = 30 * time.Second, 30 * time.Minute
)

// admit lets the next machine join, once nothing else changes in etcd and all of it is healthy.
func admit(snapshot *Snapshot) Decision {
	waiting := snapshot.Members.at(v1alpha1.MemberWaiting)
	if len(waiting) == 0 {
		return Decision{}
	}

	if wait := snapshot.checkJoin(); !wait.Done() {
		return Decision{Wait: wait}
	}

	for _, member := range waiting {
		if !member.connected() || member.work().Phase != v1alpha1.WorkInstalled || member.Host.Address() == "" {
			continue
		}

		// Whatever was at this URL has to be out of etcd and out of the record, or the two could be taken for each other.
		url := member.peerURL()
		if snapshot.View.find(func(entry v1alpha1.EtcdMember) bool { return entry.PeerURL == url }) != nil ||
			snapshot.Members.admitted().find(func(other *Member) bool { return other.PeerURL == url }) != nil {
			return waitFor("AddressTaken", "%s cannot join while another etcd member has its address, %s.", member, url)
		}

		return Decision{Action: Admit, Member: member}
	}

	if member := waiting.find(func(member *Member) bool { return member.Host != nil }); member != nil {
		return waitFor("Installing", "%s joins once its host is installed.", member)
	}

	return snapshot.awaitHost(waiting[0])
}

func (s *Snapshot) checkJoin() reconcile.Wait {
	learner := s.View.find(func(entry v1alpha1.EtcdMember) bool { return entry.Learner })

	switch unproven := s.Members.admitted().find(func(member *Member) bool { return !member.served() }); {
	case unproven != nil:
		return reconcile.Waitf("Joining", "Members join one at a time, and it is the turn of %s.", unproven)
	case s.ControlPlane.Spec.Membership.Removal != nil:
		return reconcile.Waitf("Leaving", "The next member joins once a removal from etcd is done.")
	case learner != nil:
		return reconcile.Waitf("ForeignMember", "etcd takes one learner at a time, and has %s, which Hostler did not add. "+
			"Promote or remove it with etcdctl.", nameOf(learner))
	case !meta.IsStatusConditionTrue(s.ControlPlane.Status.Conditions, v1alpha1.AvailableCondition):
		return reconcile.Waitf(waitingForAPI, "The next member joins once the server reaches the cluster's API.")
	default:
		return s.View.checkHealth()
	}
}

func (s *Snapshot) awaitHost(member *Member) Decision {
	if len(s.Members.staying()) > s.replicas() {
		return waitFor("WaitingForSpare", "The Machine %s is to replace a member, and has no host yet.", member.MachineName)
	}

	return waitFor(v1alpha1.WaitingForHostReason, "The Machine %s has no host yet.", member.MachineName)
}

// followJoin records a join that has succeeded, and gives up one that has failed.
func followJoin(snapshot *Snapshot) Decision {
	var waiting Decision

	for _, member := range snapshot.Members.at(v1alpha1.MemberJoining, v1alpha1.MemberVoting) {
		entry := snapshot.View.entry(member)

		switch {
		case member.Stage == v1alpha1.MemberVoting && entry != nil && entry.ID != member.EtcdID:
			return Decision{Action: Welcome, Member: member}
		case member.doomed() || member.Stage == v1alpha1.MemberVoting:
		case snapshot.joined(member):
			return Decision{Action: Welcome, Member: member}
		default:
			if waiting = snapshot.awaitJoin(member); waiting.Action != None {
				return waiting
			}
		}
	}

	return waiting
}

// joined takes the cluster's word for a member whose agent is away.
func (s *Snapshot) joined(member *Member) bool {
	if member.connected() {
		return s.View.healthy(member) && member.work().Phase == v1alpha1.WorkBootstrapped && member.report().APIReady
	}

	return s.View.healthy(member) && !member.hostTaken() && !member.work().Stuck &&
		meta.IsStatusConditionTrue(member.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition)
}

func (s *Snapshot) awaitJoin(member *Member) Decision {
	work, elapsed := member.work(), s.Now.Sub(member.Since.Time)
	failed := work.Stuck || elapsed >= joinDeadline

	var backOff time.Duration
	if failures := s.ControlPlane.Spec.Membership.FailedJoins; failures > 0 {
		backOff = min(firstJoinBackOff<<min(failures-1, 16), maxJoinBackOff)
	}

	switch {
	case s.outdated(member) && (work.Phase == v1alpha1.WorkInstalled || work.Failure != "" || elapsed >= patience):
		return deletion(member, "the settings changed before it had joined")
	case member.lostFor(s.Now) >= patience:
		return deletion(member, "its host was lost while it joined")
	case failed && elapsed >= backOff:
		return deletion(member, "its join failed")
	case failed:
		return waitFor("JoinFailed", "%s did not join, like the last %d. It is replaced at %s, or when the settings change. See `hostler host logs %s`.\n%s",
			member, s.ControlPlane.Spec.Membership.FailedJoins, member.Since.Add(backOff).UTC().Format(time.RFC3339), member.hostName(), work.Failure)
	default:
		return waitFor("Joining", "%s is joining.", member)
	}
}
