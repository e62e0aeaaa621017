package reconcile

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

// afterHooks are the steps of a deletion from the one at which Cluster API deletes the infrastructure.
var afterHooks = []string{
	clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason, clusterv1.MachineDeletingWaitingForBootstrapDeletionReason,
	clusterv1.MachineDeletingDeletingNodeReason, clusterv1.MachineDeletingDeletionCompletedReason,
}

// PastHooks reports whether a Machine's deletion has passed its drain and all of its hooks.
func PastHooks(machine *clusterv1.Machine) bool {
	return slices.Contains(afterHooks, deletionStep(machine))
}

// Drained reports whether a Machine's deletion has passed its drain and the wait for its volumes.
func Drained(machine *clusterv1.Machine) bool {
	return deletionStep(machine) == clusterv1.MachineDeletingWaitingForPreTerminateHookReason || PastHooks(machine)
}

// Condemned reports whether a MachineHealthCheck has asked for the Machine to be replaced. Once the Machine
// is being deleted that stands, even if it recovers.
func Condemned(machine *clusterv1.Machine) bool {
	conditions := machine.Status.Conditions

	return meta.IsStatusConditionFalse(conditions, clusterv1.MachineOwnerRemediatedCondition) &&
		(Deleting(machine) || meta.IsStatusConditionFalse(conditions, clusterv1.MachineHealthCheckSucceededCondition))
}

func deletionStep(machine *clusterv1.Machine) string {
	if deleting := meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineDeletingCondition); deleting != nil {
		return deleting.Reason
	}

	return ""
}

// OnlyStockMember reports whether a Machine is the only control plane node of a cluster whose control plane is another provider's.
func OnlyStockMember(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster, machineName string) (bool, error) {
	if RefersTo(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind) {
		return false, nil
	}

	var machines clusterv1.MachineList

	err := reader.List(ctx, &machines, InCluster(cluster.Namespace, cluster.Name)...)
	members := slices.DeleteFunc(machines.Items, func(machine clusterv1.Machine) bool {
		return !IsControlPlane(&machine) || Deleting(&machine) || !machine.Status.NodeRef.IsDefined()
	})

	return len(members) == 1 && members[0].Name == machineName, err
}
