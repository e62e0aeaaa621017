package invariant

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/store"
)

// withinBudget counts the machines that are drained though nothing was ever seen to be wrong with them. One that was
// once down may have been given its turn for that, at any time before.
func withinBudget(truth Truth) Invariant {
	faulty, voted := map[string]bool{}, map[string]bool{}

	onPurpose := func(machine *clusterv1.Machine) bool {
		return reconcile.Deleting(machine) && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.TurnHook) && !reconcile.PastHooks(machine) &&
			meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineNodeReadyCondition) && !faulty[machine.Name] &&
			(voted[machine.Name] || !reconcile.IsControlPlane(machine))
	}

	return Invariant{Name: "disruption stays within the budget", OnWrite: func(change store.Change) error {
		if _, controlPlane := sides[v1alpha1.ControlPlane](change); controlPlane != nil {
			for _, member := range controlPlane.Spec.Membership.Members {
				voted[member.MachineName] = member.EtcdID != "" && member.Stage != v1alpha1.MemberRemoved
			}
		}

		before, machine := sides[clusterv1.Machine](change)
		if machine == nil {
			return nil
		}

		faulty[machine.Name] = faulty[machine.Name] || looksDown(truth, machine)

		cluster := store.Get[clusterv1.Cluster](truth.Store, machine.Spec.ClusterName)
		if !onPurpose(machine) || onPurpose(before) || cluster == nil || reconcile.Deleting(cluster) {
			return nil
		}

		peers := store.All(truth.Store, func(other *clusterv1.Machine) bool {
			return other.Spec.ClusterName == cluster.Name && other.Status.NodeRef.IsDefined() &&
				reconcile.IsControlPlane(other) == reconcile.IsControlPlane(machine)
		})

		var down []string

		for _, peer := range peers {
			if onPurpose(peer) && !looksDown(truth, peer) {
				down = append(down, peer.Name)
			}
		}

		if len(down) > (len(peers)+3)/4 || len(down) > 1 && reconcile.IsControlPlane(machine) {
			return fmt.Errorf("of %d machines, these are down on purpose: %s", len(peers), strings.Join(down, ", "))
		}

		return nil
	}}
}

func looksDown(truth Truth, machine *clusterv1.Machine) bool {
	if !machine.Status.NodeRef.IsDefined() {
		return false
	}

	name := machine.Status.NodeRef.Name
	if reconcile.IsControlPlane(machine) && (truth.Fleet.Host(name).TroubledAt != 0 || store.Get[v1alpha1.Host](truth.Store, name) == nil ||
		meta.IsStatusConditionFalse(machine.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition)) {
		return true
	}

	// A new Node is not ready at first, which matters only if the Machine's turn may come then.
	ready := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineNodeReadyCondition)

	return ready.Status == metav1.ConditionUnknown || ready.Status == metav1.ConditionFalse && reconcile.Deleting(machine)
}
