package configure

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/configplan"
)

// firstRetry spaces the tries of an operation that has nothing to go back to.
const firstRetry = 15 * time.Second

func (m *Machine) finish(operation *journal.Operation) (Result, error) {
	err := m.update(func(record *journal.Config) {
		if record.Operation = nil; !operation.Rollback {
			record.Applied, record.Current, record.Failure = operation.Revision, operation.Revision, ""
		}

		record.Owed, record.Repairing = nil, nil
	})
	if err != nil {
		return Result{}, err
	}

	if operation.Rollback {
		m.config.Print("rolled back to " + nameOf(operation.Revision))
	} else {
		m.config.Print(operation.Revision + " is current")
	}

	m.say("")
	m.tidy()
	m.watch = watch{next: m.config.Now().Add(lookInterval)}

	return acted, nil
}

// fail blames the operation, unless the agent is stopping or the claim ending.
func (m *Machine) fail(ctx context.Context, claim *journal.Claim, cause error) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, nil //nolint:nilerr // The step was interrupted, and is taken again.
	}

	return m.giveUp(claim, cause)
}

func (m *Machine) giveUp(claim *journal.Claim, cause error) (Result, error) {
	operation, reason := claim.Config.Operation, strings.TrimSpace(worklog.Redact(cause.Error()))

	switch {
	case operation.First:
		return m.repeat(claim, reason)
	case operation.Rollback:
		return m.abandon(operation, reason)
	}

	m.config.Print(fmt.Sprintf("%s failed: %s", operation.Revision, reason))

	back := m.wayBack(claim.Config)

	return acted, m.update(func(record *journal.Config) { record.Failure, record.Operation = reason, back })
}

// repeat keeps the first reason, so that the report stands still.
func (m *Machine) repeat(claim *journal.Claim, reason string) (Result, error) {
	if claim.Config.Failure == "" {
		m.config.Print(fmt.Sprintf("%s failed: %s", claim.Config.Operation.Revision, reason))
	}

	return m.later(firstRetry), m.update(func(record *journal.Config) {
		record.Failure, record.Operation.RebootTries = cmp.Or(record.Failure, reason), 0

		// The part that was applied may be enough to cut the host off.
		if record.Operation.Stage == journal.Applying {
			record.Operation.Stage = journal.Reaching
		}
	})
}

// wayBack returns the rollback of the record's operation. It is nil for one that only rebooted or checked.
func (m *Machine) wayBack(record journal.Config) *journal.Operation {
	failed, failedErr := m.revision(record.Operation.Revision, nil)
	applied, appliedErr := m.revision(record.Applied, nil)

	changes := configplan.Changes(failed, applied)
	if len(changes) == 0 && failedErr == nil && appliedErr == nil {
		return nil
	}

	forward := record.Operation.Actions
	actions := configplan.For(changes).Gentle().And(forward).Lenient()
	// What no boot has read needs none to be forgotten.
	actions.Reboot = forward.Reboot && record.Operation.Boots > 0

	return &journal.Operation{
		Stage: journal.Applying, Revision: record.Applied, Actions: actions, Rollback: true, Waived: record.Operation.Waived, Boot: m.config.BootID,
	}
}

// abandon ends a rollback that failed. The look for drift goes on trying, and the next operation makes up for it.
func (m *Machine) abandon(rollback *journal.Operation, reason string) (Result, error) {
	m.config.Print("the rollback failed: " + reason)

	owed := rollback.Actions
	if rollback.Stage == journal.Checking {
		owed = owed.Gentle()
	}

	return acted, m.update(func(record *journal.Config) {
		first, rest, _ := strings.Cut(record.Failure, "\n")
		second, _, _ := strings.Cut(reason, "\n")

		record.Failure = strings.TrimSpace(fmt.Sprintf("%s; the rollback failed too: %s\n%s", first, second, rest))
		record.Operation, record.Owed, record.Repairing = nil, owing(record.Owed, owed), owing(record.Repairing, owed.Gentle())
	})
}

func nameOf(revision string) string { return cmp.Or(revision, "no revision") }

// summary leaves out the lines after the first, which are a program's output.
func summary(err error) string {
	first, _, _ := strings.Cut(worklog.Redact(err.Error()), "\n")

	return first
}
