package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/drain"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
)

// verify turns a restore into a refusal unless its snapshot reads back whole.
func (c *Controller) verify(ctx context.Context, snapshot *Snapshot) Decision {
	if stored := snapshot.Recovery.Snapshot; stored != nil {
		if err := c.Verify(ctx, stored); err != nil {
			return Decision{Action: Refuse, Cause: fmt.Sprintf("the snapshot %s cannot be used: %.2000v", stored.Name, err)}
		}
	}

	return Decision{Action: Supersede}
}

// mark has a Machine's host quarantined when it is deleted. Its kubelet has stopped, so a drain would never end.
func (c *Controller) mark(ctx context.Context, machine *clusterv1.Machine) error {
	return reconcile.Patch(ctx, c.Client, machine, func(machine *clusterv1.Machine) {
		for _, key := range []string{
			v1alpha1.SupersededAnnotation, clusterv1.ExcludeNodeDrainingAnnotation, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation,
		} {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, key, "")
		}
	})
}

// reconcileNodes makes the Nodes of a cluster that has gone back in time agree with its Machines, which have not.
func (c *Controller) reconcileNodes(ctx context.Context, snapshot *Snapshot) error {
	api, err := workload.Connect(ctx, c.Environment, c.Dial, snapshot.Cluster.Namespace, snapshot.Cluster.Name)
	if api == nil {
		return cmp.Or(err, errors.New("the cluster has no kubeconfig"))
	}

	if err := publishSuperseded(ctx, api, snapshot.ControlPlane); err != nil {
		return err
	}

	// A Machine has its provider ID before there is a Node with that, so it is read second.
	nodes, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}

	budget, err := disruption.Observe(ctx, c.Live, snapshot.Cluster)
	if err != nil {
		return err
	}

	unseen := map[string]*clusterv1.Machine{}

	for _, machine := range budget.Machines {
		if !snapshot.ControlPlane.Supersedes(machine.Spec.ProviderID) {
			unseen[providerid.Key(machine.Spec.ProviderID)] = machine
		}
	}

	for i := range nodes.Items {
		node := &nodes.Items[i]
		key := providerid.Key(node.Spec.ProviderID)

		switch machine := unseen[key]; {
		case !ours(node, snapshot.Cluster.Namespace):
		case machine == nil:
			log.FromContext(ctx).Info("Deleting a Node that has no Machine any more", "node", node.Name)

			err = errors.Join(err, client.IgnoreNotFound(deleteNode(ctx, api, node)))
		case budget.TurnOf(machine) == nil && node.Annotations[v1alpha1.CordonAnnotation] != "":
			err = errors.Join(err, drain.Uncordon(ctx, api, node, node.Annotations[v1alpha1.CordonAnnotation]))
		}

		delete(unseen, key)
	}

	for _, machine := range budget.Machines {
		if unseen[providerid.Key(machine.Spec.ProviderID)] == machine && machine.Status.NodeRef.IsDefined() && !reconcile.IsControlPlane(machine) {
			err = errors.Join(err, c.replaceUnknown(ctx, api, machine))
		}
	}

	return err
}

// replaceUnknown deletes a worker that joined after the cluster's data was written. Its pods' addresses may be another node's by now.
func (c *Controller) replaceUnknown(ctx context.Context, api *workload.Cluster, machine *clusterv1.Machine) error {
	node, err := api.CoreV1().Nodes().Get(ctx, machine.Status.NodeRef.Name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil || err == nil && providerid.Equal(node.Spec.ProviderID, machine.Spec.ProviderID) {
		return err
	}

	log.FromContext(ctx).Info("Replacing a worker that the cluster does not know any more", "machine", machine.Name)

	return reconcile.Delete(ctx, c.Client, machine)
}

// publishSuperseded is for a member from before that boots while the server is away.
func publishSuperseded(ctx context.Context, api *workload.Cluster, controlPlane *v1alpha1.ControlPlane) error {
	all := strings.Join(slices.Sorted(slices.Values(controlPlane.Spec.Membership.Superseded)), "\n")

	_, err := api.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: wire.SupersededName}, Data: map[string]string{wire.SupersededKey: all},
	}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}

	return workload.EditConfigMap(ctx, api, metav1.NamespaceSystem, wire.SupersededName, wire.SupersededKey,
		func(string) (string, error) { return all, nil })
}
