package gate_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"hostler.dev/hostler/internal/server/gate"
)

// collector keeps what is added last.
type collector struct {
	manager.Manager

	added manager.Runnable
}

func (c *collector) Add(runnable manager.Runnable) error {
	c.added = runnable

	return nil
}

func TestAControllerStartsOnlyBehindAnOpenGate(t *testing.T) {
	ran := errors.New("it ran")
	start := func(ctx context.Context, before gate.Gate) error {
		controllers := &collector{}
		require.NoError(t, before.Before(controllers).Add(manager.RunnableFunc(func(context.Context) error { return ran })))

		return controllers.added.Start(ctx)
	}

	ended, end := context.WithCancel(t.Context())
	end()

	held := make(chan struct{})
	assert.False(t, gate.Gate(held).Open())
	require.NoError(t, start(ended, held))

	close(held)

	for _, open := range []gate.Gate{held, nil} {
		assert.True(t, open.Open())
		assert.Equal(t, ran, start(t.Context(), open))
	}
}
