package autoscale

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// maxWrites bounds the conditions and the events of one pass, so that the next waiting pod does not wait for a thousand of them.
const (
	maxWrites   = 25
	writesAgain = 100 * time.Millisecond
)

// report writes the conditions that have changed. They hold no figure that moves, so most passes write none.
func (p *pass) report(ctx context.Context) error {
	var writes []func() error

	for _, pool := range p.Pools {
		if reconcile.Deleting(pool) || reconcile.Deleting(p.cluster) {
			continue
		}

		if standing := p.standingOf(pool); !holds(pool.Status.Conditions, v1alpha1.AutoscalingCondition, standing) {
			writes = append(writes, func() error {
				return reconcile.PatchStatus(ctx, p.Client, pool.DeepCopy(), func(pool *clusterv1.MachineDeployment) {
					p.set(&pool.Status.Conditions, v1alpha1.AutoscalingCondition, standing)
				})
			})
		}

		for _, machine := range pool.Machines {
			standing, decided := p.decided.Standings[machine]
			if !decided && pool.Policy != nil || pool.Paused() || holds(machine.Status.Conditions, v1alpha1.NeededCondition, standing) {
				continue
			}

			writes = append(writes, func() error {
				return reconcile.PatchStatus(ctx, p.Client, machine.DeepCopy(), func(machine *clusterv1.Machine) {
					p.set(&machine.Status.Conditions, v1alpha1.NeededCondition, standing)
				})
			})
		}
	}

	return p.writeSome(writes)
}

func (p *pass) writeSome(writes []func() error) error {
	if len(writes) > maxWrites {
		p.wakeAt(p.Clock.Now().Add(writesAgain))
	}

	var faults []error
	for _, write := range writes[:min(len(writes), maxWrites)] {
		faults = append(faults, write())
	}

	return errors.Join(faults...)
}

// standingOf returns a pool's condition Autoscaling. It is empty for a pool that does not opt in.
func (p *pass) standingOf(pool *plan.Pool) plan.Standing {
	wait := p.skipped[pool]

	switch backOff := pool.Record.BackOff; {
	case !scaling.OptsIn(pool.MachineDeployment):
		return plan.Standing{}
	case !wait.Done():
	case p.Cluster == nil || p.Doubt == unreachable:
		wait = reconcile.Waitf(unreachable.Reason, "The cluster's API does not answer the server. Nothing is removed until it does.")
	case p.decided.Stalled[pool]:
		wait = reconcile.Waitf("Stalled", "Cluster API does not make the pool's machines, so other pools grow instead. Its condition ScalingUp says why.")
	case !pool.Failure().Done():
		wait = pool.Failure()
	case backOff.Holds(p.Now):
		p.wakeAt(backOff.Until.Time)
		wait = reconcile.Waitf("BackingOff", "A machine did not become a Node, so the pool does not grow until %s. Its events say why.",
			backOff.Until.UTC().Format(time.RFC3339))
	default:
		return plan.Standing{Status: metav1.ConditionTrue, Reason: v1alpha1.AutoscalingCondition}
	}

	return plan.Standing{Status: metav1.ConditionFalse, Reason: wait.Reason, Message: wait.Message}
}

// holds reports whether a condition says this. The empty standing is that of no condition.
func holds(conditions []metav1.Condition, conditionType string, standing plan.Standing) bool {
	stored := meta.FindStatusCondition(conditions, conditionType)
	if stored == nil {
		return standing == plan.Standing{}
	}

	return standing == plan.Standing{Status: stored.Status, Reason: stored.Reason, Message: stored.Message}
}

// set stamps a condition with the time of the decision, since deadlines count from it.
func (p *pass) set(conditions *[]metav1.Condition, conditionType string, standing plan.Standing) {
	if standing == (plan.Standing{}) {
		meta.RemoveStatusCondition(conditions, conditionType)

		return
	}

	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: conditionType, Status: standing.Status, Reason: standing.Reason, Message: standing.Message,
		LastTransitionTime: metav1.NewTime(p.Now).Rfc3339Copy(),
	})
}
