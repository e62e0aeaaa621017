package core

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/store"
)

const (
	drainRetry = 20 * time.Second
	// nodeRetry is how long core tries to delete a Node at least.
	nodeRetry = 10 * time.Second
)

// delete goes as far as it can, and returns the reason of the Deleting condition. Like core's, it begins from the start each time.
func (p *machinePass) delete() string {
	machine, touchesNode := &p.machine, p.mayDeleteNode()

	switch {
	case touchesNode && annotations.HasWithPrefix(clusterv1.PreDrainDeleteHookAnnotationPrefix, machine.Annotations):
		return clusterv1.MachineDeletingWaitingForPreDrainHookReason
	case touchesNode && p.due(clusterv1.ExcludeNodeDrainingAnnotation) && !p.drained():
		p.after(MachineActor, machine.Name, drainRetry)

		return clusterv1.MachineDeletingDrainingNodeReason
	case touchesNode && p.due(clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation) && !p.detached():
		p.after(MachineActor, machine.Name, drainRetry)

		return clusterv1.MachineDeletingWaitingForVolumeDetachReason
	case annotations.HasWithPrefix(clusterv1.PreTerminateDeleteHookAnnotationPrefix, machine.Annotations):
		p.since(func(times *clusterv1.MachineDeletionStatus) *metav1.Time {
			return &times.WaitForPreTerminateHookStartTime
		})

		return clusterv1.MachineDeletingWaitingForPreTerminateHookReason
	case p.infrastructure != nil:
		p.api.Delete(p.infrastructure.Object)

		return clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason
	case p.bootstrap != nil:
		p.api.Delete(p.bootstrap)

		return clusterv1.MachineDeletingWaitingForBootstrapDeletionReason
	case touchesNode && p.remote == nil && p.retriesNode():
		p.after(MachineActor, machine.Name, 2*time.Second)

		return clusterv1.MachineDeletingDeletingNodeReason
	case touchesNode && p.remote != nil:
		p.remote.DeleteNode(MachineActor, machine.Status.NodeRef.Name)
	}

	controllerutil.RemoveFinalizer(machine.edit(), clusterv1.MachineFinalizer)

	return clusterv1.MachineDeletingDeletionCompletedReason
}

// retriesNode is false once core gives the Node up. The Machine's own timeout counts from the start of its deletion, and zero is none.
func (p *machinePass) retriesNode() bool {
	if p.nodeTriedSince[p.machine.Name].IsZero() {
		p.nodeTriedSince[p.machine.Name] = p.Loop.Now()
	}

	limit := time.Duration(ptr.Deref(p.machine.Spec.Deletion.NodeDeletionTimeoutSeconds, 10)) * time.Second

	return limit == 0 || p.Loop.Since(p.nodeTriedSince[p.machine.Name]) < nodeRetry || p.Loop.Since(p.machine.DeletionTimestamp.Time) < limit
}

// mayDeleteNode is false where core skips the pre-drain hooks, the drain, the volumes and the Node.
func (p *machinePass) mayDeleteNode() bool {
	controlPlane := store.Get[v1alpha1.ControlPlane](p.Store, p.cluster.Spec.ControlPlaneRef.Name)
	if reconcile.Deleting(p.cluster) || !p.machine.Status.NodeRef.IsDefined() || controlPlane != nil && reconcile.Deleting(controlPlane) {
		return false
	}

	return slices.ContainsFunc(p.machinesOf(p.cluster.Name), func(other *clusterv1.Machine) bool {
		return reconcile.IsControlPlane(other) && !reconcile.Deleting(other)
	})
}

// due reports whether a step that an annotation can exclude is still to be taken.
func (p *machinePass) due(exclusion string) bool {
	times := ptr.Deref(p.machine.Status.Deletion, clusterv1.MachineDeletionStatus{})

	return !metav1.HasAnnotation(p.machine.ObjectMeta, exclusion) && times.WaitForPreTerminateHookStartTime.IsZero() &&
		p.infrastructure != nil && !reconcile.Deleting(p.infrastructure)
}

// since returns how long ago a step began, which may be now.
func (p *machinePass) since(step func(*clusterv1.MachineDeletionStatus) *metav1.Time) time.Duration {
	if p.machine.Status.Deletion == nil {
		p.machine.edit().Status.Deletion = &clusterv1.MachineDeletionStatus{}
	}

	if step(p.machine.Status.Deletion).IsZero() {
		*step(p.machine.edit().Status.Deletion) = metav1.NewTime(p.Loop.Now())
	}

	return p.Loop.Since(step(p.machine.Status.Deletion).Time)
}

func (p *machinePass) drained() bool {
	elapsed := p.since(func(times *clusterv1.MachineDeletionStatus) *metav1.Time { return &times.NodeDrainStartTime })

	switch {
	case p.node == nil:
		return p.remote != nil
	case !p.node.Drain(MachineActor) || p.node.Host.DrainBlocked:
		return false
	default:
		// Core does not wait for the pods of a Node that is unreachable.
		return p.node.Ready == corev1.ConditionUnknown || p.node.Host.Networked() && elapsed+time.Second >= p.node.Host.DrainTime
	}
}

func (p *machinePass) detached() bool {
	elapsed := p.since(func(times *clusterv1.MachineDeletionStatus) *metav1.Time {
		return &times.WaitForNodeVolumeDetachStartTime
	})

	switch limit := time.Duration(ptr.Deref(p.machine.Spec.Deletion.NodeVolumeDetachTimeoutSeconds, 0)) * time.Second; {
	case limit > 0 && elapsed >= limit:
		return true
	case p.node == nil:
		return p.remote != nil
	default:
		return !p.node.Host.Volume || p.node.Ready == corev1.ConditionUnknown || p.node.Host.Networked() && elapsed >= p.node.Host.DrainTime
	}
}
