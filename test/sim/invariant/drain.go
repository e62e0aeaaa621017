package invariant

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
)

func drainedFirst(truth Truth) Invariant {
	// drainedIn has the cluster in which a host was drained for its upgrade. A restore brings its pods back, and cannot take the order back.
	drainedIn := map[string]*fleet.Cluster{}

	onWrite := func(change store.Change) error {
		if before, host := sides[v1alpha1.Host](change); host != nil && orderOf(host) != "" && orderOf(host) != orderOf(before) {
			if own := truth.Fleet.Host(host.Name); own.Install.Member == nil || orderOf(before) == "" {
				drainedIn[host.Name] = own.Install.Cluster
			}
		}

		return nil
	}

	return Invariant{Name: "a node is drained before it is disturbed", OnWrite: onWrite, OnAct: func(act fleet.Act) error {
		upgrades := act.Deed == fleet.BeginsUpgrade && drainedIn[act.Host.Name] == act.Cluster
		if act.Deed != fleet.Reboots && !upgrades && !act.NeedsDrain || !truth.stays(act.Host) {
			return nil
		}

		if node := act.Cluster.Node(act.Host.Name); node != nil && !node.Drained() {
			return fmt.Errorf("%s %s, and still has pods (cordoned: %t)", act.Host.Name, act.Deed, node.Unschedulable)
		}

		return nil
	}}
}

func orderOf(host *v1alpha1.Host) string {
	if claim := host.Spec.Claim; claim != nil && claim.Upgrade != nil {
		return claim.Upgrade.Order
	}

	return ""
}

func usersCordonKept() Invariant {
	return Invariant{Name: "a user's cordon is never lifted", OnAct: func(act fleet.Act) error {
		if act.Deed == fleet.Uncordons && act.Cluster.Node(act.Host.Name).UsersCordon {
			return fmt.Errorf("%s %s", act.Host.Name, act.Deed)
		}

		return nil
	}}
}

// decisionAge is how long before its write a turn can have been decided on.
const decisionAge = 2 * time.Minute

// drainsWithinBudget counts nodes that are cordoned or rebooting, for a revision or a removal, beside those that are drained to be deleted.
// One that looked down when it got its turn did not need that.
func drainsWithinBudget(h *history) Invariant {
	// These are by a Machine's name.
	downUntil, excused := map[string]time.Duration{}, map[string]bool{}

	wasDown := func(machine *clusterv1.Machine) bool {
		return machine == nil || seenDown(machine) || h.Loop.Elapsed()-downUntil[machine.Name] < decisionAge && downUntil[machine.Name] != 0
	}

	onWrite := func(change store.Change) error {
		if before, machine := sides[clusterv1.Machine](change); machine != nil && seenDown(before) {
			downUntil[machine.Name] = change.At
		}

		if before, ledger := sides[v1alpha1.DisruptionBudget](change); ledger != nil {
			for _, turn := range ledger.Spec.Turns {
				if !slices.ContainsFunc(before.Spec.Turns, func(old v1alpha1.Turn) bool { return old.MachineName == turn.MachineName }) {
					excused[turn.MachineName] = wasDown(store.Get[clusterv1.Machine](h.Store, turn.MachineName))
				}
			}
		}

		return nil
	}

	return Invariant{Name: "drains and reboots stay within the budget", OnWrite: onWrite, OnAct: func(act fleet.Act) error {
		if act.Deed != fleet.Cordons && act.Deed != fleet.Reboots || !h.stays(act.Host) {
			return nil
		}

		var out []string

		own := h.machineOn(act.Host)

		for _, node := range act.Cluster.Nodes {
			machine := h.machineOn(node.Host)
			if machine == nil || shareOf(machine) != shareOf(own) || excused[machine.Name] || reconcile.PastHooks(machine) {
				continue
			}

			_, hadTurn := excused[machine.Name]
			leaves := hadTurn && reconcile.Deleting(machine) && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.TurnHook) && !wasDown(machine)

			if leaves || node.Host.Rebooting() || node.Unschedulable && !node.UsersCordon {
				out = append(out, node.Host.Name)
			}
		}

		if len(out) > (h.largestShare[shareOf(own)]+3)/4 || len(out) > 1 && reconcile.IsControlPlane(own) {
			return fmt.Errorf("of %s, these are out on purpose: %v", own.Spec.ClusterName, out)
		}

		return nil
	}}
}

func seenDown(machine *clusterv1.Machine) bool {
	conditions := machine.Status.Conditions

	return machine.Status.NodeRef.IsDefined() && (!meta.IsStatusConditionTrue(conditions, clusterv1.MachineNodeReadyCondition) ||
		meta.IsStatusConditionFalse(conditions, v1alpha1.EtcdMemberHealthyCondition))
}
