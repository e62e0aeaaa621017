package fleet

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	policyv1client "k8s.io/client-go/kubernetes/typed/policy/v1"
)

// Each Node has one pod, which comes back unless the Node is cordoned. Its budget refuses while the host's DrainBlocked is set.
const (
	PodPrefix = "web-on-"
	PodBudget = "web-budget"
)

// Drained reports whether the Node is cordoned, and its pod has had the time to end.
func (n *Node) Drained() bool {
	return n.Unschedulable && n.evictedAt != nil && n.Host.fleet.loop.Since(n.evictedAt.Time) >= n.Host.DrainTime
}

type pods struct {
	corev1client.PodInterface

	route route
}

func (p pods) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	return call(p.route, func(cluster *Cluster) (*corev1.PodList, error) {
		// Only a kubelet can say that a pod has ended.
		node := cluster.Node(strings.TrimPrefix(options.FieldSelector, "spec.nodeName="))
		if node == nil || node.Drained() && cluster.hears(node.Host) {
			return &corev1.PodList{}, nil
		}

		// kubectl compares the time of the deletion with the machine's own clock, by which every virtual time is long ago.
		named := metav1.ObjectMeta{Namespace: "default", Name: PodPrefix + node.Host.Name, DeletionTimestamp: node.evictedAt}
		if node.evictedAt != nil && !node.Drained() {
			named.DeletionTimestamp = new(metav1.NewTime(node.evictedAt.AddDate(1000, 0, 0)))
		}

		return &corev1.PodList{Items: []corev1.Pod{{ObjectMeta: named}}}, nil
	})
}

type policyGroup struct {
	policyv1client.PolicyV1Interface

	route route
}

func (g policyGroup) Evictions(string) policyv1client.EvictionInterface { return evictions{g.route} }

type evictions struct{ route route }

func (e evictions) Evict(_ context.Context, eviction *policyv1.Eviction) error {
	_, err := call(e.route, func(cluster *Cluster) (*Node, error) {
		node := cluster.Node(strings.TrimPrefix(eviction.Name, PodPrefix))

		switch {
		case node == nil:
			return nil, notFound(eviction.Name)
		case node.Host.DrainBlocked:
			refusal := apierrors.NewTooManyRequests("the eviction would violate a budget", 0)
			refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: PodBudget + " has none to spare"}}

			return nil, refusal
		case node.Unschedulable && node.evictedAt == nil:
			cluster.fleet.loop.Logf("hostler", "evicts %s", eviction.Name)
			node.evictedAt = new(metav1.NewTime(cluster.fleet.loop.Now()))
		}

		return node, nil
	})

	return err
}
