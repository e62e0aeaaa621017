package work

import (
	"context"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
)

const retireInterval = time.Second

// retire returns why the host may not stop yet. That is a wait and no failure: it is not counted, so the report stays the same.
func (w *Worker) retire(ctx context.Context, claim *journal.Claim) string {
	err := w.config.Retire(ctx, claim)

	// A look that was cut short says nothing about etcd.
	if ctx.Err() != nil {
		return "interrupted"
	}

	var refusal string
	if err != nil {
		refusal = "waiting to leave the control plane: " + err.Error()
	}

	w.mutex.Lock()
	news := refusal != "" && refusal != w.refusal
	w.refusal = refusal
	w.mutex.Unlock()

	if news {
		w.config.Log.Print(refusal)
	}

	return refusal
}
