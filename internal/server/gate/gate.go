// Package gate holds controllers back, while their manager's cache and webhooks run.
package gate

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Gate opens when its channel is closed. A nil one is open.
type Gate <-chan struct{}

// Open reports whether it is.
func (g Gate) Open() bool {
	select {
	case <-g:
		return true
	default:
		return g == nil
	}
}

// Then runs a function once the gate is open, unless ctx ends first.
func (g Gate) Then(ctx context.Context, run func(context.Context) error) error {
	if g != nil {
		select {
		case <-g:
		case <-ctx.Done():
			return nil
		}
	}

	return run(ctx)
}

// Before returns a view of a manager. What is added through it starts only once the gate is open.
func (g Gate) Before(controllers manager.Manager) manager.Manager {
	if g == nil {
		return controllers
	}

	return gated{Manager: controllers, gate: g}
}

type gated struct {
	manager.Manager

	gate Gate
}

func (g gated) Add(runnable manager.Runnable) error {
	return g.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error { return g.gate.Then(ctx, runnable.Start) }))
}
