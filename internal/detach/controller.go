// Package detach has Hostler forget a cluster and its hosts, and leave them running.
//
// Deleting a Machine drains its Node and wipes its host, so each object is paused by an annotation of its own before any is deleted.
// No cache can then show a deletion without the pause, and no assignment can be stored on a Host. The Cluster goes last, and its
// finalizer says until then that there is no way back.
package detach

import (
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller reconciles the Clusters that are annotated to be detached.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "detach" }

// Watches implements reconcile.Controller.
func (*Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{reconcile.On(func(_ context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
		if !asked(cluster) && !begun(cluster) && !waits(cluster) {
			return nil
		}

		return reconcile.Request(cluster.Namespace, cluster.Name)
	})}
}

func asked(cluster *clusterv1.Cluster) bool {
	return cluster.Annotations[v1alpha1.DetachAnnotation] == "true"
}

func begun(cluster *clusterv1.Cluster) bool {
	return controllerutil.ContainsFinalizer(cluster, v1alpha1.DetachAnnotation)
}

func waits(cluster *clusterv1.Cluster) bool {
	return meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.DetachedCondition) != nil
}

// Reconcile makes one pass. It reads past the cache: this is rare, and an object that it overlooked would be deleted unpaused.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Live, request.Namespace, request.Name)

	switch {
	case cluster == nil:
		return reconcile.Finish(0, err)
	case begun(cluster):
		return reconcile.Finish(0, c.forget(ctx, cluster))
	case !asked(cluster):
		return reconcile.Finish(0, reconcile.PatchStatus(ctx, c.Client, cluster, func(cluster *clusterv1.Cluster) {
			meta.RemoveStatusCondition(&cluster.Status.Conditions, v1alpha1.DetachedCondition)
		}))
	}

	wait, err := Obstacle(ctx, c.Live, cluster)
	if err != nil {
		return reconcile.Finish(0, err)
	}

	if !wait.Done() {
		return reconcile.Finish(reconcile.MaxBackOff, reconcile.PatchStatus(ctx, c.Client, cluster, func(cluster *clusterv1.Cluster) {
			reconcile.SetCondition(&cluster.Status.Conditions, v1alpha1.DetachedCondition, wait, cluster.Generation)
		}))
	}

	return reconcile.Finish(0, reconcile.Patch(ctx, c.Client, cluster, func(cluster *clusterv1.Cluster) {
		cluster.Spec.Paused = new(true)
		controllerutil.AddFinalizer(cluster, v1alpha1.DetachAnnotation)
		freeze(cluster)
	}))
}

func (c *Controller) forget(ctx context.Context, cluster *clusterv1.Cluster) error {
	// Until Cluster API has seen the pause, it may still make Machines. Its answer wakes this controller.
	if !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.PausedCondition) {
		return nil
	}

	parts, err := c.parts(ctx, cluster)
	if err != nil {
		return err
	}

	for _, step := range []func(context.Context, client.Object) error{c.pause, c.remove} {
		// One write that fails keeps no other back, or a large cluster on a poor link would never get through a step.
		for _, part := range parts {
			err = errors.Join(err, step(ctx, part))
		}

		if err != nil {
			return err
		}
	}

	if err := c.remove(ctx, cluster); err != nil {
		return err
	}

	log.FromContext(ctx).Info("The cluster is detached")

	return nil
}

// parts lists what would undo something as it is deleted, makers first and Hosts last, and the proxy's settings, which have no owner.
// The garbage collector takes the rest.
func (c *Controller) parts(ctx context.Context, cluster *clusterv1.Cluster) (parts []client.Object, err error) {
	for _, list := range []client.ObjectList{
		&clusterv1.MachineDeploymentList{}, &clusterv1.MachineSetList{}, &v1alpha1.ControlPlaneList{}, &clusterv1.MachineList{},
		&v1alpha1.HostMachineList{}, &v1alpha1.NodeBootstrapList{}, &v1alpha1.HostClusterList{},
	} {
		err = errors.Join(err, c.Live.List(ctx, list, reconcile.InCluster(cluster.Namespace, cluster.Name)...))
		err = errors.Join(err, meta.EachListItem(list, func(item runtime.Object) error {
			part, _ := item.(client.Object)
			parts = append(parts, part)

			return nil
		}))
	}

	for _, egress := range []client.Object{&v1alpha1.NodeConfig{}, &corev1.Secret{}} {
		readErr := c.Live.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: v1alpha1.EgressName(cluster.Name)}, egress)
		if err = errors.Join(err, client.IgnoreNotFound(readErr)); reconcile.ClusterName(egress) == cluster.Name {
			parts = append(parts, egress)
		}
	}

	var hosts v1alpha1.HostList

	err = errors.Join(err, c.Live.List(ctx, &hosts, client.InNamespace(cluster.Namespace)))

	// One that is quarantined or being released is no node of the cluster, and stays Hostler's.
	for i, host := range hosts.Items {
		if claim := host.Spec.Claim; claim != nil && claim.ClusterName == cluster.Name && !claim.Release && !claim.Quarantine {
			parts = append(parts, &hosts.Items[i])
		}
	}

	return parts, err
}

// freeze pauses an object, and lets it past the guards against deletion.
func freeze(object client.Object) {
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{clusterv1.PausedAnnotation: "", v1alpha1.MovedAnnotation: ""}))
}

// pause freezes an object at whatever version it has, since agents and controllers still write status. The UID keeps it off a namesake.
func (c *Controller) pause(ctx context.Context, object client.Object) error {
	basis, _ := object.DeepCopyObject().(client.Object)
	basis.SetUID("")

	if freeze(object); maps.Equal(basis.GetAnnotations(), object.GetAnnotations()) {
		return nil
	}

	return client.IgnoreNotFound(c.Client.Patch(ctx, object, client.MergeFrom(basis)))
}

// remove deletes first, because Cluster API puts its finalizer back even on a paused object, unless that is being deleted.
func (c *Controller) remove(ctx context.Context, object client.Object) error {
	if err := reconcile.Delete(ctx, c.Client, object); err != nil {
		return err
	}

	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q, "finalizers": null}}`, object.GetUID())

	return client.IgnoreNotFound(c.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch)))
}
