package work

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/wire"
)

var (
	errInterrupted = errors.New("the agent stopped while kubeadm was running")
	errToldToLeave = errors.New("kubeadm was stopped, since this member is to leave")
)

func (w *Worker) apply(ctx context.Context, snapshot Snapshot, action Action) error {
	var err error

	switch action {
	case Install:
		err = w.install(ctx)
	case Bootstrap:
		err = w.bootstrap(ctx, bootstrapFor(snapshot.Claim, snapshot.Assignment))
	case Abandon:
		err = errInterrupted
		if snapshot.Claim.Member.Leaving {
			err = errToldToLeave
		}
	case CleanUp:
		err = w.cleanUp(ctx)
	case Quarantine:
		err = w.quarantine(ctx)
	case Release:
		err = w.release(ctx, snapshot.Claim.ID)
	case Fetch:
		err = w.fetch(ctx, snapshot)
	case Upgrade:
		err = w.upgrade(ctx, snapshot.Claim.Upgrade)
	case Rebuild:
		err = w.rebuild(ctx, snapshot.Claim.Member.Rebuild)
	case Wait, Configure:
	}

	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		w.config.Log.Print(fmt.Sprintf("%s interrupted", action))

		return nil //nolint:nilerr // The agent is stopping, which is no failure of the step.
	case action == Bootstrap || action == Abandon:
		etcdStarted, abandonErr := w.config.Host.Abandon(ctx)

		return w.fail(action, errors.Join(err, abandonErr), etcdStarted)
	default:
		return w.fail(action, err, false)
	}
}

// configure gives a wait to the Configurer, which keeps its own failures.
func (w *Worker) configure(ctx context.Context, snapshot Snapshot, wait Decision) (Decision, error) {
	result, err := w.config.Configurer.Step(ctx, configFor(snapshot.Claim, snapshot.Assignment))
	if result.Acted {
		w.config.Log.End()

		return Decision{Action: Configure}, err
	}

	if wait.After == 0 || result.After != 0 && result.After < wait.After {
		wait.After, wait.Idle = result.After, result.Idle && wait.After == 0
	}

	return wait, err
}

func (w *Worker) install(ctx context.Context) error {
	if err := w.config.Host.Install(ctx); err != nil {
		return err
	}

	w.config.Log.Print("installed")

	return w.updateClaim(func(claim *journal.Claim) {
		claim.PreparedBoot = w.config.BootID

		// While bootstrapping, the reason for the retry stays on show until kubeadm succeeds.
		if claim.Phase == journal.Installing || claim.Phase == journal.Installed {
			claim.Phase, claim.Failure = journal.Installed, journal.Failure{}
		}
	})
}

func (w *Worker) bootstrap(ctx context.Context, order *wire.Bootstrap) error {
	var begun bool

	err := w.updateClaim(func(claim *journal.Claim) {
		// An order to leave that came since the decision may already have been answered: no kubeadm runs.
		if begun = !overtaken(Bootstrap, claim); begun {
			advance(claim, journal.Bootstrapping)
			// What a script starts may serve others before the script ends, so it never counts as an init.
			inits := order.GetAction() == wire.Bootstrap_ACTION_INIT || order.GetAction() == wire.Bootstrap_ACTION_RESTORE
			claim.Attempted, claim.Attempt = true, &journal.Attempt{Init: inits}
		}
	})
	if err != nil || !begun {
		return err
	}

	if err := w.config.Host.Bootstrap(ctx, order); err != nil {
		return err
	}

	w.config.Log.Print("bootstrapped")

	return w.updateClaim(func(claim *journal.Claim) {
		advance(claim, journal.Bootstrapped)
		claim.Attempt = nil
	})
}

func (w *Worker) cleanUp(ctx context.Context) error {
	if err := w.config.Host.CleanUp(ctx); err != nil {
		return err
	}

	return w.updateClaim(func(claim *journal.Claim) { claim.Attempt, claim.PreparedBoot = nil, "" })
}

func (w *Worker) quarantine(ctx context.Context) error {
	if err := w.config.Host.Quarantine(ctx); err != nil {
		return err
	}

	w.config.Log.Print("quarantined")

	return w.updateClaim(func(claim *journal.Claim) { advance(claim, journal.Quarantined) })
}

func (w *Worker) release(ctx context.Context, claimID string) error {
	if err := w.config.Configurer.Undo(ctx); err != nil {
		return err
	}

	if err := w.config.Host.Release(ctx); err != nil {
		return err
	}

	w.config.Log.Print("released claim " + claimID)

	return w.config.Journal.Update(func(record *journal.Journal) {
		record.Claim = nil
		confirmRelease(record, claimID)
	})
}

func (w *Worker) fail(action Action, cause error, etcdStarted bool) error {
	reason := worklog.Redact(cause.Error())

	// The lines after the first are a command's output, which the log already has.
	summary, _, _ := strings.Cut(reason, "\n")
	w.config.Log.Print("failed: " + summary)

	return w.updateClaim(func(claim *journal.Claim) {
		// A quarantine or release accepted a moment ago starts with a clean record.
		if claim.Ending() && overtaken(action, claim) {
			return
		}

		count := func(failure *journal.Failure) {
			*failure = journal.Failure{Reason: reason, Attempts: failure.Attempts + 1, At: w.config.Now()}
		}

		switch action {
		case Upgrade:
			claim.Upgrade.Stage, claim.Upgrade.Failure = journal.UpgradeEnded, reason
		case Fetch:
			count(&claim.Upgrade.FetchFailure)
		default:
			count(&claim.Failure)
		}

		if attempt := claim.Attempt; attempt != nil {
			attempt.Failed, attempt.CleanUpFailed = true, action == CleanUp
			attempt.Stuck = attempt.Stuck || (etcdStarted && claim.ControlPlane && !attempt.Init)
		}
	})
}

// updateClaim may assume a claim, since only the worker's own release takes one away.
func (w *Worker) updateClaim(change func(*journal.Claim)) error {
	return w.config.Journal.Update(func(record *journal.Journal) { change(record.Claim) })
}
