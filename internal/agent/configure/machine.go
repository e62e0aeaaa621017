// Package configure takes a host to the revision that it is ordered to have, or back, and keeps it there.
//
// It decides from the journal and the boot ID alone, and never from what it has reported. Each stage is stored
// before it is begun and can be repeated, so the agent or the host may die at any point. Once an operation has
// begun it needs no server. The package reaches the outside only through its Config.
package configure

import (
	"context"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

// Config is what a Machine works with.
type Config struct {
	BootID  string
	Journal *journal.Store
	Host    Host
	Shelf   Shelf
	Print   func(text string)
	// Now must be monotonic, as time.Now is.
	Now func() time.Time
	// Changed is called when Status may differ although the journal does not. It must not block.
	Changed func()

	// ReachServer makes a new connection, since one that is open may outlive a broken firewall or resolver.
	ReachServer func(ctx context.Context) error
	// These are asked on control plane hosts only. MayStop returns why etcd cannot spare the member now.
	APIReady     func(ctx context.Context) bool
	MayStop      func(ctx context.Context, claim *journal.Claim) error
	HoldsAddress func(claim *journal.Claim) bool
}

// Machine is the state machine. One goroutine at a time may call Step and Undo.
type Machine struct {
	config Config

	// revisions spares the shelf a read at every look.
	revisions map[string]*wire.Revision
	clock     stageClock
	watch     watch
	waiting   note
	// stuck says that the last step could not write the journal.
	stuck bool
}

// Result says when the next Step is due: at once if this one acted, and else after a time. Zero means with the next order.
type Result struct {
	Acted bool
	After time.Duration
	// Idle says that the next Step only looks for drift.
	Idle bool
}

var acted = Result{Acted: true}

// stageClock times one stage. Safety needs none of it to survive a restart.
type stageClock struct {
	of stageKey

	began, healthySince, refusedSince, brokenSince time.Time
	// broken has the probes that have failed at every try since then.
	broken []string
	// next is when a step that has to wait may be taken.
	next time.Time
}

type stageKey struct {
	order    string
	stage    journal.Stage
	rollback bool
}

// New returns a Machine that knows only what the journal holds.
func New(config Config) *Machine {
	return &Machine{config: config, revisions: map[string]*wire.Revision{}}
}

// Step takes one step for the journal's claim. The order is the newest that this process received, if any.
// A failure on the host goes into the journal: the error is the journal's own.
func (m *Machine) Step(ctx context.Context, order *wire.ConfigOrder) (Result, error) {
	result, err := m.step(ctx, order)

	// Nothing can be undone without the journal, so the report is the only place for this.
	if err != nil {
		m.say(summary(err))
	} else if m.stuck {
		m.say("")
	}

	m.stuck = err != nil

	return result, err
}

func (m *Machine) step(ctx context.Context, order *wire.ConfigOrder) (Result, error) {
	claim := m.config.Journal.Read().Claim
	record := claim.Config

	if isNew(order, record) && mayReplace(record.Operation) {
		return m.takeUp(ctx, claim, order)
	}

	if settings := orderOf(order); settings.ID == record.Order.ID && settings != record.Order {
		return acted, m.update(func(record *journal.Config) { record.Order = settings })
	}

	if record.Operation == nil {
		return m.look(ctx, claim, order)
	}

	now := m.config.Now()
	if key := (stageKey{record.Order.ID, record.Operation.Stage, record.Operation.Rollback}); key != m.clock.of {
		m.clock = stageClock{of: key, began: now}
		m.say("")
	}

	if record.Operation.Stage == journal.Asking {
		return m.ask(ctx, claim, order)
	}

	if record.Operation.Boot != m.config.BootID {
		return m.noteBoot(claim)
	}

	if left := m.clock.next.Sub(now); left > 0 {
		return Result{After: left}, nil
	}

	switch record.Operation.Stage {
	case journal.Applying:
		return m.apply(ctx, claim, order)
	case journal.Rebooting:
		return m.reboot(ctx, claim)
	case journal.Reaching:
		return m.reach(ctx, claim)
	case journal.Joining:
		return m.awaitJoin(claim)
	default:
		return m.check(ctx, claim, order)
	}
}

// isNew is all that stands between an order and the work for it. However often and however late one arrives, it is carried out once.
func isNew(order *wire.ConfigOrder, record journal.Config) bool {
	return order.GetId() != "" && order.GetId() != record.Order.ID
}

// mayReplace lets an operation on a running node end, in success or in a rollback, before the next begins.
func mayReplace(operation *journal.Operation) bool {
	return operation == nil || operation.Stage == journal.Asking || operation.First && operation.Stage != journal.Rebooting
}

func (m *Machine) update(change func(*journal.Config)) error {
	return m.config.Journal.Update(func(record *journal.Journal) { change(&record.Claim.Config) })
}

// revision returns one that the host has, or that the order brings. The empty name is that of the bare host.
func (m *Machine) revision(name string, order *wire.ConfigOrder) (revision *wire.Revision, err error) {
	if name == "" || m.revisions[name] != nil {
		return m.revisions[name], nil
	}

	revision, err = m.config.Shelf.Get(name)
	if err != nil && order.GetRevision() == name && order.GetContent() != nil {
		revision, err = order.GetContent(), m.config.Shelf.Put(name, order.GetContent())
	}

	if err == nil {
		m.revisions[name] = revision
	}

	return revision, err
}

// tidy forgets all revisions but the one that is applied.
func (m *Machine) tidy() {
	applied := m.config.Journal.Read().Claim.Config.Applied

	for name := range m.revisions {
		if name != applied {
			delete(m.revisions, name)
		}
	}

	if err := m.config.Shelf.Keep(applied); err != nil {
		m.config.Print("cannot remove old revisions: " + err.Error())
	}
}
