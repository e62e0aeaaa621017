// Package mirror copies each Host's configuration to annotations on its Node. They are for people, and nothing reads them back.
package mirror

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// Controller reconciles the Nodes of Hosts.
type Controller struct {
	reconcile.Environment

	Dial workload.Dialer
}

// image is what a Node shows. It is empty for a host that is no node.
type image struct {
	claimID, current, desired string
	state                     v1alpha1.ConfigState
}

func imageOf(host *v1alpha1.Host) image {
	report := host.ConfigReport()
	if report.OrderID == "" || host.ClaimPhase() != v1alpha1.WorkBootstrapped {
		return image{}
	}

	shown := image{claimID: report.ClaimID, current: report.Current, desired: report.Desired, state: report.State}
	if shown.desired == "" {
		shown.desired = shown.current
	}

	return shown
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "nodeconfig-mirror" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.Host{}, reconcile.ChangesOf(imageOf)),
		reconcile.On(func(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
			return reconcile.IndexedHosts(ctx, c.Client, cluster.Namespace, reconcile.HostsByCluster, cluster.Name)
		}, reconcile.ClusterChanges()),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	host, err := reconcile.Find[v1alpha1.Host](ctx, c.Client, request.Namespace, request.Name)
	if host == nil || imageOf(host) == (image{}) {
		return reconcile.Finish(0, err)
	}

	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Client, host.Namespace, host.Spec.Claim.ClusterName)
	if cluster == nil || reconcile.Deleting(cluster) || reconcile.Paused(cluster, host) {
		return reconcile.Finish(0, err)
	}

	api, err := workload.Connect(ctx, c.Environment, c.Dial, cluster.Namespace, cluster.Name)
	if api == nil {
		return reconcile.Finish(reconcile.MaxBackOff, err)
	}

	node, err := api.NodeOf(ctx, host)
	if node != nil {
		err = api.PatchNode(ctx, node, imageOf(host).showOn)
	}

	switch {
	case reconcile.IsStale(err):
		return reconcile.Finish(0, err)
	// The ControlPlane already says that the cluster does not answer.
	case node == nil || err != nil:
		return reconcile.Finish(reconcile.MaxBackOff, nil)
	default:
		return reconcile.Finish(0, nil)
	}
}

func (i image) showOn(node *corev1.Node) {
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.CurrentConfigAnnotation, i.current)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.DesiredConfigAnnotation, i.desired)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.ConfigStateAnnotation, string(i.state))
}
