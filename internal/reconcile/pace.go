package reconcile

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A pass over a whole pool is woken by each of its machines, so a large pool would cost the square of its size. After a pass,
// its object therefore rests for a time that grows with what the pass listed. What happens meanwhile makes one more pass.
const (
	restPerObject       = time.Millisecond
	leastRest, mostRest = 50 * time.Millisecond, 2 * time.Second
)

type tallyKey struct{}

// Tallied returns a client that counts what a paced reconciler lists.
func Tallied(cache client.Client) client.Client { return tallied{cache} }

type tallied struct{ client.Client }

func (t tallied) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := t.Client.List(ctx, list, options...)

	if tally, paced := ctx.Value(tallyKey{}).(*atomic.Int64); paced {
		tally.Add(int64(meta.LenList(list)))
	}

	return err
}

// Paced returns a reconciler whose objects rest between passes.
func Paced(reconciler ctrlreconcile.Reconciler, clock clock.PassiveClock) ctrlreconcile.Reconciler {
	var resting sync.Map

	return ctrlreconcile.Func(func(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
		stored, _ := resting.Load(request)
		if until, rests := stored.(time.Time); rests && clock.Now().Before(until) {
			return ctrlreconcile.Result{RequeueAfter: max(until.Sub(clock.Now()), time.Millisecond)}, nil
		}

		resting.Delete(request)

		var tally atomic.Int64

		result, err := reconciler.Reconcile(context.WithValue(ctx, tallyKey{}, &tally), request)

		// A failure has its own back-off, which a pass that is put off would reset.
		if rest := time.Duration(tally.Load()) * restPerObject; rest >= leastRest && err == nil {
			resting.Store(request, clock.Now().Add(min(rest, mostRest)))
		}

		return result, err
	})
}
