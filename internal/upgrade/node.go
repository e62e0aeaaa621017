package upgrade

import (
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// The actions on a node.
const (
	Fetch   Action = "Having a host fetch a bundle"
	Disturb Action = "Upgrading a node"
	Finish  Action = "A node is upgraded"
	// Release gives the turn back of a node that cannot go on now.
	Release Action = "Putting the upgrade of a node off"
	Forget  Action = "A host has no more to do for an upgrade"
	// CatchUp is for a member whose Machine is from a backup of the server.
	CatchUp Action = "A member has a later version than its Machine"
)

// parallelFetches keeps a large pool from asking the server for all of its bundles at once.
const parallelFetches = 10

// DecideNode chooses the next step for one node.
func (s *State) DecideNode(node Node) Decision {
	asked, target, held := node.asked(), s.target(node), s.holds(node)

	switch {
	case node.member() && versions.Less(node.Machine.Spec.Version, node.Version()) && !versions.Less(s.ControlPlane.Spec.Version, node.Version()):
		return Decision{Action: CatchUp}
	case asked.AddOns && s.ControlPlane.Spec.Upgrade != nil && target == "":
		return Decision{}
	case asked.AddOns:
		return Decision{Action: Forget}
	case asked.Order != "" && node.Version() == asked.Version:
		return Decision{Action: Finish}
	case asked.Order != "" && !node.ended():
		return following(node)
	case target == "" && held:
		return Decision{Action: Release}
	case target == "" && asked.Version != "":
		return Decision{Action: Forget}
	case target == "" || node.failed() && asked.Order == s.orderFor(target):
		return Decision{}
	}

	decision := s.approach(node, target)
	if held && decision.Action == None && (!node.member() || !node.committed()) && !node.failed() {
		return Decision{Action: Release}
	}

	return decision
}

// approach takes a node that has no order under way towards one.
func (s *State) approach(node Node, target string) Decision {
	if err := versions.CheckStep(node.Version(), target); err != nil {
		return waitFor("BadVersion", "%s stays as it is: %v.", node.Host.Name, err)
	}

	if _, wait := s.bundle(target, node.Host); !wait.Done() {
		return Decision{Wait: wait}
	}

	if node.asked().Version != target && (node.member() || node.committed() || s.fetchers() < parallelFetches) {
		return Decision{Action: Fetch}
	}

	if node.Host.Software().Fetched != target || !node.connected() {
		return Decision{Wait: fetching(node, target)}
	}

	if wait := s.checkOrder(node, target); !wait.Done() {
		return Decision{Wait: wait}
	}

	if wait := s.Budget.Check(node.Machine, disruption.Upgrade); !wait.Done() {
		return Decision{Wait: wait}
	}

	return Decision{Action: Disturb}
}

// queued is the wait of a node whose time has not come. Another wait says why.
var queued = reconcile.Waitf("Queued", "Workers are upgraded after the control plane, as many at a time as their pool's maxUnavailable allows.")

// checkOrder says what comes before a node. A member that has begun goes on, since it may be why the control plane is not healthy.
func (s *State) checkOrder(node Node, target string) reconcile.Wait {
	record := s.ControlPlane.Spec.Upgrade
	begun := func(other Node) bool { return other.member() && other.committed() }

	switch {
	case begun(node) || node.failed():
		return reconcile.Wait{}
	case !s.Halt().Done():
		return queued
	case node.member() && (record == nil || !record.Started || slices.ContainsFunc(s.Nodes, begun)):
		return queued
	case node.member():
		return s.CheckHealth()
	case record != nil || versions.Less(s.ControlPlane.Status.Version, target) || !node.committed():
		return queued
	default:
		return reconcile.Wait{}
	}
}

func following(node Node) Decision {
	if !node.connected() {
		return waitFor(v1alpha1.HostLostReason, "%s is being upgraded, and its agent is not connected.", node.Host.Name)
	}

	return waitFor("Upgrading", "%s is being upgraded to %s.", node.Host.Name, node.asked().Version)
}

func (s *State) holds(node Node) bool {
	turn := s.Budget.TurnOf(node.Machine)

	return turn != nil && turn.Work == disruption.Upgrade
}

func (s *State) fetchers() (count int) {
	for _, node := range s.Nodes {
		software, asked := node.Host.Software(), node.asked()

		if asked != (v1alpha1.HostUpgrade{}) && !asked.AddOns && node.connected() && software.Fetched != asked.Version && software.FetchFailure == "" {
			count++
		}
	}

	return count
}
