package work

import (
	"context"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
)

const askInterval = time.Second

// askLeave returns why the action may not stop the host's member yet. That is a wait and no failure: it is not counted, so the report stays the same.
func (w *Worker) askLeave(ctx context.Context, claim *journal.Claim, action Action) string {
	var (
		purpose string
		err     error
	)

	switch {
	case action == Quarantine || action == Release:
		purpose, err = "leave the control plane", w.config.Retire(ctx, claim)
	case action == Upgrade && claim.Upgrade.Stage == journal.UpgradeOrdered && claim.Upgrading():
		purpose, err = "upgrade", w.config.StandAside(ctx, claim)
	}

	// A look that was cut short says nothing about etcd.
	if ctx.Err() != nil {
		return "interrupted"
	}

	var refusal string
	if err != nil {
		refusal = "waiting to " + purpose + ": " + err.Error()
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
