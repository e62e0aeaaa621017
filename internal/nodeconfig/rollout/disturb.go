package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/drain"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

const (
	// noRepairFor covers a slow boot, the checks, and all of that again for a rollback.
	noRepairFor = time.Hour
	// pollInterval is for pods and Nodes, which the server does not watch. What has lasted for slowAfter is asked about less often.
	pollInterval     = time.Second
	slowPollInterval = 5 * time.Second
	slowAfter        = time.Minute

	defaultDrainTimeout = 10 * time.Minute
)

func (p *pass) turnFor(member Member) disruption.Request {
	return disruption.Request{Cluster: p.Pool.Cluster, Machine: member.Machine, Work: Work, NoRepairFor: noRepairFor}
}

// hold takes the member's turn, or renews it. It is done once the Machine shows that it is not to be repaired.
func (p *pass) hold(ctx context.Context, member Member) (reconcile.Wait, error) {
	// The machines of other pools wake no pass.
	if wait := p.Budget.Check(member.Machine, Work); !wait.Done() {
		p.pollAfter(slowPollInterval)

		return wait, nil
	}

	if err := p.confirm(ctx); err != nil {
		return reconcile.Wait{}, err
	}

	wait, err := disruption.Take(ctx, p.Environment, p.turnFor(member))
	if !wait.Done() {
		p.pollAfter(pollInterval)
	} else if err == nil {
		// The rest of the pass then asks the API server only for the turns that are likely to be left.
		p.Budget = p.Budget.Assume(member.Machine, Work)
	}

	if err == nil && wait.Done() && disruption.Repairable(member.Machine) {
		wait = reconcile.Waitf(disruption.WaitingForTurn, "Repair of its Machine is about to be suspended.")
	}

	return wait, err
}

func (p *pass) takeTurn(ctx context.Context, update *v1alpha1.NodeUpdate, member Member) (reconcile.Wait, error) {
	wait, err := p.hold(ctx, member)

	switch {
	case err != nil || !wait.Done():
		return about(update, "waits for its turn", wait), err
	case member.answer(update.Order).Needs == v1alpha1.PermitRestart:
		p.permit(update, v1alpha1.PermitRestart)
	default:
		p.enter(update, v1alpha1.UpdateDraining)
	}

	return reconcile.Wait{}, nil
}

func (p *pass) permit(update *v1alpha1.NodeUpdate, permit v1alpha1.Permit) {
	update.Order.Permit, update.Order.Sequence = permit, p.sequence()
	p.enter(update, v1alpha1.UpdateReleased)
}

func (p *pass) drain(ctx context.Context, update *v1alpha1.NodeUpdate, member Member) (reconcile.Wait, error) {
	wait, err := p.onNode(ctx, update, member, func(node *corev1.Node) (reconcile.Wait, error) { return drain.Step(ctx, p.cluster, node, Work) })

	timeout := cmp.Or(time.Duration(p.Settings.Spec.DrainTimeoutSeconds)*time.Second, defaultDrainTimeout)
	if wait.Reason == drain.Reason && p.Now.Sub(update.Since.Time) > timeout {
		wait = reconcile.Waitf(v1alpha1.DrainBlockedReason, "%s That has lasted for more than %s. The rollout goes on once they can go.",
			wait.Message, timeout)
	}

	// The drain may have taken longer than the suspension of repair lasts.
	if err == nil && wait.Done() {
		wait, err = p.hold(ctx, member)
	}

	if err == nil && wait.Done() {
		p.permit(update, v1alpha1.PermitReboot)
	}

	return about(update, "is being drained", wait), err
}

// onNode acts on a member's Node. With no Node there is nothing to do. A cluster that fails to answer is asked only once in a pass.
func (p *pass) onNode(
	ctx context.Context, update *v1alpha1.NodeUpdate, member Member, act func(*corev1.Node) (reconcile.Wait, error),
) (wait reconcile.Wait, err error) {
	if err := p.confirm(ctx); err != nil {
		return wait, err
	}

	if p.cluster == nil {
		if p.cluster, err = workload.Connect(ctx, p.Environment, p.Dial, p.Settings.Namespace, p.Pool.Cluster.Name); p.cluster == nil {
			return wait, cmp.Or(err, errors.New("the cluster has no kubeconfig"))
		}
	}

	if wait = p.unreachable; wait.Done() {
		var node *corev1.Node
		if node, err = p.cluster.NodeOf(ctx, member.Host); node != nil {
			wait, err = act(node)
		}
	}

	if err != nil && !reconcile.IsStale(err) {
		p.unreachable = workload.Unreachable(p.cluster.Server, err)
		wait, err = p.unreachable, nil
	}

	if !wait.Done() && p.Now.Sub(update.Since.Time) < slowAfter {
		p.pollAfter(pollInterval)
	} else if !wait.Done() {
		p.pollAfter(slowPollInterval)
	}

	return wait, err
}

func (p *pass) pollAfter(wait time.Duration) { p.again = min(cmp.Or(p.again, wait), wait) }

func about(update *v1alpha1.NodeUpdate, doing string, wait reconcile.Wait) reconcile.Wait {
	if wait.Done() {
		return wait
	}

	return reconcile.Waitf(wait.Reason, "%s %s. %s", update.HostName, doing, wait.Message)
}

// returnTurns ends the turns that no stored update accounts for. That also covers a request for one that landed late.
func (p *pass) returnTurns(ctx context.Context) error {
	var faults []error

	machines := p.machines()

	for _, turn := range p.Budget.Ledger.Spec.Turns {
		machine := machines[turn.MachineName]
		held := slices.ContainsFunc(p.record.Updates, func(update v1alpha1.NodeUpdate) bool {
			return update.MachineName == turn.MachineName && update.Stage != v1alpha1.UpdateOrdered
		})

		if turn.Work != Work || machine == nil || held {
			continue
		}

		if err := p.confirm(ctx); err != nil {
			return err
		}

		faults = append(faults, disruption.Return(ctx, p.Environment, p.turnFor(Member{Machine: machine})))
	}

	return errors.Join(faults...)
}
