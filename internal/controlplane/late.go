package controlplane

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// dropLate lets go of a Machine whose creation landed after its ControlPlane was gone. The garbage collector deletes
// it, and nothing else would lift its hooks. One that never had a host holds no data, so a stale view does no harm.
// The snapshot is nil, or that of a later ControlPlane of the same name.
func (c *Controller) dropLate(ctx context.Context, request ctrlreconcile.Request, snapshot *Snapshot) error {
	var machines clusterv1.MachineList

	err := c.Client.List(ctx, &machines, client.InNamespace(request.Namespace),
		client.HasLabels{clusterv1.MachineControlPlaneLabel}, client.UnsafeDisableDeepCopy)

	for i := range machines.Items {
		machine := &machines.Items[i]
		orphaned := reconcile.ControllerName(machine, v1alpha1.ControlPlaneKind) == request.Name &&
			(snapshot == nil || !metav1.IsControlledBy(machine, snapshot.ControlPlane))

		if orphaned && reconcile.Deleting(machine) && machine.Spec.ProviderID == "" {
			err = errors.Join(err, c.lift(ctx, machine.DeepCopy(), v1alpha1.TurnHook, v1alpha1.MemberHook))
		}
	}

	return err
}
