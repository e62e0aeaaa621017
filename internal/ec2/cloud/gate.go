package cloud

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	callTimeout = 30 * time.Second
	// throttledTries is how often one call is sent before its throttling is the caller's to deal with.
	throttledTries = 6
)

// Limits bound the calls to one account and region.
type Limits struct {
	// Calls and Launches are per second. A launch counts as a call too.
	Calls, Launches        rate.Limit
	CallBurst, LaunchBurst int
	// Pause stops all calls after one was throttled. It doubles each time that one is throttled again.
	Pause time.Duration
}

// DefaultLimits leave half of the reads that AWS allows to others in the account.
var DefaultLimits = Limits{Calls: 10, CallBurst: 50, Launches: 2, LaunchBurst: 5, Pause: 250 * time.Millisecond}

// gate is the rate limit of one account and region.
type gate struct {
	calls, launches *rate.Limiter
	pause           time.Duration

	mutex       sync.Mutex
	closedUntil time.Time
}

func newGate(limits Limits) *gate {
	return &gate{
		calls: rate.NewLimiter(limits.Calls, limits.CallBurst), launches: rate.NewLimiter(limits.Launches, limits.LaunchBurst), pause: limits.Pause,
	}
}

func (g *gate) pass(ctx context.Context, launches bool, send func(context.Context) error) (err error) {
	for try := range throttledTries {
		if err := g.await(ctx, launches); err != nil {
			return err
		}

		call, cancel := context.WithTimeout(ctx, callTimeout)
		err = send(call)

		if cancel(); !Is(err, Throttled) {
			return err
		}

		g.closeFor(wait.Jitter(g.pause<<try, 0.5))
	}

	return err
}

func (g *gate) await(ctx context.Context, launches bool) error {
	if left := g.closeFor(0); left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	if launches {
		if err := g.launches.Wait(ctx); err != nil {
			return err
		}
	}

	return g.calls.Wait(ctx)
}

// closeFor keeps the gate closed for at least so long, and returns how long it is closed.
func (g *gate) closeFor(least time.Duration) time.Duration {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	left := max(time.Until(g.closedUntil), least)
	g.closedUntil = time.Now().Add(left)

	return left
}
