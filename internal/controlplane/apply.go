package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

func (c *Controller) apply(ctx context.Context, snapshot *Snapshot, decision Decision) (err error) {
	edit := func(change func(*v1alpha1.ControlPlane)) error {
		return reconcile.Patch(ctx, c.Client, snapshot.ControlPlane, change)
	}

	switch decision.Action {
	case Choose:
		err = edit(func(controlPlane *v1alpha1.ControlPlane) {
			controllerutil.AddFinalizer(controlPlane, v1alpha1.Finalizer)

			name := names.SimpleNameGenerator.GenerateName(controlPlane.Name + "-")
			controlPlane.Spec.Init = &v1alpha1.InitRecord{ID: reconcile.NewID(), MachineName: name}
		})
	case Unchoose:
		err = edit(func(controlPlane *v1alpha1.ControlPlane) { controlPlane.Spec.Init = nil })
	case Create:
		err = c.create(ctx, snapshot)
	case Commit:
		err = edit(func(controlPlane *v1alpha1.ControlPlane) {
			controlPlane.Spec.Init.Committed = true
			controlPlane.Spec.ControlPlaneEndpoint = workload.Endpoint(snapshot.Cluster, snapshot.Host)
		})
	case Delete:
		err = reconcile.Delete(ctx, c.Client, decision.Machine)
	case Unhook:
		err = reconcile.Patch(ctx, c.Client, decision.Machine, func(machine *clusterv1.Machine) { delete(machine.Annotations, v1alpha1.MemberHook) })
	case Finalise:
		if err = c.deleteSecrets(ctx, snapshot.ControlPlane); err == nil {
			err = edit(func(controlPlane *v1alpha1.ControlPlane) {
				controllerutil.RemoveFinalizer(controlPlane, v1alpha1.Finalizer)
			})
		}
	case None:
	}

	if err == nil {
		log.FromContext(ctx).Info(string(decision.Action))
	}

	return err
}

// deleteSecrets does not leave them to the garbage collector, or a new cluster of the same name could start with these keys and then lose them.
func (c *Controller) deleteSecrets(ctx context.Context, controlPlane *v1alpha1.ControlPlane) error {
	var secrets corev1.SecretList

	err := c.Live.List(ctx, &secrets, client.InNamespace(controlPlane.Namespace),
		client.MatchingLabels{clusterv1.ClusterNameLabel: reconcile.OwningCluster(controlPlane)})
	if err != nil {
		return err
	}

	for i := range secrets.Items {
		if metav1.IsControlledBy(&secrets.Items[i], controlPlane) {
			if err := reconcile.Delete(ctx, c.Client, &secrets.Items[i]); err != nil {
				return err
			}
		}
	}

	return nil
}

func ownedBy(controlPlane *v1alpha1.ControlPlane) metav1.OwnerReference {
	return *metav1.NewControllerRef(controlPlane, v1alpha1.GroupVersion.WithKind(v1alpha1.ControlPlaneKind))
}
