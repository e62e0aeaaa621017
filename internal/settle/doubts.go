package settle

import (
	"fmt"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// doubts returns the cases in which the controllers, going by the backup, might harm a cluster that has moved on.
func (s *Snapshot) doubts(plan ClusterPlan, nodes []node) (doubts []string) {
	doubt := func(format string, arguments ...any) { doubts = append(doubts, fmt.Sprintf(format, arguments...)) }

	// An instance never takes another claim, and AWS says whether it is gone.
	for _, node := range nodes {
		if claim := node.host.Spec.Claim; !node.reported && !claim.Quarantine && (node.member() || !node.host.IsInstance()) {
			doubt("Nobody knows what %s holds now. Bring its agent back.", node.host.Name)
		}
	}

	if reconcile.Deleting(plan.cluster) {
		return doubts
	}

	for _, name := range s.booting(plan, nodes) {
		doubt("The instance of %s had not enrolled. If it has since, it is refused, and terminated at its deadline without a drain.", name)
	}

	controlPlane := plan.controlPlane
	if controlPlane == nil {
		return doubts
	}

	if !controlPlane.Initialised() {
		doubt("It had not started. If it has since, a second cluster would start at the same endpoint.")
	}

	if plan.hollow {
		doubt("None of its members is left. If it was deleted since, run `hostler cluster delete %s --no-wait`, and settle again.", plan.Name)
	}

	if recovering(controlPlane) {
		doubt("A recovery of its etcd was under way. Repeating it would lose what the cluster has stored since.")
	}

	for _, node := range nodes {
		name, report := node.host.Name, node.host.Status.Member

		switch running := node.host.Software().Version; {
		case !node.reported || node.machine == nil:
		case node.member() && node.foreign() && report != nil:
			doubt("%s has joined a control plane anew. At the old member's address, it could be removed from etcd in that one's place.", name)
		case node.ended():
		case node.member() && outgrown(controlPlane.StageOf(node.machine), node.host):
			doubt("The member on %s has joined or begun to leave since, and may be replaced.", name)
		case running != "" && versions.Less(controlPlane.Spec.Version, running):
			doubt("%s was upgraded to %s since. New nodes and members would get %s.", name, running, controlPlane.Spec.Version)
		case node.reconfigured() && s.permitted(node):
			doubt("%s was drained for a change of configuration, which would be repeated without a drain.", name)
		}
	}

	return doubts
}

// booting returns the EC2Machines that were launched, and have no Host.
func (s *Snapshot) booting(plan ClusterPlan, nodes []node) (names []string) {
	for i := range s.EC2Machines.Items {
		machine := &s.EC2Machines.Items[i]
		enrolled := func(n node) bool { return n.host.IsInstance() && n.host.Spec.Claim.Holder.Name == machine.Name }

		if machine.Namespace == plan.Namespace && reconcile.ClusterName(machine) == plan.Name && machine.Spec.Launch != nil &&
			!slices.ContainsFunc(nodes, enrolled) {
			names = append(names, machine.Name)
		}
	}

	return names
}

// hollow reports whether every member of a cluster that had started is known to be gone.
func hollow(controlPlane *v1alpha1.ControlPlane, nodes []node) bool {
	return controlPlane != nil && controlPlane.Initialised() && !slices.ContainsFunc(nodes, func(n node) bool { return n.member() && !n.ended() })
}

func recovering(controlPlane *v1alpha1.ControlPlane) bool {
	asked, answered := controlPlane.Spec.Recovery, controlPlane.Spec.Membership.Rebuild

	return controlPlane.Rebuilding() != nil || asked != nil && (answered == nil || asked.Number > answered.Number)
}

// outgrown reports whether a member's host is past the stage that the backup has for it.
func outgrown(stage v1alpha1.MemberStage, host *v1alpha1.Host) bool {
	switch stage {
	case v1alpha1.MemberLeaving, v1alpha1.MemberRemoved:
		return false
	case v1alpha1.MemberVoting:
		return host.Status.Member != nil && host.Status.Member.Leaving
	default:
		return host.ClaimPhase() == v1alpha1.WorkBootstrapped
	}
}

// permitted reports whether a rollout in the backup had let the node be disturbed.
func (s *Snapshot) permitted(n node) bool {
	return slices.ContainsFunc(s.ConfigPools.Items, func(pool v1alpha1.NodeConfigPool) bool {
		return slices.ContainsFunc(pool.Spec.Rollout.Updates, func(update v1alpha1.NodeUpdate) bool {
			return update.ClaimID == n.host.Spec.Claim.ID && update.Order.Permit != v1alpha1.PermitNothing
		})
	})
}
