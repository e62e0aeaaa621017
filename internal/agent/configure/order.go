package configure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const (
	quorumInterval = 2 * time.Second
	// quorumPatience ends an order that waits for etcd, since mending etcd may need the turn that the order holds.
	quorumPatience = 20 * time.Minute
	// brokenAfter is how long a probe has to fail before it is waived. A slow answer, or a kubelet that is starting, must not turn a check off.
	brokenAfter = 30 * time.Second
)

func orderOf(order *wire.ConfigOrder) journal.Order {
	return journal.Order{
		ID: order.GetId(), Revision: order.GetRevision(), Reboot: order.GetReboot(),
		OnlyReportDrift: order.GetOnlyReportDrift(), CheckTimeoutSeconds: order.GetCheckTimeoutSeconds(),
	}
}

// takeUp makes an order the journal's, with the operation that it needs. It changes nothing on the host.
func (m *Machine) takeUp(ctx context.Context, claim *journal.Claim, order *wire.ConfigOrder) (Result, error) {
	next := claim.Config
	next.Order, next.Operation, next.Failure = orderOf(order), nil, ""

	if unfinished := claim.Config.Operation; unfinished != nil &&
		(unfinished.Stage == journal.Applying || unfinished.Stage == journal.Reaching && claim.Config.Failure != "") {
		owed := unfinished.Actions.Gentle()
		// A boot may have read what was written so far.
		owed.Reboot = unfinished.Actions.Reboot && !unfinished.Withdrawn && (unfinished.Boots > 0 || unfinished.Boot != m.config.BootID)
		next.Owed = owing(next.Owed, owed)
	}

	if name := order.GetRevision(); name != "" {
		target, err := m.revision(name, order)

		switch {
		case err != nil && order.GetContent() == nil:
			m.say("waiting for the server to send " + name)

			return Result{}, nil
		case err != nil:
			next.Failure = fmt.Sprintf("storing %s: %v", name, err)
		case slices.ContainsFunc(target.GetItems(), func(item *wire.Item) bool { return configplan.Key(item) == "" }):
			next.Failure = name + " has a part that this agent does not know: install a newer hostler-agent"
		default:
			m.plan(ctx, &next, claim, target)
		}
	}

	if err := m.update(func(record *journal.Config) { *record = next }); err != nil {
		return Result{}, err
	}

	if m.say(""); next.Operation == nil {
		m.tidy()
	}

	return acted, nil
}

// plan gives next the operation that leads to the target, or makes that current if there is nothing to do or to check.
func (m *Machine) plan(ctx context.Context, next *journal.Config, claim *journal.Claim, target *wire.Revision) {
	applied, err := m.revision(next.Applied, nil)
	if err != nil {
		m.config.Print(fmt.Sprintf("taking everything for new, since %s cannot be read: %v", next.Applied, err))
	}

	changes := configplan.Changes(applied, target)
	operation := &journal.Operation{Stage: journal.Asking, Revision: next.Order.Revision, First: claim.Phase != journal.Bootstrapped}

	switch {
	case operation.First:
		operation.Actions, next.Rebooted = configplan.BeforeJoin(changes, m.config.Host.Loaded), next.Order.Reboot
	case next.Order.Reboot != "" && next.Order.Reboot != next.Rebooted:
		operation.Actions = configplan.For(changes).And(configplan.Actions{Drain: true, Reboot: true})
	default:
		operation.Actions = configplan.For(changes)
	}

	if next.Owed != nil {
		operation.Actions = operation.Actions.And(*next.Owed)
	}

	// Applying also puts drift right, which needs its restarts like any repair.
	if next.Repairing != nil {
		operation.Actions = operation.Actions.And(*next.Repairing)
	}

	if len(next.Drift) > 0 {
		operation.Actions = operation.Actions.And(actionsFor(m.config.Host.Inspect(ctx, applied)))
	}

	sound := err == nil && claim.Config.Failure == "" && next.Owed == nil && next.Current == next.Applied
	checked := next.Order.Revision == next.Current || len(target.GetChecks()) == 0

	if sound && checked && len(changes) == 0 && !operation.Actions.Reboot {
		next.Applied, next.Current = next.Order.Revision, next.Order.Revision
	} else {
		next.Operation = operation
	}
}

func owing(owed *configplan.Actions, more configplan.Actions) *configplan.Actions {
	if owed != nil {
		more = more.And(*owed)
	}

	return new(more.Lenient())
}

// needs returns the permit without which the operation does not begin.
func needs(operation *journal.Operation) wire.Permit {
	if operation == nil || operation.Stage != journal.Asking || operation.First {
		return wire.Permit_PERMIT_UNSPECIFIED
	}

	return operation.Actions.Permit()
}

// awaitQuorum waits while etcd cannot spare the member, and fails the order if that lasts.
func (m *Machine) awaitQuorum(ctx context.Context, claim *journal.Claim, refusal error) (Result, error) {
	if m.clock.refusedSince.IsZero() {
		m.clock.refusedSince = m.config.Now()
	}

	switch {
	case m.config.Now().Sub(m.clock.refusedSince) < quorumPatience:
		m.say(refusal.Error())

		return Result{After: quorumInterval}, nil
	case claim.Config.Operation.Stage == journal.Asking:
		m.say("")

		return acted, m.update(func(record *journal.Config) { record.Operation, record.Failure = nil, refusal.Error() })
	default:
		return m.fail(ctx, claim, refusal)
	}
}

// baseline returns the probes that fail before anything is changed, once that is known. They are not the change's fault, and it may be their cure.
func (m *Machine) baseline(ctx context.Context, claim *journal.Claim) (broken []string, known bool) {
	if claim.Config.Operation.First {
		return nil, true
	}

	first := m.clock.brokenSince.IsZero()

	for _, probe := range m.health(claim) {
		if (first || slices.Contains(m.clock.broken, probe.name)) && probe.run(ctx) != nil {
			broken = append(broken, probe.name)
		}
	}

	if m.clock.broken = broken; first && len(broken) > 0 {
		m.clock.brokenSince = m.config.Now()
	}

	return broken, len(broken) == 0 || m.config.Now().Sub(m.clock.brokenSince) >= brokenAfter
}

// ask begins the operation once the server allows it. Only an order that this process received counts: a stored one may have been called off.
func (m *Machine) ask(ctx context.Context, claim *journal.Claim, order *wire.ConfigOrder) (Result, error) {
	operation := claim.Config.Operation

	if order.GetId() != claim.Config.Order.ID || order.GetPermit() < needs(operation) {
		return m.look(ctx, claim, order)
	}

	if claim.ControlPlane && needs(operation) != wire.Permit_PERMIT_UNSPECIFIED {
		if err := m.config.MayStop(ctx, claim); err != nil {
			return m.awaitQuorum(ctx, claim, err)
		}
	}

	waived, known := m.baseline(ctx, claim)
	if !known {
		return Result{After: checkInterval}, nil
	}

	if ctx.Err() != nil {
		return Result{}, nil //nolint:nilerr // The agent is stopping, so the probes say nothing.
	}

	m.config.Print(fmt.Sprintf("applying %s: %s", operation.Revision, operation.Actions))

	return acted, m.update(func(record *journal.Config) {
		record.Operation.Stage, record.Operation.Boot, record.Operation.Waived = journal.Applying, m.config.BootID, waived
		record.Drift, record.Repaired = nil, nil
	})
}
