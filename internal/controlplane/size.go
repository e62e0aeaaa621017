package controlplane

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
)

// spareWait is how long a rollout looks for a spare host. The one that the last step gave up is free within that.
const spareWait = 15 * time.Second

// failedAttempts take an agent about five minutes. Time alone would count the wait for a host against that host.
const failedAttempts = 10

// wanted returns how many machines there should be: one more than the replicas while a member is to be replaced.
func (s *Snapshot) wanted() int {
	if !s.direct() && s.voters().find(func(member *Member) bool { return s.broken(member) || s.outdated(member) }) != nil {
		return s.replicas() + 1
	}

	return s.replicas()
}

func (s *Snapshot) voters() Members { return s.Members.staying().at(v1alpha1.MemberVoting) }

// broken reports whether a member is to be replaced for a fault. An agent that is away is none.
// A health check takes no verdict back during maintenance, which may be the very cure.
func (*Snapshot) broken(member *Member) bool {
	return member.condemned() && !member.inMaintenance() || member.work().Stuck
}

// failing reports whether a member's host has had its time in this stage, and still fails.
func (s *Snapshot) failing(member *Member) bool {
	return member.work().FailedAttempts >= failedAttempts && s.Now.Sub(member.Since.Time) >= joinDeadline
}

// grow plans the machines that are missing. Hosts are claimed and installed while other changes go on.
func grow(snapshot *Snapshot) Decision {
	staying := len(snapshot.Members.staying())
	onlyRolling := staying >= snapshot.replicas() && snapshot.voters().find(snapshot.broken) == nil

	switch going := snapshot.Members.find(func(member *Member) bool { return member.doomed() && member.lostFor(snapshot.Now) == 0 }); {
	case staying >= snapshot.wanted() || snapshot.direct() && snapshot.ControlPlane.Initialised():
		return Decision{}
	case onlyRolling && going != nil:
		return waitFor("RollingOut", "The next member is replaced once %s is gone.", going)
	default:
		return Decision{Action: Plan}
	}
}

// discard deletes the machines that can no longer become or stay members.
func discard(snapshot *Snapshot) Decision {
	// With every agent away, the fault is more likely the server's.
	othersConnected := snapshot.Members.find((*Member).connected) != nil

	for _, member := range snapshot.Members.staying() {
		waiting := member.Stage == v1alpha1.MemberWaiting

		switch {
		case member.hostTaken() && (waiting || snapshot.ControlPlane.Initialised()):
			return deletion(member, "its host was removed or released")
		case waiting && snapshot.outdated(member):
			return deletion(member, "the settings changed before it had joined")
		case waiting && snapshot.failing(member) && len(snapshot.Members.staying()) > 1:
			// Its successor chooses while this host is still taken, and so gets another if there is one.
			return deletion(member, "its host could not be installed")
		case waiting && othersConnected && member.lost(snapshot.Now):
			return deletion(member, "its host was lost before it had joined")
		}
	}

	return Decision{}
}

// repair deletes a dead member, which has to leave etcd before another can join. One that is broken
// but still votes is replaced as in a rollout.
func repair(snapshot *Snapshot) Decision {
	dead := func(member *Member) bool { return !snapshot.View.healthy(member) }

	member := snapshot.voters().find(func(member *Member) bool { return snapshot.broken(member) && dead(member) })
	if member == nil || snapshot.doomed().find(func(other *Member) bool { return other.served() && dead(other) }) != nil {
		return Decision{}
	}

	if wait := snapshot.View.checkRemoval(snapshot.View.entry(member)); !wait.Done() {
		return Decision{Wait: wait}
	}

	// One dead voter of an odd number costs nothing by staying, and may yet come back.
	voters, unhealthy := snapshot.View.tally("")
	harmless := voters%2 == 1 && len(unhealthy) == 1 && len(snapshot.doomed()) == 0

	if harmless && snapshot.Members.staying().at(v1alpha1.MemberWaiting, v1alpha1.MemberJoining).find((*Member).connected) == nil {
		return waitFor("WaitingForSpare", "%s is dead, and is replaced as soon as there is a free host.", member)
	}

	return deletion(member, "it is dead")
}

