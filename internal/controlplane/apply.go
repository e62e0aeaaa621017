package controlplane

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
)

func (c *Controller) apply(ctx context.Context, snapshot *Snapshot, decision Decision) (err error) {
	switch member := decision.Member; decision.Action {
	case Create:
		err = c.create(ctx, snapshot, member.MachineName)
	case Delete:
		err = reconcile.Delete(ctx, c.Client, member.Machine)
	case Drain:
		err = c.lift(ctx, member.Machine, v1alpha1.TurnHook)
	case Unhook:
		err = c.lift(ctx, member.Machine, v1alpha1.TurnHook, v1alpha1.MemberHook)
	case Finalise:
		err = c.finalise(ctx, snapshot.ControlPlane)
	case Mark:
		err = c.mark(ctx, member.Machine)
	case Supersede:
		decision = c.verify(ctx, snapshot)
		err = c.record(ctx, snapshot, decision)
	case Reconcile:
		if err = c.reconcileNodes(ctx, snapshot); err == nil {
			err = c.record(ctx, snapshot, decision)
		}
	default:
		err = c.record(ctx, snapshot, decision)
	}

	if err == nil {
		logAction(ctx, decision)
	}

	return err
}

// record stores an action that changes nothing but the ControlPlane.
func (c *Controller) record(ctx context.Context, snapshot *Snapshot, decision Decision) error {
	if decision.Action == Dismiss && snapshot.needsTurn(decision.Member) {
		wait, err := disruption.Take(ctx, c.Environment, disruption.Request{
			Cluster: snapshot.Cluster, Machine: decision.Member.Machine, Work: disruption.Deletion,
		})
		if err != nil {
			return err
		}

		if !wait.Done() {
			return reconcile.ErrStale
		}
	}

	return reconcile.Patch(ctx, c.Client, snapshot.ControlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		if decision.Action == Plan {
			controllerutil.AddFinalizer(controlPlane, v1alpha1.Finalizer)
		}

		ledger{&controlPlane.Spec, snapshot, c.NewID}.enter(decision)
	})
}

func (c *Controller) lift(ctx context.Context, machine *clusterv1.Machine, hooks ...string) error {
	return reconcile.Patch(ctx, c.Client, machine, func(machine *clusterv1.Machine) {
		for _, hook := range hooks {
			delete(machine.Annotations, hook)
		}
	})
}

// finalise does not leave the Secrets to the garbage collector, or a new cluster of the same name could start with these keys and then lose them.
func (c *Controller) finalise(ctx context.Context, controlPlane *v1alpha1.ControlPlane) error {
	var secrets corev1.SecretList

	c.accesses.Delete(controlPlane.UID)
	c.sweeps.Delete(controlPlane.UID)

	err := c.Live.List(ctx, &secrets, client.InNamespace(controlPlane.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: reconcile.OwningCluster(controlPlane)})
	if err != nil {
		return err
	}

	for _, secret := range slices.DeleteFunc(secrets.Items, func(secret corev1.Secret) bool { return !metav1.IsControlledBy(&secret, controlPlane) }) {
		if err := reconcile.Delete(ctx, c.Client, &secret); err != nil {
			return err
		}
	}

	return reconcile.Patch(ctx, c.Client, controlPlane, func(controlPlane *v1alpha1.ControlPlane) {
		controllerutil.RemoveFinalizer(controlPlane, v1alpha1.Finalizer)
	})
}

func logAction(ctx context.Context, decision Decision) {
	logger := log.FromContext(ctx)

	if decision.Member != nil {
		logger = logger.WithValues("machine", decision.Member.MachineName)
	}

	if decision.Cause != "" {
		logger = logger.WithValues("cause", decision.Cause)
	}

	if decision.Action == Remove {
		logger = logger.WithValues("peerURL", decision.Removal.PeerURL, "etcdID", decision.Removal.EtcdID)
	}

	logger.Info(string(decision.Action))
}

func ownedBy(controlPlane *v1alpha1.ControlPlane) metav1.OwnerReference {
	return *metav1.NewControllerRef(controlPlane, v1alpha1.GroupVersion.WithKind(v1alpha1.ControlPlaneKind))
}
