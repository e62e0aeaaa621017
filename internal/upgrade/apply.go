package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/drain"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// noRepairFor is how long a node that its upgrade has broken is left to a person.
const noRepairFor = time.Hour

// applyToRecord writes by compare-and-swap, so a decision from a ControlPlane that has changed since comes to nothing.
func (c *Controller) applyToRecord(ctx context.Context, state *State, decision Decision) (err error) {
	controlPlane := state.ControlPlane.DeepCopy()
	record := controlPlane.Spec.Upgrade

	edit := func(change func(*v1alpha1.ControlPlaneSpec)) error {
		return reconcile.Patch(ctx, c.Client, controlPlane, func(controlPlane *v1alpha1.ControlPlane) { change(&controlPlane.Spec) })
	}

	switch decision.Action {
	case Open:
		err = edit(func(spec *v1alpha1.ControlPlaneSpec) {
			spec.Upgrade = &v1alpha1.UpgradeRecord{ID: c.NewID(), From: controlPlane.Status.Version, To: spec.Version}
		})
	case Retarget:
		err = edit(func(spec *v1alpha1.ControlPlaneSpec) { spec.Upgrade.ID, spec.Upgrade.To = c.NewID(), spec.Version })
	case Drop, Close:
		err = edit(func(spec *v1alpha1.ControlPlaneSpec) { spec.Upgrade = nil })
	case NameSnapshot:
		err = edit(func(spec *v1alpha1.ControlPlaneSpec) {
			spec.Upgrade.Snapshot = fmt.Sprintf("%s-before-%s-%.5s", state.Cluster.Name, strings.ReplaceAll(record.To, ".", "-"), record.ID)
		})
	case TakeSnapshot:
		err = c.Client.Create(ctx, v1alpha1.NewEtcdSnapshot(controlPlane.Namespace, state.Cluster.Name, record.Snapshot))
	case Start:
		err = edit(func(spec *v1alpha1.ControlPlaneSpec) { spec.Upgrade.Started = true })
	case OrderAddOns:
		work := job{Controller: c, State: state, Node: Node{decision.Node.Machine, decision.Node.Host.DeepCopy()}}
		if err = work.storeImages(ctx, record.To); err == nil {
			err = work.ask(ctx, &v1alpha1.HostUpgrade{Version: record.To, Order: state.orderFor(record.ID), AddOns: true})
		}
	default:
		return nil
	}

	if err == nil {
		log.FromContext(ctx).Info(string(decision.Action), "version", controlPlane.Spec.Version)
	}

	return err
}

// job is one step on one node.
type job struct {
	*Controller
	*State

	Node Node
}

// work decides again from the API server's view of one node. A cache could have it cordoned once more after its turn.
func (c *Controller) work(ctx context.Context, cached *State, index int) (reconcile.Wait, error) {
	var (
		state, known = *cached, cached.Nodes[index]
		node         Node
		faults       [4]error
	)

	namespace := state.Cluster.Namespace

	state.ControlPlane, faults[0] = reconcile.ControlPlaneOf(ctx, c.Live, state.Cluster)
	state.Budget.Ledger, faults[1] = reconcile.Find[v1alpha1.DisruptionBudget](ctx, c.Live, namespace, state.Cluster.Name)
	node.Machine, faults[2] = reconcile.Find[clusterv1.Machine](ctx, c.Live, namespace, known.Machine.Name)
	node.Host, faults[3] = reconcile.Find[v1alpha1.Host](ctx, c.Live, namespace, known.Host.Name)

	if err := errors.Join(faults[:]...); err != nil || state.ControlPlane == nil || !node.serves() {
		return reconcile.Wait{}, cmp.Or(err, reconcile.ErrStale)
	}

	// The rest of the pass counts what is done here.
	state.Budget.Ledger, cached.Nodes[index] = cmp.Or(state.Budget.Ledger, &v1alpha1.DisruptionBudget{}), node
	work := job{Controller: c, State: &state, Node: node}

	switch decision := state.DecideNode(node); decision.Action {
	case Fetch:
		return fetching(node, state.target(node)), work.ask(ctx, &v1alpha1.HostUpgrade{Version: state.target(node)})
	case Disturb:
		cached.Budget = cached.Budget.Assume(node.Machine, disruption.Upgrade)

		return work.disturb(ctx)
	case Finish:
		return work.finish(ctx)
	case Release:
		return work.release(ctx)
	case Forget:
		return reconcile.Wait{}, work.ask(ctx, nil)
	case CatchUp:
		return reconcile.Wait{}, reconcile.Patch(ctx, c.Client, node.Machine, func(machine *clusterv1.Machine) { machine.Spec.Version = node.Version() })
	default:
		return decision.Wait, nil
	}
}

