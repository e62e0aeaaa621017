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

// Each Node has one pod of its own, which comes back unless the Node is cordoned. Its budget refuses while the host's DrainBlocked is set.
const (
	PodPrefix = "web-on-"
	PodBudget = "web-budget"
)

// Drained reports whether the Node is cordoned, its own pod has had the time to end, and it has no other.
func (n *Node) Drained() bool { return n.residentEnded() && len(n.cluster.PodsOn(n)) == 0 }

func (n *Node) residentEnded() bool {
	return n.Unschedulable && n.evictedAt != nil && n.Host.fleet.loop.Since(n.evictedAt.Time) >= n.Host.DrainTime
}

type pods struct {
	corev1client.PodInterface
	route route
}

// List takes only a selector that begins with a Node's name.
func (p pods) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	return call(p.route, func(cluster *Cluster) (*corev1.PodList, error) {
		name, _, _ := strings.Cut(strings.TrimPrefix(options.FieldSelector, "spec.nodeName="), ",")

		list, node := &corev1.PodList{}, cluster.Node(name)
		if node == nil {
			return list, nil
		}

		for _, pod := range cluster.PodsOn(node) {
			list.Items = append(list.Items, *pod.view())
		}

		// Only a kubelet can say that a pod has ended.
		if node.residentEnded() && cluster.hears(node.Host) {
			return list, nil
		}

		// kubectl compares the time of the deletion with the machine's own clock, by which every virtual time is long ago.
		resident := *node.resident()
		if resident.DeletionTimestamp = node.evictedAt; node.evictedAt != nil && !node.residentEnded() {
			resident.DeletionTimestamp = new(metav1.NewTime(node.evictedAt.AddDate(1000, 0, 0)))
		}

		list.Items = append(list.Items, resident)

		return list, nil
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
		node, pod := cluster.Node(strings.TrimPrefix(eviction.Name, PodPrefix)), cluster.pod(eviction.Name)

		switch {
		case pod != nil && cluster.evict("hostler", pod):
		case pod == nil && node == nil:
			return nil, notFound(eviction.Name)
		case pod != nil || node.Host.DrainBlocked:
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
