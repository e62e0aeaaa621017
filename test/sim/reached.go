package sim

import (
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/controlplane"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

// Tally counts what has happened, by name.
type Tally map[string]int

func (t Tally) add(name string) { t[name]++ }

const (
	serverDied      = "the server dies"
	agentDied       = "an agent dies in the middle of its work"
	quorumDestroyed = "a quorum is destroyed"
	memberRepaired  = "a member is repaired"
	workerRepaired  = "a worker is repaired"
	rolledWithSpare = "a member is rolled with a spare"
	rolledInPlace   = "a member is rolled without a spare"
	learnerRemoved  = "a learner is removed"
	orphanRemoved   = "an orphan is removed"
	cameBack        = "a replaced host is quarantined"
	hostReleased    = "a quarantined host is released"
	handedOver      = "the virtual IP is handed over"
	heldForTurn     = "a deletion waits for its turn"

	powerCut       = "the power is cut between writing and activating"
	nodeRebooted   = "a worker reboots"
	memberRebooted = "a member reboots"
	rebootedEarly  = "a new machine reboots before it joins"
	rebootedBack   = "a rollback reboots"
	usersCordonMet = "a node with a user's cordon reboots"
	driftRepaired  = "drift is repaired"
	halted         = "a rollout halts"
	retried        = "a rollout is retried"
	calledOff      = "an order is called off"
	sideBySide     = "nodes are updated side by side"
	pruned         = "a revision is pruned"
)

// Milestones are what the fixed seeds must reach between them. A change that puts one out of reach has blunted the simulator.
func Milestones() []string {
	milestones := []string{
		memberRepaired, workerRepaired, rolledWithSpare, rolledInPlace, learnerRemoved, orphanRemoved, cameBack, hostReleased, handedOver,
		heldForTurn, quorumDestroyed, serverDied, agentDied, string(controlplane.Unchoose), string(controlplane.Finalise),
		powerCut, nodeRebooted, memberRebooted, rebootedEarly, rebootedBack, usersCordonMet, driftRepaired, halted, retried, calledOff, sideBySide,
		pruned, failedAt(fleet.Activating),
	}

	for _, flaw := range fleet.Flaws() {
		milestones = append(milestones, rolledBack(flaw))
	}

	for _, fate := range []store.Fate{store.Fails, store.Crawls, store.LosesReply, store.LandsLate} {
		milestones = append(milestones, "a request "+string(fate))
	}

	for _, point := range []fleet.Point{fleet.Initialising, fleet.BeforeLearner, fleet.LearnerAdded, fleet.LearnerStarted, fleet.AfterVote} {
		milestones = append(milestones, failedAt(point))
	}

	for _, fault := range Faults() {
		milestones = append(milestones, fault.Name)
	}

	return slices.Concat(milestones, scalingMilestones(), cloudMilestones())
}

func (w *World) countWrite(change store.Change) {
	before, _ := change.Before.(*clusterv1.Machine)
	machine, _ := change.After.(*clusterv1.Machine)

	switch {
	case before == nil || machine == nil:
	case !reconcile.WaitOf(machine.Status.Conditions, v1alpha1.TurnGrantedCondition).Done():
		w.Reached.add(heldForTurn)
	case deleting(before) || !deleting(machine) || change.Actor == w.operator.Actor:
	case reconcile.Condemned(machine) && reconcile.IsControlPlane(machine):
		w.Reached.add(memberRepaired)
	case reconcile.Condemned(machine):
		w.Reached.add(workerRepaired)
	case reconcile.WaitOf(machine.Status.Conditions, clusterv1.MachineUpToDateCondition).Done() || !machine.Status.NodeRef.IsDefined():
	case w.shortOfHosts():
		w.Reached.add(rolledInPlace)
	default:
		w.Reached.add(rolledWithSpare)
	}
}

func (w *World) countAct(act fleet.Act) {
	hasIP := func(host *fleet.Host) bool {
		address, _ := host.VirtualIP()

		return host != act.Host && address == act.Cluster.Endpoint
	}

	switch record := w.Record(act.Host); {
	case act.Deed == fleet.Removes && w.orphaned(act.Member):
		w.Reached.add(orphanRemoved)
	case act.Deed == fleet.Removes && act.Member.Learner:
		w.Reached.add(learnerRemoved)
	case act.Deed == fleet.Quarantines && record != nil && record.Spec.Claim != nil && record.Spec.Claim.Quarantine:
		w.Reached.add(cameBack)
	case act.Deed == fleet.TakesIP && slices.ContainsFunc(w.Fleet.Hosts, hasIP):
		w.Reached.add(handedOver)
	}
}

func rolledBack(flaw fleet.Flaw) string { return "a revision is rolled back that " + string(flaw) }

func (w *World) countConfigWrite(change store.Change) {
	if _, stored := change.Before.(*v1alpha1.NodeConfigRevision); stored && change.After == nil && change.Actor == "nodeconfig-publish" {
		w.Reached.add(pruned)
	}

	if host, _ := change.After.(*v1alpha1.Host); host != nil && len(host.ConfigReport().Repaired) > 0 {
		w.Reached.add(driftRepaired)
	}

	switch pool, _ := change.After.(*v1alpha1.NodeConfigPool); {
	case pool == nil:
	case pool.Spec.Rollout.Failure != nil:
		w.Reached.add(halted)
	case len(pool.Spec.Rollout.Updates) > 1:
		w.Reached.add(sideBySide)
	case len(pool.Spec.Rollout.Updates) == 1 && pool.Spec.Rollout.Updates[0].Order.Revision == "":
		w.Reached.add(calledOff)
	}
}

func (w *World) countConfigAct(act fleet.Act) {
	switch standing := act.Host.Settings.Standing; {
	case act.Deed == fleet.Applies && standing.Failed && act.Cluster != nil:
		for _, flaw := range fleet.Flaws() {
			if w.revision(standing.Desired).Has(flaw) {
				w.Reached.add(rolledBack(flaw))
			}
		}
	case act.Deed != fleet.Reboots:
	case act.Cluster == nil:
		w.Reached.add(rebootedEarly)
	case standing.Failed:
		w.Reached.add(rebootedBack)
	case hasNode(w, act.Host) && act.Cluster.Node(act.Host.Name).UsersCordon:
		w.Reached.add(usersCordonMet)
	case act.Member != nil:
		w.Reached.add(memberRebooted)
	default:
		w.Reached.add(nodeRebooted)
	}
}

// orphaned reports whether no membership record accounts for an etcd member.
func (w *World) orphaned(member *fleet.Member) bool {
	return !slices.ContainsFunc(store.All[v1alpha1.ControlPlane](w.Store), func(controlPlane *v1alpha1.ControlPlane) bool {
		return slices.ContainsFunc(controlPlane.Spec.Membership.Members, func(record v1alpha1.Member) bool {
			return record.PeerURL == member.PeerURL() && record.Stage != v1alpha1.MemberRemoved
		})
	})
}
