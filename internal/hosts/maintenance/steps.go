package maintenance

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/drain"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// returnWithin is how long a node has to come back after its maintenance has ended, before it counts as dead.
const returnWithin = 10 * time.Minute

func (p *pass) turn() disruption.Request {
	return disruption.Request{Cluster: p.cluster, Machine: p.machine, Work: disruption.Maintenance}
}

// begin is done when the host may be switched off.
func (p *pass) begin(ctx context.Context) (reconcile.Wait, error) {
	switch claim := p.host.Spec.Claim; {
	case claim == nil || p.host.ClaimPhase() == v1alpha1.WorkQuarantined:
		return reconcile.Wait{}, nil
	case p.machine == nil || p.cluster == nil || claim.Release || claim.Quarantine || reconcile.Deleting(p.machine):
		return reconcile.Waitf("Leaving", "The host is leaving its cluster. Its maintenance begins when it has."), nil
	case p.held && meta.IsStatusConditionTrue(p.host.Status.Conditions, v1alpha1.MaintenanceCondition):
		return reconcile.Wait{}, nil
	case !reconcile.RefersTo(p.machine.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapKind):
		return reconcile.Waitf("OtherProvider", "Its Machine has no NodeBootstrap, so Hostler can guard neither its quorum nor its repair. "+
			"End this maintenance, and use `kubectl drain`."), nil
	case !p.machine.Status.NodeRef.IsDefined():
		return reconcile.Waitf("Joining", "The host is joining its cluster. Its maintenance begins when it has."), nil
	}

	if !p.held {
		if wait, err := p.checkQuorum(ctx); err != nil || !wait.Done() {
			return wait, err
		}

		if wait, err := disruption.Take(ctx, p.Environment, p.turn()); err != nil || !wait.Done() {
			return wait, err
		}
	}

	if disruption.Repairable(p.machine) {
		return reconcile.Waitf(disruption.WaitingForTurn, "Repair of its Machine is about to be suspended."), nil
	}

	wait, err := p.onNode(ctx, func(api *workload.Cluster, node *corev1.Node) (reconcile.Wait, error) {
		return drain.Step(ctx, api, node, disruption.Maintenance)
	})
	if err != nil || !wait.Done() {
		return wait, err
	}

	// Another member may have died during the drain.
	return p.checkQuorum(ctx)
}

func (p *pass) checkQuorum(ctx context.Context) (reconcile.Wait, error) {
	if !reconcile.IsControlPlane(p.machine) || p.host.Spec.Maintenance.AllowOutage {
		return reconcile.Wait{}, nil
	}

	controlPlane, err := reconcile.ControlPlaneOf(ctx, p.Live, p.cluster)
	if controlPlane == nil {
		return reconcile.Wait{}, err
	}

	return disruption.CheckQuorum(controlPlane, p.machine.Name), nil
}

// end lifts the cordon before it gives the turn back, since the turn is all that is left to find the cordon by.
func (p *pass) end(ctx context.Context) (reconcile.Wait, error) {
	if !p.held || p.machine == nil || p.cluster == nil {
		return reconcile.Wait{}, nil
	}

	if p.host != nil && !reconcile.Deleting(p.machine) {
		wait, err := p.onNode(ctx, func(api *workload.Cluster, node *corev1.Node) (reconcile.Wait, error) {
			return reconcile.Wait{}, drain.Uncordon(ctx, api, node, disruption.Maintenance)
		})
		if wait = cmp.Or(p.awaitReturn(), wait); err != nil || !wait.Done() {
			return wait, err
		}
	}

	return reconcile.Wait{}, disruption.Return(ctx, p.Environment, p.turn())
}

// awaitReturn keeps repair away a little longer: a health check would count all of the time that the host was off.
func (p *pass) awaitReturn() reconcile.Wait {
	back := !disruption.Down(p.machine) && meta.IsStatusConditionTrue(p.machine.Status.Conditions, clusterv1.MachineNodeReadyCondition)
	ending := meta.FindStatusCondition(p.host.Status.Conditions, v1alpha1.MaintenanceCondition)

	if back || ending != nil && ending.Reason == returningReason && p.Clock.Since(ending.LastTransitionTime.Time) >= returnWithin {
		return reconcile.Wait{}
	}

	return reconcile.Waitf(returningReason, "Its node is not back yet. Switch the host on, or it counts as dead within %s.", returnWithin)
}

const returningReason = "Returning"

func (p *pass) onNode(ctx context.Context, act func(*workload.Cluster, *corev1.Node) (reconcile.Wait, error)) (reconcile.Wait, error) {
	return workload.OnNode(ctx, p.Environment, p.Dial, p.host, act)
}
