package inventory

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// removeNode deletes the Node of a replaced host whose kubelet is stopped. A host that comes back
// registers again before its agent hears of the quarantine, and by then no Machine is left to see to that.
func (c *Controller) removeNode(ctx context.Context, snapshot Snapshot) reconcile.Wait {
	host, cluster := snapshot.Host, snapshot.Cluster

	stopped := host.ClaimPhase() == v1alpha1.WorkQuarantined || host.Released()
	if !stopped || !host.Spec.Claim.Quarantine || cluster == nil || reconcile.Deleting(cluster) || reconcile.Paused(cluster, host) {
		return reconcile.Wait{}
	}

	stored, err := reconcile.Confirm[corev1.Secret](ctx, c.Client, c.Live, cluster.Namespace, workload.KubeconfigName(cluster.Name))
	if stored == nil {
		return reconcile.Failure(err)
	}

	config, err := workload.Config(stored)
	if err != nil {
		return reconcile.Failure(err)
	}

	api, err := c.Dial(config)
	if err == nil {
		err = deleteNode(ctx, api, host)
	}

	if client.IgnoreNotFound(err) != nil {
		return workload.Unreachable(config.Host, err)
	}

	return reconcile.Wait{}
}

func deleteNode(ctx context.Context, api kubernetes.Interface, host *v1alpha1.Host) error {
	node, err := api.CoreV1().Nodes().Get(ctx, host.Name, metav1.GetOptions{})
	if err != nil || !providerid.Equal(node.Spec.ProviderID, host.Spec.Claim.ProviderID) {
		return err
	}

	return api.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &node.UID}})
}
