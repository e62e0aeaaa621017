package upgrade

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// orderFor returns the ID of the try at a piece of work that the user has asked for last.
func (s *State) orderFor(work string) string {
	retry := sha256.Sum256([]byte(s.Cluster.Annotations[v1alpha1.RetryUpgradeAnnotation]))

	return fmt.Sprintf("%s-%x", work, retry[:4])
}

// failure returns the node that has failed at the try that the user has asked for last, or nil.
func (s *State) failure() *Node {
	for _, node := range s.Nodes {
		work := s.target(node)
		if record := s.ControlPlane.Spec.Upgrade; node.asked().AddOns && record != nil {
			work = record.ID
		}

		if node.failed() && node.asked().Order == s.orderFor(work) {
			return &node
		}
	}

	return nil
}

// Halt says which failure keeps the upgrade from going on. It is done if there is none, or the user has asked for another try.
func (s *State) Halt() reconcile.Wait {
	const text = "The upgrade of %s has failed, and no other node is begun. See `hostler host logs %s`, mend the cause, " +
		"and run `hostler cluster upgrade %s` again.\n%s"

	order, host, _ := strings.Cut(s.Cluster.Annotations[v1alpha1.HaltedUpgradeAnnotation], " ")

	switch node := s.failure(); {
	case node != nil && node.asked().AddOns:
		return reconcile.Waitf(v1alpha1.UpgradeHaltedReason, text, "the add-ons", node.Host.Name, s.Cluster.Name, node.Host.Software().Failure)
	case node != nil:
		return reconcile.Waitf(v1alpha1.UpgradeHaltedReason, text, node.Host.Name, node.Host.Name, s.Cluster.Name, node.Host.Software().Failure)
	case order != "" && s.stillWanted(order):
		return reconcile.Waitf(v1alpha1.UpgradeHaltedReason, text, host, host, s.Cluster.Name, "Its Machine is gone since.")
	default:
		return reconcile.Wait{}
	}
}

// stillWanted reports whether an order is for the latest try at work that is not over.
func (s *State) stillWanted(order string) bool {
	if record := s.ControlPlane.Spec.Upgrade; record != nil && (order == s.orderFor(record.To) || order == s.orderFor(record.ID)) {
		return true
	}

	return slices.ContainsFunc(s.Nodes, func(node Node) bool { return s.orderFor(s.target(node)) == order })
}

// noteHalt keeps a failure on the Cluster. Otherwise repair would take it away with the Machine, and the next node would be broken too.
func (c *Controller) noteHalt(ctx context.Context, state *State) error {
	return reconcile.Patch(ctx, c.Client, state.Cluster, func(cluster *clusterv1.Cluster) {
		switch node := state.failure(); {
		case node != nil:
			metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.HaltedUpgradeAnnotation, node.asked().Order+" "+node.Host.Name)
		case state.Halt().Done():
			delete(cluster.Annotations, v1alpha1.HaltedUpgradeAnnotation)
		}
	})
}
