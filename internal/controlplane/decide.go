package controlplane

import (
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Action is one step, in the words of the log.
type Action string

// The actions.
const (
	None     Action = ""
	Plan     Action = "Planning a control plane machine"
	Create   Action = "Making a control plane machine"
	Enlist   Action = "A control plane machine waits for its turn"
	Adopt    Action = "Taking up a control plane machine that the record lacks"
	Choose   Action = "Choosing a machine to start the cluster"
	Unchoose Action = "Giving up the chosen machine"
	Commit   Action = "The cluster is started"
	Admit    Action = "Letting a member join"
	Welcome  Action = "A member has joined"
	Delete   Action = "Deleting a control plane machine"
	Dismiss  Action = "Telling a member to leave"
	Drain    Action = "Letting a member be drained"
	Remove   Action = "Asking for a member's removal from etcd"
	Withdraw Action = "Ending the request for a removal from etcd"
	Strike   Action = "A machine is not in etcd"
	Unhook   Action = "Letting a control plane machine go"
	Forget   Action = "A control plane machine is gone"
	Finalise Action = "The control plane is gone"

	Refuse    Action = "Refusing a recovery"
	Supersede Action = "Giving up members for a recovery"
	Mark      Action = "Marking the Machine of a member from before a recovery"
	PickSeed  Action = "Choosing a machine to restore the cluster on"
	DropSeed  Action = "Giving up the machine that was to restore the cluster"
	Seed      Action = "Rebuilding etcd"
	Sprout    Action = "etcd is rebuilt"
	Reconcile Action = "The recovery is done"
)

// Decision is the next action, or else what the control plane waits for.
type Decision struct {
	Action Action
	// Member is the one that the action is about.
	Member *Member
	// Cause is why it is to be deleted, or why a recovery is refused.
	Cause string
	// Removal is what Remove asks for. Its ID is yet to be minted.
	Removal v1alpha1.Removal
	Wait    reconcile.Wait
}

// rule looks at one concern. It returns nothing if that needs neither an action nor a wait.
type rule func(*Snapshot) Decision

// Decide chooses the next step.
func Decide(snapshot *Snapshot) Decision {
	controlPlane := snapshot.ControlPlane

	switch {
	case reconcile.Paused(snapshot.Cluster, controlPlane):
		return Decision{Wait: reconcile.Pause}
	case snapshot.clusterEnding() || reconcile.Deleting(controlPlane) && !controlPlane.Initialised():
		return decideEnd(snapshot)
	case snapshot.Cluster == nil:
		return waitFor("WaitingForCluster", "No Cluster refers to this ControlPlane yet.")
	case reconcile.Deleting(controlPlane):
		return waitFor("ClusterRemains", "This control plane holds the data of the Cluster %s, and goes only with it. "+
			"Until then Cluster API drains no worker.", snapshot.Cluster.Name)
	case snapshot.Recovery != nil && snapshot.Recovery.Refusal != "":
		return Decision{Action: Refuse, Cause: snapshot.Recovery.Refusal}
	case snapshot.Recovery != nil:
		return Decision{Action: Supersede}
	case !controlPlane.Initialised():
		return first(snapshot, tidy, decideStart)
	case controlPlane.Rebuilding() != nil:
		return decideRebuild(snapshot)
	case snapshot.View.Etcd == nil:
		return first(snapshot, tidy, decideBlind)
	case !snapshot.View.Settled:
		return first(snapshot, tidy, endRemoval, grow, awaitAgreement)
	default:
		return first(snapshot, tidy, endRemoval, followJoin, depart, discard, repair, grow, shrink, admit, rollWithoutSpare, awaitHealth)
	}
}

// first returns the first action that a rule asks for, or else the first wait. So no wait holds up another concern.
func first(snapshot *Snapshot, rules ...rule) Decision {
	var waiting Decision

	for _, rule := range rules {
		decision := rule(snapshot)
		if decision.Action != None {
			return decision
		}

		if waiting.Wait.Done() {
			waiting = decision
		}
	}

	return waiting
}

// tidy brings the record and the Machines in line, wherever that does not concern etcd.
func tidy(snapshot *Snapshot) Decision {
	if len(snapshot.Strays) > 0 {
		return Decision{Action: Adopt, Member: snapshot.Strays[0]}
	}

	var waiting Decision

	for _, member := range snapshot.Members {
		switch stage := member.Stage; {
		case stage == v1alpha1.MemberPlanned && member.Machine != nil:
			return Decision{Action: Enlist, Member: member}
		case stage == v1alpha1.MemberPlanned && snapshot.Template != nil:
			return Decision{Action: Create, Member: member}
		case stage == v1alpha1.MemberPlanned:
			template := snapshot.ControlPlane.Spec.MachineTemplate.Spec.InfrastructureRef
			waiting = waitFor("MissingTemplate", "The %s %s does not exist.", template.Kind, template.Name)
		case stage == v1alpha1.MemberWaiting && member.doomed():
			return Decision{Action: Strike, Member: member}
		case stage != v1alpha1.MemberRemoved:
		case member.Machine == nil:
			return Decision{Action: Forget, Member: member}
		case snapshot.unmarked(member):
			return Decision{Action: Mark, Member: member}
		case !member.doomed():
			return deletion(member, "it was given up")
		case member.held() && snapshot.mayServe(member):
			waiting = awaitSilent(member)
		case member.held():
			return Decision{Action: Unhook, Member: member}
		}
	}

	return waiting
}

// decideBlind is for when no agent reports a quorum. Nothing that may hold data is touched.
func decideBlind(snapshot *Snapshot) Decision {
	members := snapshot.Members.seated()
	hostless := members.find(func(member *Member) bool { return member.Host != nil }) == nil

	if hostless || snapshot.View.quorumLost() {
		// The hook keeps a host's data, and this host is no longer Hostler's. The record stays, in case the quorum returns.
		if member := members.find(func(m *Member) bool { return m.doomed() && m.Host == nil && m.held() }); member != nil {
			return Decision{Action: Unhook, Member: member}
		}
	}

	switch staying := snapshot.Members.staying(); {
	case hostless:
		return waitFor("MemberLost", "The host of every member is gone, and the cluster's data with them. "+
			"A new member would start an empty cluster, so none is made. Run `hostler etcd restore %s`, or delete the cluster.", snapshot.Cluster.Name)
	case snapshot.View.quorumLost():
		return Decision{Wait: snapshot.lostQuorum()}
	case snapshot.direct() && len(staying) == 0:
		return Decision{Wait: lastMember(members[0])}
	case len(staying) != snapshot.wanted() || len(staying.at(v1alpha1.MemberVoting)) != len(staying) || len(members) != len(staying):
		return first(snapshot, grow, func(*Snapshot) Decision { return Decision{Wait: noWitness} })
	default:
		// A cluster does not need its agents, so their absence is no fault while nothing is to change.
		return Decision{}
	}
}

var noWitness = reconcile.Waitf("WaitingForAgents", "No member's agent reports on etcd, so the membership stays as it is. "+
	"If this lasts, see `hostler host list`.")

func (s *Snapshot) lostQuorum() reconcile.Wait {
	var lines []string

	for _, member := range s.Members.seated() {
		if failure := member.report().EtcdFailure; failure != "" {
			lines = append(lines, "* "+member.String()+": "+failure)
		} else {
			lines = append(lines, "* "+member.String()+": its agent does not report")
		}
	}

	return reconcile.Waitf("QuorumLost", "etcd has lost its quorum, as far as Hostler can see. Nothing is removed or wiped. "+
		"Bring the members' hosts back until %d of them are up, and the cluster goes on by itself. "+
		"If they are gone for good, run `hostler etcd recover %s`.\n%s", quorum(len(lines)), s.Cluster.Name, strings.Join(lines, "\n"))
}

// awaitAgreement does not alarm anybody over a change that one agent has seen before another.
func awaitAgreement(snapshot *Snapshot) Decision {
	for _, member := range snapshot.Members.at(v1alpha1.MemberJoining, v1alpha1.MemberLeaving) {
		if snapshot.Now.Sub(member.Since.Time) < patience {
			return waitFor(string(member.Stage), "%s is %s.", member, strings.ToLower(string(member.Stage)))
		}
	}

	decision := waitFor("Settling", "The members' agents do not agree on the state of etcd. If this lasts, check the network between their hosts.")
	for _, member := range snapshot.View.Cut {
		decision.Wait.Message += "\n* " + member.String() + ": " + member.report().EtcdFailure
	}

	return decision
}

// decideEnd takes the control plane down with its cluster, from any state.
func decideEnd(snapshot *Snapshot) Decision {
	controlPlane, machines := snapshot.ControlPlane, snapshot.machines()

	if controlPlane.Spec.Init != nil && !controlPlane.Initialised() && reconcile.Deleting(controlPlane) {
		return Decision{Action: Unchoose, Member: snapshot.chosen()}
	}

	for _, member := range machines {
		switch {
		case member.doomed() && member.held():
			return Decision{Action: Unhook, Member: member}
		case !member.doomed() && reconcile.Deleting(controlPlane):
			return deletion(member, "the control plane is being deleted")
		}
	}

	switch {
	case !reconcile.Deleting(controlPlane):
		return waitFor("Deleting", "The Cluster is being deleted, its workers first.")
	case !controllerutil.ContainsFinalizer(controlPlane, v1alpha1.Finalizer):
		return waitFor("Deleting", "Hostler has finished with this control plane.")
	case len(machines) > 0:
		return waitFor("Deleting", "The Machine %s is being deleted.", machines[0].MachineName)
	default:
		return Decision{Action: Finalise}
	}
}

func deletion(member *Member, cause string) Decision {
	return Decision{Action: Delete, Member: member, Cause: cause}
}

func waitFor(reason, format string, arguments ...any) Decision {
	return Decision{Wait: reconcile.Waitf(reason, format, arguments...)}
}
