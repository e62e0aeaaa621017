package logic

import (
	"context"
	"sync"
	"time"
)

// Run steps the parts on the real clock until ctx ends. Beside them it runs attach, but only after a
// first look at the member, so that a restart of the agent is not reported as a loss of etcd.
func (l *Logic) Run(ctx context.Context, attach func(context.Context)) {
	var parts sync.WaitGroup

	parts.Go(func() { l.Worker.Run(ctx) })
	parts.Go(func() { l.repeat(ctx, l.Elector.Step, nil) })

	l.Keeper.Step(ctx)

	parts.Go(func() { l.repeat(ctx, l.Keeper.Step, l.offered) })
	parts.Go(func() { attach(ctx) })
	parts.Wait()
}

func (l *Logic) repeat(ctx context.Context, step func(context.Context) time.Duration, offered <-chan struct{}) {
	written := l.journal.Watch()

	for ctx.Err() == nil {
		var due <-chan time.Time
		if wait := step(ctx); wait > 0 {
			due = time.After(wait)
		}

		select {
		case <-ctx.Done():
		case <-written:
		case <-offered:
		case <-due:
		}
	}
}
