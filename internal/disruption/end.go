package disruption

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// successorLimit is how long a deletion keeps its turn for a successor that does not come.
const successorLimit = 10 * time.Minute

// endTurns drops the turns that are over. It returns when time alone ends the next, or zero.
func (c *Controller) endTurns(ctx context.Context, cluster *clusterv1.Cluster, budget Budget) (time.Time, error) {
	turns, next, err := c.remaining(ctx, c.Client, budget)
	if err != nil || equality.Semantic.DeepEqual(turns, budget.Ledger.Spec.Turns) {
		return next, err
	}

	// The cache may only lack the Machine.
	if budget, err = Observe(ctx, c.Live, cluster); err != nil || budget.Ledger.ResourceVersion == "" {
		return next, err
	}

	if turns, next, err = c.remaining(ctx, c.Live, budget); err != nil {
		return next, err
	}

	return next, store(ctx, c.Environment, cluster, budget.Ledger, func([]v1alpha1.Turn) []v1alpha1.Turn { return turns })
}

// remaining keeps the turn of a worker that has left while its pool lacks a successor. Without that, a whole pool
// could be drained one machine after another before the first was replaced.
func (c *Controller) remaining(ctx context.Context, reader client.Reader, budget Budget) (turns []v1alpha1.Turn, next time.Time, err error) {
	now := c.Clock.Now()

	for _, turn := range budget.Ledger.DeepCopy().Spec.Turns {
		if budget.serving(turn) {
			turns = append(turns, turn)

			continue
		}

		if turn.Pool == nil {
			continue
		}

		pool, err := reconcile.Find[clusterv1.MachineDeployment](ctx, reader, budget.Ledger.Namespace, turn.Pool.Name)
		if err != nil {
			return nil, time.Time{}, err
		}

		if turn.Pool.Deadline == nil {
			turn.Pool.Deadline = new(metav1.NewTime(now.Add(successorLimit)).Rfc3339Copy())
		}

		wanted := pool != nil && !reconcile.Deleting(pool) && budget.poolSize(pool.Name) < min(turn.Pool.Size, ptr.Deref(pool.Spec.Replicas, 0))
		if wanted && now.Before(turn.Pool.Deadline.Time) {
			turns, next = append(turns, turn), earlier(next, turn.Pool.Deadline.Time)
		}
	}

	return turns, next, nil
}
