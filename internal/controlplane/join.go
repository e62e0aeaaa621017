package controlplane

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const waitingForAPI = "WaitingForAPI"

const (
	// patience is how long an agent may be away, or busy with settings that have changed, before the work goes on without it.
	patience = 2 * time.Minute
	// bootPatience is added for a new host that has said that it reboots. Each successor would have to reboot too.
	bootPatience = 20 * time.Minute
	// joinDeadline is counted from the moment that a member is let join, or is back from a reboot.
	joinDeadline = 10 * time.Minute

	firstJoinBackOff, maxJoinBackOff = 15 * time.Second, 30 * time.Minute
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
		return cmp.Or(s.View.checkHealth(), s.backOff())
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
	if !s.View.healthy(member) || member.hostTaken() || member.work().Stuck {
		return false
	}

	if !member.connected() {
		return member.nodeReady()
	}

	// New settings have to give a Node that works as well as the old ones did. Otherwise the next member need not wait for that.
	onTrial := s.voters().find(func(other *Member) bool { return s.outdated(other) && other.nodeReady() }) != nil

	return member.work().Phase == v1alpha1.WorkBootstrapped && member.report().APIReady && (!onTrial || member.nodeReady())
}

func (s *Snapshot) awaitJoin(member *Member) Decision {
	work := member.work()

	switch {
	case s.outdated(member) && (work.Phase == v1alpha1.WorkInstalled || work.Failure != "" || s.Now.Sub(member.Since.Time) >= patience):
		return deletion(member, "the settings changed before it had joined")
	case member.lost(s.Now):
		return deletion(member, "its host was lost while it joined")
	case s.joinFailure(member) != "":
		return deletion(member, "its join failed")
	default:
		return waitFor("Joining", "%s is joining.", member)
	}
}

// joinFailure says why a member's join is given up. It is empty while the join may yet succeed, and for a
// host that is lost, which says nothing against the settings.
func (s *Snapshot) joinFailure(member *Member) string {
	switch work := member.work(); {
	case member.Host == nil || member.lost(s.Now):
		return ""
	case work.Phase == v1alpha1.WorkBootstrapped && member.overdue(s.Now):
		return "kubeadm succeeded on " + member.Host.Name + ", but its etcd, its API server or its Node did not become ready."
	case work.Stuck || member.overdue(s.Now):
		return strings.TrimSpace(fmt.Sprintf("%[1]s did not join. See `hostler host logs %[1]s`.\n%s", member.Host.Name, work.Failure))
	default:
		return ""
	}
}

// failedJoin returns the last join if it failed with the current settings, and else nil.
func (s *Snapshot) failedJoin() *v1alpha1.FailedJoin {
	if failed := s.ControlPlane.Spec.Membership.FailedJoin; failed != nil && failed.SettingsHash == s.SettingsHash {
		return failed
	}

	return nil
}

// backOff holds the next join back after a failure, so that settings that cannot work do not keep hosts churning.
func (s *Snapshot) backOff() reconcile.Wait {
	failed := s.failedJoin()
	if failed == nil {
		return reconcile.Wait{}
	}

	next := failed.At.Add(min(firstJoinBackOff<<min(max(failed.Count-1, 0), 16), maxJoinBackOff))
	if !s.Now.Before(next) {
		return reconcile.Wait{}
	}

	return reconcile.Waitf("JoinFailed", "The next join begins at %s, or when the settings change.", next.UTC().Format(time.RFC3339))
}

// withFailedJoin keeps the cause on show after the machine that it happened to is gone.
func (s *Snapshot) withFailedJoin(wait reconcile.Wait) reconcile.Wait {
	failed := s.failedJoin()
	if failed != nil && len(s.Members.at(v1alpha1.MemberWaiting, v1alpha1.MemberJoining)) > 0 && !wait.Done() {
		wait.Message += fmt.Sprintf("\nFailed joins so far: %d. %s", failed.Count, failed.Message)
	}

	return wait
}
