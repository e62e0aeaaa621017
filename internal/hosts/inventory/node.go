package inventory

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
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

	api, err := workload.Connect(ctx, c.Environment, c.Dial, cluster.Namespace, cluster.Name)
	if api == nil {
		return reconcile.Failure(err)
	}

	if err := deleteNode(ctx, api, host); client.IgnoreNotFound(err) != nil {
		return workload.Unreachable(api.Server, err)
	}

	return reconcile.Wait{}
}

func deleteNode(ctx context.Context, api *workload.Cluster, host *v1alpha1.Host) error {
	node, err := api.NodeOf(ctx, host)
	if node == nil {
		return err
	}

	return api.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &node.UID}})
}
