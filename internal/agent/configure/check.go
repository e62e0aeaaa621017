package configure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const (
	checkInterval  = time.Second
	defaultTimeout = time.Minute
	bootAllowance  = 4 * time.Minute
	// serverAllowance lets a restart of the server pass without being blamed on the change.
	serverAllowance = 2 * time.Minute
	// A program may start well and die a moment later, so health has to last.
	unitSettling = 2 * time.Second
	nodeSettling = 10 * time.Second
)

var errCutOff = errors.New("the server cannot be reached")

// probe is one sign of health.
type probe struct {
	name string
	// unit is the one whose log explains a failure, if any.
	unit string
	run  func(context.Context) error
}

// fault is a failed probe or check.
type fault struct {
	err  error
	unit string
}

func (m *Machine) health(claim *journal.Claim) []probe {
	var probes []probe

	for _, unit := range claim.Config.Operation.Actions.Units() {
		probes = append(probes, probe{name: "unit " + unit, unit: unit, run: func(ctx context.Context) error { return m.config.Host.Running(ctx, unit) }})
	}

	probes = append(probes, probe{name: "kubelet", unit: configplan.KubeletUnit, run: m.config.Host.KubeletHealthy})

	if claim.ControlPlane {
		probes = append(probes, probe{name: "API server", run: func(ctx context.Context) error {
			if !m.config.APIReady(ctx) {
				return errors.New("the host's API server is not ready")
			}

			return nil
		}})
	}

	return probes
}

// check calls the revision current once the real state, the node's health and the user's checks all say so.
func (m *Machine) check(ctx context.Context, claim *journal.Claim, order *wire.ConfigOrder) (Result, error) {
	operation := claim.Config.Operation

	revision, err := m.revision(operation.Revision, order)
	if err != nil {
		return m.fail(ctx, claim, err)
	}

	found := m.examine(ctx, claim, revision)

	if now := m.config.Now(); found.err != nil {
		m.clock.healthySince = time.Time{}
	} else if m.clock.healthySince.IsZero() {
		m.clock.healthySince = now
	}

	if found.err == nil {
		if left := settling(operation) - m.config.Now().Sub(m.clock.healthySince); left > 0 {
			return m.later(min(left, checkInterval)), nil
		}

		if found.err = m.accept(ctx, operation, revision); found.err == nil {
			return m.finish(operation)
		}
	}

	if m.config.Now().Sub(m.clock.began) < patience(claim.Config, found.err) {
		m.say(summary(found.err))

		return m.later(checkInterval), nil
	}

	if found.unit != "" {
		found.err = fmt.Errorf("%w\n%s", found.err, m.config.Host.UnitLog(ctx, found.unit))
	}

	return m.fail(ctx, claim, found.err)
}

func (m *Machine) later(wait time.Duration) Result {
	m.clock.next = m.config.Now().Add(wait)

	return Result{After: wait}
}

// examine returns the first thing that is wrong with the host.
func (m *Machine) examine(ctx context.Context, claim *journal.Claim, revision *wire.Revision) fault {
	operation := claim.Config.Operation

	var rewritten []Drift

	for _, drift := range m.config.Host.Inspect(ctx, revision) {
		// What a boot or the join has rewritten is drift. Rolling back for it could mean another reboot.
		if unit := drift.Item.GetUnit(); unit != nil || operation.Boots == 0 && !operation.First {
			return fault{err: errors.New(drift.String()), unit: unit.GetName()}
		}

		rewritten = append(rewritten, drift)
	}

	if len(rewritten) > 0 {
		err := m.update(func(record *journal.Config) { record.Repaired = describe(rewritten) })
		if err = cmp.Or(err, m.config.Host.Apply(ctx, revision, configplan.Actions{DaemonReload: actionsFor(rewritten).DaemonReload})); err != nil {
			return fault{err: err}
		}
	}

	for _, probe := range m.health(claim) {
		if slices.Contains(operation.Waived, probe.name) {
			continue
		}

		if err := probe.run(ctx); err != nil {
			return fault{err: err, unit: probe.unit}
		}
	}

	return fault{}
}

// accept runs what is asked of a healthy host only once.
func (m *Machine) accept(ctx context.Context, operation *journal.Operation, revision *wire.Revision) error {
	if operation.Rollback {
		return nil
	}

	for _, check := range revision.GetChecks() {
		if err := m.config.Host.Check(ctx, check.GetArguments()); err != nil {
			return fmt.Errorf("the check %q failed: %w", strings.Join(check.GetArguments(), " "), err)
		}
	}

	if operation.First {
		return nil
	}

	if err := m.config.ReachServer(ctx); err != nil {
		return fmt.Errorf("%w\n%w", errCutOff, err)
	}

	return nil
}

func settling(operation *journal.Operation) time.Duration {
	switch {
	case operation.First:
		return 0
	case operation.Actions.Permit() != wire.Permit_PERMIT_UNSPECIFIED:
		return nodeSettling
	case len(operation.Actions.Units()) > 0:
		return unitSettling
	default:
		return 0
	}
}

// patience is how long the stage may last while this is wrong.
func patience(record journal.Config, wrong error) time.Duration {
	limit := cmp.Or(time.Duration(record.Order.CheckTimeoutSeconds)*time.Second, defaultTimeout)

	if record.Operation.Boots > 0 {
		limit += bootAllowance
	}

	if errors.Is(wrong, errCutOff) {
		limit = max(limit, serverAllowance)
	}

	return limit
}