func (j job) ask(ctx context.Context, asked *v1alpha1.HostUpgrade) error {
	return reconcile.Patch(ctx, j.Client, j.Node.Host, func(host *v1alpha1.Host) { host.Spec.Claim.Upgrade = asked })
}

func (j job) turn() disruption.Request {
	return disruption.Request{Cluster: j.Cluster, Machine: j.Node.Machine, Work: disruption.Upgrade, NoRepairFor: noRepairFor}
}

// disturb takes the turn, drains the node, and gives the order.
func (j job) disturb(ctx context.Context) (reconcile.Wait, error) {
	node, target := j.Node, j.target(j.Node)

	if wait, err := disruption.Take(ctx, j.Environment, j.turn()); err != nil || !wait.Done() {
		return wait, err
	}

	if disruption.Repairable(node.Machine) {
		return reconcile.Waitf("Upgrading", "%s is next.", node.Host.Name), nil
	}

	// A member that has failed was drained for that, and may be the one that the API needs. A worker may have pods again, as after a restore.
	if !node.failed() || !node.member() {
		wait, err := j.onNode(ctx, func(api *workload.Cluster, own *corev1.Node) (reconcile.Wait, error) {
			wait, err := drain.Step(ctx, api, own, disruption.Upgrade)
			wait.Message = node.Host.Name + " is being drained. " + wait.Message

			return wait, err
		})
		if err != nil || !wait.Done() {
			return wait, err
		}
	}

	if node.member() && node.Machine.Spec.Version != target {
		if err := j.storeImages(ctx, target); err != nil {
			return reconcile.Wait{}, err
		}

		if err := reconcile.Patch(ctx, j.Client, node.Machine, func(machine *clusterv1.Machine) { machine.Spec.Version = target }); err != nil {
			return reconcile.Wait{}, err
		}
	}

	if err := j.ask(ctx, &v1alpha1.HostUpgrade{Version: target, Order: j.orderFor(target)}); err != nil {
		return reconcile.Wait{}, err
	}

	log.FromContext(ctx).Info(string(Disturb), "host", node.Host.Name, "version", target)

	return following(node).Wait, nil
}

// finish waits for the cluster's own word that the node is back.
func (j job) finish(ctx context.Context) (reconcile.Wait, error) {
	node := j.Node

	wait, err := j.onNode(ctx, func(api *workload.Cluster, own *corev1.Node) (reconcile.Wait, error) {
		// A build may add to the version that it was made from.
		if !workload.Ready(own) || !strings.HasPrefix(own.Status.NodeInfo.KubeletVersion, node.Version()) {
			return reconcile.Waitf("Returning", "%s has %s, and its Node is not ready with that yet.", node.Host.Name, node.Version()), nil
		}

		return reconcile.Wait{}, drain.Uncordon(ctx, api, own, disruption.Upgrade)
	})
	if err != nil || !wait.Done() {
		return wait, err
	}

	if err := j.ask(ctx, nil); err != nil {
		return reconcile.Wait{}, err
	}

	log.FromContext(ctx).Info(string(Finish), "host", node.Host.Name, "version", node.Version())

	return reconcile.Wait{}, disruption.Return(ctx, j.Environment, j.turn())
}

// release lifts the cordon first, since the turn is all that is left to find it by.
func (j job) release(ctx context.Context) (reconcile.Wait, error) {
	if j.Node.HalfUpgraded() {
		return reconcile.Wait{}, disruption.Return(ctx, j.Environment, j.turn())
	}

	wait, err := j.onNode(ctx, func(api *workload.Cluster, own *corev1.Node) (reconcile.Wait, error) {
		return reconcile.Wait{}, drain.Uncordon(ctx, api, own, disruption.Upgrade)
	})
	if err != nil || !wait.Done() {
		return wait, err
	}

	return wait, disruption.Return(ctx, j.Environment, j.turn())
}

func (j job) onNode(ctx context.Context, act func(*workload.Cluster, *corev1.Node) (reconcile.Wait, error)) (reconcile.Wait, error) {
	return workload.OnNode(ctx, j.Environment, j.Dial, j.Node.Host, act)
}