// shrink deletes a machine that is one too many.
func shrink(snapshot *Snapshot) Decision {
	staying := snapshot.Members.staying()

	if waiting := staying.at(v1alpha1.MemberWaiting); len(waiting) > 0 && len(staying) > snapshot.wanted() {
		return deletion(cmp.Or(waiting.find(func(member *Member) bool { return member.Host == nil }), waiting[len(waiting)-1]), "it is not needed")
	}

	if len(snapshot.voters()) <= snapshot.replicas() {
		return Decision{}
	}

	return snapshot.retire(snapshot.voters(), "the control plane has more members than replicas")
}

// rollWithoutSpare has an outdated member give its host to the machine that replaces it.
func rollWithoutSpare(snapshot *Snapshot) Decision {
	spare := snapshot.Members.at(v1alpha1.MemberWaiting).find(func(member *Member) bool {
		lacking := reconcile.WaitOf(member.Machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition)

		return member.Host == nil && lacking.Reason == v1alpha1.WaitingForHostReason && snapshot.Now.Sub(member.Since.Time) >= spareWait
	})

	voters := snapshot.voters()
	if spare == nil || len(voters) != snapshot.replicas() || len(voters) == 1 || voters.find(snapshot.broken) != nil {
		return Decision{}
	}

	// No member that works is given up for settings with which the last join failed.
	if snapshot.failedJoin() != nil {
		return Decision{}
	}

	// Under another template, the host might not fit its successor.
	yielding := voters.where(func(member *Member) bool {
		return snapshot.outdated(member) && member.connected() &&
			member.Machine.Annotations[v1alpha1.TemplateAnnotation] == spare.Machine.Annotations[v1alpha1.TemplateAnnotation]
	})
	if len(yielding) == 0 {
		return Decision{}
	}

	return snapshot.retire(yielding, "it is outdated, and there is no spare host")
}

// retire deletes the one of the candidates that is missed least. A deletion cannot be taken back, so it waits until the member could leave.
func (s *Snapshot) retire(candidates Members, cause string) Decision {
	member := slices.MinFunc(candidates, s.leastMissed)
	healthy := s.View.healthy(member)

	if off := s.voters().find((*Member).inMaintenance); off != nil {
		return awaitMaintenance(off)
	}

	if other := s.doomed().find(func(other *Member) bool { return healthy || !s.View.healthy(other) }); other != nil {
		return waitFor("Leaving", "%s goes after %s.", member, other)
	}

	wait := s.checkDeparture(member)
	if healthy {
		wait = cmp.Or(wait, s.View.checkHealth(), s.Budget.Check(member.Machine, disruption.Deletion))
	}

	if !wait.Done() {
		return Decision{Wait: wait}
	}

	return deletion(member, cause)
}

func (s *Snapshot) leastMissed(a, b *Member) int {
	by := func(matches func(*Member) bool) int { return prefer(matches(a), matches(b)) }
	neighbours := func(member *Member) int {
		return len(s.Members.staying().where(func(other *Member) bool { return other.failureDomain() == member.failureDomain() }))
	}

	return cmp.Or(
		by(func(member *Member) bool { return !s.View.healthy(member) }),
		by(s.broken),
		by(func(member *Member) bool {
			return metav1.HasAnnotation(member.Machine.ObjectMeta, clusterv1.DeleteMachineAnnotation)
		}),
		by(s.outdated),
		// This comes after the outdated, since the Node of their successor is not ready in its first moments.
		by(func(member *Member) bool { return disruption.Down(member.Machine) }),
		cmp.Compare(neighbours(b), neighbours(a)),
		by((*Member).connected),
		by(func(member *Member) bool { return !member.report().HoldsVirtualIP }),
		by(func(member *Member) bool { return member.EtcdID != s.View.Etcd.Leader }),
	)
}

// prefer orders true before false.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// awaitHealth says what is wrong when no change is under way.
func awaitHealth(snapshot *Snapshot) Decision {
	if missing := snapshot.voters().find(func(member *Member) bool { return snapshot.View.entry(member) == nil }); missing != nil {
		return waitFor("MemberUnhealthy", "%s is no longer in etcd. To replace it at once, delete its Machine.", missing)
	}

	if off := snapshot.voters().find(func(member *Member) bool { return !snapshot.View.healthy(member) }); off != nil && off.inMaintenance() {
		return awaitMaintenance(off)
	}

	return Decision{Wait: snapshot.View.checkHealth()}
}

func awaitMaintenance(member *Member) Decision {
	return waitFor("Maintenance", "%s is in maintenance, and is not replaced. No other member is changed until it is back.", member)
}
