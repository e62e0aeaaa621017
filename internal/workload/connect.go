package workload

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// Cluster is the API of a workload cluster.
type Cluster struct {
	kubernetes.Interface

	// Server is its URL.
	Server string
}

// Connect returns a client for a cluster. It is nil if the cluster has no kubeconfig.
func Connect(ctx context.Context, environment reconcile.Environment, dial Dialer, namespace, name string) (*Cluster, error) {
	stored, err := reconcile.Confirm[corev1.Secret](ctx, environment.Client, environment.Live, namespace, KubeconfigName(name))
	if stored == nil {
		return nil, err
	}

	config, err := Config(stored)
	if err != nil {
		return nil, err
	}

	api, err := dial(config)
	if err != nil {
		return nil, err
	}

	return &Cluster{Interface: api, Server: config.Host}, nil
}

// NodeOf returns the Node of a host's current claim, or nil.
func (c *Cluster) NodeOf(ctx context.Context, host *v1alpha1.Host) (*corev1.Node, error) {
	node, err := c.CoreV1().Nodes().Get(ctx, host.Name, metav1.GetOptions{})
	if err != nil || !providerid.Equal(node.Spec.ProviderID, host.Spec.Claim.ProviderID) {
		return nil, client.IgnoreNotFound(err)
	}

	return node, nil
}

// OnNode acts on the Node of a claimed host, if there is one. A cluster that does not answer is a wait.
func OnNode(
	ctx context.Context, environment reconcile.Environment, dial Dialer, host *v1alpha1.Host, act func(*Cluster, *corev1.Node) (reconcile.Wait, error),
) (wait reconcile.Wait, err error) {
	api, err := Connect(ctx, environment, dial, host.Namespace, host.Spec.Claim.ClusterName)
	if api == nil {
		return wait, cmp.Or(err, errors.New("the cluster has no kubeconfig"))
	}

	node, err := api.NodeOf(ctx, host)
	if node != nil {
		wait, err = act(api, node)
	}

	if err != nil && !reconcile.IsStale(err) {
		return Unreachable(api.Server, err), nil
	}

	return wait, err
}

// PatchNode stores what change does to a Node, if it is still as it was read. It writes nothing if nothing changed.
func (c *Cluster) PatchNode(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) error {
	changed := node.DeepCopy()
	if change(changed); equality.Semantic.DeepEqual(node, changed) {
		return nil
	}

	patch := client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{})

	data, err := patch.Data(changed)
	if err == nil {
		_, err = c.CoreV1().Nodes().Patch(ctx, node.Name, patch.Type(), data, metav1.PatchOptions{})
	}

	return err
}

// Ready reports whether a Node says that it is.
func Ready(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}

	return false
}
