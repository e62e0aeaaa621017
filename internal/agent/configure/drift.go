package configure

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const (
	// lookInterval is a poll because sysctls and modules give no events.
	lookInterval = 3 * time.Second
	// confirmDelay lets a restart, or an editor's save, pass.
	confirmDelay = time.Second
	// Repairs that follow each other within calmAfter come ever later, so that a fight with another program stays cheap.
	firstRepairDelay = 5 * time.Second
	maxRepairDelay   = 5 * time.Minute
	calmAfter        = 2 * maxRepairDelay
)

// watch is what the look for drift remembers.
type watch struct {
	next time.Time
	// suspected says that the last look found drift.
	suspected bool

	repairedAt time.Time
	delay      time.Duration
}

// look compares the host with the revision that it has, and repairs or reports what differs. It never drains or reboots.
func (m *Machine) look(ctx context.Context, claim *journal.Claim, order *wire.ConfigOrder) (Result, error) {
	record, now := claim.Config, m.config.Now()

	if left := m.watch.next.Sub(now); left > 0 {
		return Result{After: left, Idle: !m.watch.suspected}, nil
	}

	revision, err := m.revision(record.Applied, order)
	if err != nil {
		return Result{}, m.report([]string{fmt.Sprintf("the stored copy of %s cannot be read: %v", record.Applied, err)})
	}

	if len(revision.GetItems()) == 0 && record.Repairing == nil {
		return Result{}, m.report(nil)
	}

	drifts := m.config.Host.Inspect(ctx, revision)
	confirmed := m.watch.suspected
	m.watch.suspected = len(drifts) > 0

	switch {
	case ctx.Err() != nil:
		return Result{}, nil //nolint:nilerr // The agent is stopping, so the look says nothing.
	case len(drifts) == 0 && record.Repairing == nil:
		err = m.report(nil)
	case len(drifts) > 0 && !confirmed:
		m.watch.next = now.Add(confirmDelay)

		return Result{After: confirmDelay}, nil
	case record.Repairing != nil && now.Before(m.watch.repairedAt.Add(m.watch.delay)):
		// What is reported is why the last repair failed.
	case record.Repairing == nil && (record.Order.OnlyReportDrift || now.Before(m.watch.repairedAt.Add(m.watch.delay))):
		err = m.report(describe(drifts))
	default:
		return acted, m.repair(ctx, revision, drifts)
	}

	m.watch.next = now.Add(lookInterval)

	return Result{After: lookInterval, Idle: (record.Order.OnlyReportDrift || len(drifts) == 0) && record.Repairing == nil}, err
}

func (m *Machine) report(drift []string) error {
	if slices.Equal(drift, m.config.Journal.Read().Claim.Config.Drift) {
		return nil
	}

	if len(drift) > 0 {
		m.config.Print("drift: " + strings.Join(drift, "; "))
	}

	return m.update(func(record *journal.Config) { record.Drift = drift })
}

// repair stores its actions first: once the files are right again, nothing else would show that a restart is due.
func (m *Machine) repair(ctx context.Context, revision *wire.Revision, drifts []Drift) error {
	now, actions := m.config.Now(), actionsFor(drifts)

	if now.Sub(m.watch.repairedAt) > calmAfter {
		m.watch.delay = 0
	}

	m.watch.repairedAt, m.watch.delay = now, min(max(2*m.watch.delay, firstRepairDelay), maxRepairDelay)

	err := m.update(func(record *journal.Config) {
		if record.Repairing != nil {
			actions = actions.And(*record.Repairing)
		}

		if record.Repairing = &actions; len(drifts) > 0 {
			record.Repaired = describe(drifts)
		}
	})
	if err != nil {
		return err
	}

	if len(drifts) > 0 {
		m.config.Print("repairing drift: " + strings.Join(describe(drifts), "; "))
	}

	failure := m.config.Host.Apply(ctx, revision, actions)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The next process goes on with it.
	}

	if failure != nil {
		m.config.Print("the repair failed: " + summary(failure))

		return m.update(func(record *journal.Config) {
			record.Repaired, record.Drift = nil, append(describe(drifts), "the repair failed: "+summary(failure))
		})
	}

	m.watch.suspected = false

	return m.update(func(record *journal.Config) { record.Repairing, record.Drift = nil, nil })
}

// actionsFor leaves out the restarts of an item whose change needs a drained node.
func actionsFor(drifts []Drift) configplan.Actions {
	var all configplan.Actions

	for _, drift := range drifts {
		actions := configplan.For([]configplan.Change{{After: drift.Item}})
		if actions.Drain {
			actions = configplan.Actions{DaemonReload: actions.DaemonReload}
		}

		all = all.And(actions)
	}

	return all.Lenient()
}

func describe(drifts []Drift) (texts []string) {
	for _, drift := range drifts {
		texts = append(texts, drift.String())
	}

	return texts
}
