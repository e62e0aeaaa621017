package configure

import (
	"context"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
)

// orderPatience is how long a host that has its way to the server again leaves for a better order to come.
const orderPatience = time.Minute

// reach lets a host go on to its join only if it can still be given another order. If not, it takes the revision
// off again. It cannot tell that from a server that was away, so it then tries once more, for as long as boots are left.
func (m *Machine) reach(ctx context.Context, claim *journal.Claim) (Result, error) {
	operation := claim.Config.Operation
	err, now := m.config.ReachServer(ctx), m.config.Now()

	if err != nil || m.clock.healthySince.IsZero() {
		m.clock.healthySince = now
	}

	switch {
	case ctx.Err() != nil:
		return Result{}, nil //nolint:nilerr // The agent is stopping, so the try says nothing.
	case err == nil && claim.Config.Failure == "":
		return acted, m.update(func(record *journal.Config) { record.Operation.Stage = journal.Joining })
	case operation.Withdrawn && operation.Actions.Reboot && operation.Boots >= maxBoots:
		return Result{}, nil
	case operation.Withdrawn && now.Sub(m.clock.healthySince) < orderPatience:
		return m.later(firstRetry), nil
	case err == nil && now.Sub(m.clock.began) < firstRetry:
		return m.later(firstRetry - now.Sub(m.clock.began)), nil
	case err == nil:
		return acted, m.update(func(record *journal.Config) {
			record.Operation.Stage, record.Operation.Withdrawn = journal.Applying, false
		})
	case now.Sub(m.clock.began) < serverAllowance:
		m.say(errCutOff.Error())

		return m.later(checkInterval), nil
	default:
		return m.withdraw(ctx, operation)
	}
}

func (m *Machine) withdraw(ctx context.Context, operation *journal.Operation) (Result, error) {
	revision, _ := m.revision(operation.Revision, nil) // Without it only restarts are lost.
	actions := configplan.For(configplan.Changes(revision, nil)).And(operation.Actions).Gentle().Lenient()

	m.config.Print("taking " + operation.Revision + " off again, since " + errCutOff.Error())

	// A boot under an earlier order has read what this one needed no reboot for. With nothing applied, the next order would not know.
	read := !operation.Actions.Reboot && configplan.BeforeJoin(configplan.Changes(revision, nil), m.config.Host.Loaded).Reboot

	err := m.update(func(record *journal.Config) {
		if record.Applied, record.Failure = "", errCutOff.Error(); read {
			record.Owed = owing(record.Owed, configplan.Actions{Reboot: true})
		}
	})
	if err != nil {
		return Result{}, err
	}

	if err := m.config.Host.Apply(ctx, nil, actions); err != nil {
		m.say(summary(err))

		return m.later(firstRetry), nil
	}

	return acted, m.update(func(record *journal.Config) {
		record.Operation.Actions = operation.Actions.And(configplan.For(configplan.Changes(nil, revision)).Gentle())

		if record.Operation.Withdrawn = true; operation.Actions.Reboot && operation.Boots > 0 {
			record.Operation.Stage, record.Operation.RebootTries = journal.Rebooting, 0
		}
	})
}
