package disruption

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// blindReasons say that Cluster API cannot see a Node, which says nothing about the Node.
var blindReasons = []string{
	clusterv1.MachineNodeConnectionDownReason, clusterv1.MachineNodeInspectionFailedReason, clusterv1.MachineNodeInternalErrorReason,
}

// downSince returns when a machine was found to be down. It is zero unless that is certain.
func downSince(machine *clusterv1.Machine) time.Time {
	node := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineNodeReadyCondition)
	member := meta.FindStatusCondition(machine.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition)

	switch {
	case member != nil && member.Status == metav1.ConditionFalse:
		return member.LastTransitionTime.Time
	case machine.Status.NodeRef.IsDefined() && node != nil && node.Status != metav1.ConditionTrue && !slices.Contains(blindReasons, node.Reason):
		return node.LastTransitionTime.Time
	default:
		return time.Time{}
	}
}

// Down reports whether a machine is known to serve nobody.
func Down(machine *clusterv1.Machine) bool { return !downSince(machine).IsZero() }

// Repairable reports whether a health check would act on the machine if it went down. Work waits for its turn to end that.
func Repairable(machine *clusterv1.Machine) bool {
	return inService(machine) && !annotations.HasSkipRemediation(machine) && !annotations.HasPaused(machine)
}

// inService reports whether a machine is part of what the budget protects: it has had a Node, and is not being taken apart.
func inService(machine *clusterv1.Machine) bool {
	return machine.Status.NodeRef.IsDefined() && !reconcile.PastHooks(machine)
}

// unavailable counts doubt against the budget too.
func unavailable(machine *clusterv1.Machine) bool {
	draining := reconcile.Deleting(machine) && !metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.TurnHook)

	return draining || Down(machine) || !meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineNodeReadyCondition)
}

func isFor(turn v1alpha1.Turn, machine *clusterv1.Machine) bool {
	return turn.MachineName == machine.Name && turn.ProviderID == machine.Spec.ProviderID
}
