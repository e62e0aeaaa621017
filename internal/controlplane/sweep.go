package controlplane

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// sweepInterval is long, since a sweep lists every Node.
const sweepInterval = 5 * time.Minute

// sweepNodes deletes the Nodes of claims that have ended. Cluster API gives a Machine's Node up after
// ten seconds in which the cluster does not answer, and nothing else would ever remove it.
func (c *Controller) sweepNodes(ctx context.Context, controlPlane *v1alpha1.ControlPlane, cluster kubernetes.Interface) error {
	last, _ := c.sweeps.Load(controlPlane.UID)
	if sweptAt, swept := last.(time.Time); swept && c.Clock.Since(sweptAt) < sweepInterval {
		return nil
	}

	c.sweeps.Store(controlPlane.UID, c.Clock.Now())

	nodes, err := cluster.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return err
	}

	for i := range nodes.Items {
		node := &nodes.Items[i]
		instance := ofInstance(node)

		if !silent(node) || !ours(node, controlPlane.Namespace) {
			continue
		}

		// The Host is read after the Node, and live, so it cannot lack a claim that is new. That of an instance goes only with the instance.
		host, err := reconcile.Find[v1alpha1.Host](ctx, c.Live, controlPlane.Namespace, node.Name)
		if err == nil && (instance && host == nil || !instance && outlived(node, host)) {
			log.FromContext(ctx).Info("Deleting a Node that its Machine left behind", "node", node.Name)

			err = deleteNode(ctx, cluster, node)
		}

		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}

	return nil
}

func ofInstance(node *corev1.Node) bool {
	return providerid.InstanceOf(node.Spec.ProviderID) != "" && node.Labels[v1alpha1.MarketLabel] != ""
}

// ours reports whether Hostler made the Node.
func ours(node *corev1.Node, namespace string) bool {
	return ofInstance(node) || providerid.OfHost(node.Spec.ProviderID, namespace, node.Name)
}

func deleteNode(ctx context.Context, cluster kubernetes.Interface, node *corev1.Node) error {
	return cluster.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &node.UID}})
}

func silent(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionUnknown
	})
}

// outlived reports whether both the Host and its agent's last report say that the Node's claim is over. A missing Host says nothing.
func outlived(node *corev1.Node, host *v1alpha1.Host) bool {
	if host == nil || host.Status.Facts.BootID == "" || host.Status.Work != nil && host.ClaimPhase() == "" {
		return false
	}

	return host.Spec.Claim == nil || !providerid.Equal(host.Spec.Claim.ProviderID, node.Spec.ProviderID)
}
