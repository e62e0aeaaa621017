package rollout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/drain"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// nodePatience is how long a Node has to come back, beside the pool's time for checks.
const nodePatience = 3 * time.Minute

// finish reports whether an update that its agent has ended is over, and else what it waits for.
func (p *pass) finish(ctx context.Context, update *v1alpha1.NodeUpdate, member Member) (over bool, wait reconcile.Wait, err error) {
	answer := member.answer(update.Order)
	passed := update.Order.Revision != "" && answer.Failure == "" && aims(update.Order, p.record) && !update.WasDown && !member.leaving()
	disturbed := update.Stage != v1alpha1.UpdateOrdered

	// The cordon of a machine that is being deleted is Cluster API's, once the deletion has had its turn.
	if (disturbed || passed && p.soak() > 0) && (!member.leaving() || metav1.HasAnnotation(member.Machine.ObjectMeta, v1alpha1.TurnHook)) {
		wait, err = p.onNode(ctx, update, member, func(node *corev1.Node) (reconcile.Wait, error) {
			if passed {
				if wait, err := p.watchNode(ctx, update, member, node); err != nil || !wait.Done() {
					return wait, err
				}
			}

			// Once the turn is returned, a health check counts all the time for which the Machine has said that it is down.
			if back(node, member) && member.down() && !update.WasDown && p.Now.Sub(update.Since.Time) < noRepairFor {
				return reconcile.Waitf("WaitingForNode", "Its Machine does not show yet that it is well again."), nil
			}

			return reconcile.Wait{}, drain.Uncordon(ctx, p.cluster, node, Work)
		})
	}

	// No kubelet can report while the API is away.
	if !p.unreachable.Done() {
		update.Watch = nil
	}

	switch {
	case err != nil:
		return false, wait, err
	case wait.Done():
		p.record.Proven = p.record.Proven || passed && p.record.Failure == nil

		return true, wait, nil
	// The cluster may be out of reach through this very node's failure, which the new target is to mend.
	case answer.Failure != "" && !aims(update.Order, p.record) && len(p.record.Updates) == 1 && p.record.Failure == nil && !p.resting():
		update.Order, update.Undoing = p.newOrder(p.record.Revision), false
	}

	return false, about(update, "has ended its update", wait), nil
}

// soak is how long a node is left to run before it is judged. Only the first is.
func (p *pass) soak() time.Duration {
	if p.record.Proven {
		return 0
	}

	return time.Duration(p.Settings.Spec.SoakSeconds) * time.Second
}

func back(node *corev1.Node, member Member) bool {
	return workload.Ready(node) && node.Status.NodeInfo.BootID == member.Host.Status.Facts.BootID
}

// watchNode waits for what no agent can see: that its kubelet reaches the cluster, and that the Node is Ready. A Node
// goes on saying so for most of a minute after its kubelet has fallen silent, so it counts only with a renewal of its Lease.
func (p *pass) watchNode(ctx context.Context, update *v1alpha1.NodeUpdate, member Member, node *corev1.Node) (reconcile.Wait, error) {
	if update.Watch == nil {
		update.Watch = &v1alpha1.NodeWatch{Since: metav1.NewTime(p.Now).Rfc3339Copy()}
	}

	soaked := update.Watch.Since.Add(p.soak())
	if p.Now.Before(soaked) {
		return reconcile.Waitf("Soaking", "It is watched until %s before others follow.", soaked.UTC().Format(time.RFC3339)), nil
	}

	lease, err := p.cluster.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node.Name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Wait{}, err
	}

	version := "none"
	if err == nil {
		version = lease.ResourceVersion
	}

	update.Watch.LeaseVersion = cmp.Or(update.Watch.LeaseVersion, version)
	patience := nodePatience + time.Duration(p.Settings.Spec.CheckTimeoutSeconds)*time.Second

	switch {
	case back(node, member) && version != update.Watch.LeaseVersion:
		return reconcile.Wait{}, nil
	case p.Now.Before(soaked.Add(patience)):
		return reconcile.Waitf("WaitingForNode", "Its Node has yet to show that it is Ready."), nil
	}

	halt(p.record, *update, fmt.Sprintf("its Node was not Ready, or its kubelet did not reach the cluster, %s after the change", patience))

	if update.Undoing || update.Previous == "" || update.Previous == update.Order.Revision {
		return reconcile.Wait{}, nil
	}

	update.Order, update.Undoing, update.Watch = p.newOrder(update.Previous), true, nil

	return reconcile.Waitf("Updating", "It is sent back to %s.", update.Previous), nil
}
