package configure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const (
	// maxBoots ends an operation that crashes the host, and maxRebootTries one whose reboot does not happen.
	maxBoots       = 4
	maxRebootTries = 5
	// rebootPatience is how long a shutdown may take to reach the agent.
	rebootPatience = 2 * time.Minute
	rebootRetry    = 5 * time.Second
	rollbackRetry  = 5 * time.Second
	// handOverLimit bounds the wait for another member to take the virtual IP. There may be none.
	handOverLimit    = 5 * time.Second
	handOverInterval = 250 * time.Millisecond
	// noticeTime lets a new machine's report of its reboot leave. Nothing else tells the server that the host is not lost.
	noticeTime = time.Second
)

func (m *Machine) apply(ctx context.Context, claim *journal.Claim, order *wire.ConfigOrder) (Result, error) {
	operation := claim.Config.Operation

	revision, err := m.revision(operation.Revision, order)
	if err == nil {
		err = m.config.Host.Apply(ctx, revision, operation.Actions)
	}

	// A rollback may be the only way back to the server, so a passing fault must not end it.
	if err != nil && operation.Rollback && m.config.Now().Sub(m.clock.began) < defaultTimeout {
		m.say(summary(err))

		return m.later(rollbackRetry), nil
	}

	if err != nil {
		return m.fail(ctx, claim, err)
	}

	return acted, m.update(func(record *journal.Config) {
		if operation.First {
			record.Applied, record.Owed, record.Failure = operation.Revision, nil, ""
		}

		if record.Operation.Stage = afterBoot(operation); operation.Actions.Reboot {
			record.Operation.Stage = journal.Rebooting
		}
	})
}

func afterBoot(operation *journal.Operation) journal.Stage {
	if operation.First {
		return journal.Reaching
	}

	return journal.Checking
}

func (m *Machine) reboot(ctx context.Context, claim *journal.Claim) (Result, error) {
	now := m.config.Now()

	if claim.ControlPlane && m.config.HoldsAddress(claim) && now.Sub(m.clock.began) < handOverLimit {
		return Result{After: handOverInterval}, nil
	}

	if left := noticeTime - now.Sub(m.clock.began); claim.Config.Operation.First && left > 0 {
		return Result{After: left}, nil
	}

	// The look before the operation began may be minutes old, and a rollback has had none.
	if claim.ControlPlane && claim.Config.Operation.RebootTries == 0 {
		if err := m.config.MayStop(ctx, claim); err != nil {
			return m.awaitQuorum(ctx, claim, err)
		}
	}

	if claim.Config.Operation.RebootTries >= maxRebootTries {
		return m.fail(ctx, claim, fmt.Errorf("the host did not reboot when asked %d times. %s", maxRebootTries, m.waiting.get()))
	}

	if err := m.update(func(record *journal.Config) { record.Operation.RebootTries++ }); err != nil {
		return Result{}, err
	}

	m.config.Print("rebooting")
	m.clock.next = now.Add(rebootPatience)

	if err := m.config.Host.Reboot(ctx); err != nil && ctx.Err() == nil {
		m.say(summary(err))
		m.clock.next = now.Add(rebootRetry)
	}

	return acted, nil
}

// noteBoot counts a boot that has happened since the last step. Whatever caused it, it is the one that was waited for.
func (m *Machine) noteBoot(claim *journal.Claim) (Result, error) {
	err := m.update(func(record *journal.Config) {
		operation := record.Operation
		operation.Boot = m.config.BootID
		operation.Boots++

		if operation.Stage == journal.Rebooting {
			operation.Stage, record.Rebooted = afterBoot(operation), record.Order.Reboot
		}
	})

	if operation := claim.Config.Operation; err == nil && operation.Boots >= maxBoots && !operation.First {
		return m.giveUp(m.config.Journal.Read().Claim, errors.New("the host keeps rebooting"))
	}

	return acted, err
}

func (m *Machine) awaitJoin(claim *journal.Claim) (Result, error) {
	if claim.Phase != journal.Bootstrapped {
		return Result{}, nil
	}

	return acted, m.update(func(record *journal.Config) { record.Operation.Stage = journal.Checking })
}

// Undo puts back all that revisions have changed, for a release. It can be repeated.
func (m *Machine) Undo(ctx context.Context) error {
	record := m.config.Journal.Read().Claim.Config
	if record.Order.ID == "" {
		return m.config.Shelf.Keep()
	}

	// If it cannot be read, the files still go back. Only the restarts are lost.
	applied, _ := m.revision(record.Applied, nil)
	actions := owing(record.Owed, configplan.For(configplan.Changes(applied, nil)))

	if record.Operation != nil && record.Operation.Stage != journal.Asking {
		actions = owing(actions, record.Operation.Actions)
	}

	if err := m.config.Host.Undo(ctx, actions.Gentle()); err != nil {
		return err
	}

	if err := m.update(func(record *journal.Config) { *record = journal.Config{} }); err != nil {
		return err
	}

	clear(m.revisions)
	m.watch = watch{}

	return m.config.Shelf.Keep()
}
