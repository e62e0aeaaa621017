// Package work takes a host from its journal to its assignment.
//
// Accept and Decide are pure. A Worker applies their decisions, one at a time, to a Host. It reaches the
// outside only through that Host, the journal's storage, its Log and its clock, so all of them can be models.
package work

import (
	"context"
	"sync"
	"time"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

// Host carries out the actions for the journal's claim. Each can be repeated after it was cut off at any point.
type Host interface {
	Install(ctx context.Context) error
	Bootstrap(ctx context.Context, order *wire.Bootstrap) error
	// Abandon follows each Bootstrap that failed or was cut off. It removes the join token and stops nothing.
	// Even with an error it reports whether kubeadm got as far as starting etcd.
	Abandon(ctx context.Context) (etcdStarted bool, err error)
	CleanUp(ctx context.Context) error
	// Quarantine stops Kubernetes for good and keeps its data.
	Quarantine(ctx context.Context) error
	Release(ctx context.Context) error
}

// Configurer keeps the node's configuration, as configure.Machine does.
type Configurer interface {
	Step(ctx context.Context, order *wire.ConfigOrder) (configure.Result, error)
	Undo(ctx context.Context) error
}

// Log tells people what is being done.
type Log interface {
	Print(text string)
	// Step returns the step that the Host is at.
	Step() string
	// End is called after each action.
	End()
}

// Config is what a Worker works with.
type Config struct {
	HostID     string
	BootID     string
	Journal    *journal.Store
	Host       Host
	Mechanic   Mechanic
	Configurer Configurer
	Log        Log
	Now        func() time.Time
	// Retire comes before each try at a quarantine or release, which waits for as long as it fails.
	Retire func(ctx context.Context, claim *journal.Claim) error
	// StandAside comes before an upgrade begins, in the same way.
	StandAside func(ctx context.Context, claim *journal.Claim) error
	// AfterWork, if set, is called when a run of actions gives way to a wait.
	AfterWork func()
}

// Worker is the only one to change the host.
type Worker struct {
	config Config
	wake   chan struct{}

	mutex      sync.Mutex
	assignment *wire.Assignment
	// interrupt stops the action that was decided last.
	action    Action
	interrupt context.CancelFunc
	// refusal is why the last action had to wait.
	refusal string
}

// New returns a Worker that has no assignment yet.
func New(config Config) *Worker {
	return &Worker{config: config, wake: make(chan struct{}, 1)}
}

// Offer hands over an assignment. When it returns nil, what the assignment commits the host to is stored.
func (w *Worker) Offer(assignment *wire.Assignment) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	if Outdated(w.config.Journal.Read(), w.config.HostID, assignment) {
		return nil
	}

	err := w.config.Journal.Update(func(record *journal.Journal) { Accept(record, w.config.HostID, assignment) })
	if err != nil {
		return err
	}

	w.assignment = assignment
	w.notice()

	return nil
}

// Supersede quarantines a member that has learnt from its cluster, and not from its server, that etcd was rebuilt without it.
func (w *Worker) Supersede(claimID string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	defer w.notice()

	return w.config.Journal.Update(func(record *journal.Journal) { acceptQuarantine(record, claimID, true) })
}

// notice acts on what was just accepted. Its caller holds the lock.
func (w *Worker) notice() {
	if w.interrupt != nil && overtaken(w.action, w.config.Journal.Read().Claim) {
		w.interrupt()
	}

	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Assignment returns the newest assignment that this process received, if any.
func (w *Worker) Assignment() *wire.Assignment {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	return w.assignment
}

// Run works until ctx ends.
func (w *Worker) Run(ctx context.Context) {
	for worked := false; ctx.Err() == nil; {
		decision, err := w.Step(ctx)
		if err != nil {
			// The back-off lives in the journal, which is what could not be written.
			w.config.Log.Print(err.Error())
			decision = Decision{After: 10 * time.Second}
		}

		if decision.Action != Wait {
			worked = worked || decision.Action != Configure

			continue
		}

		if worked && w.config.AfterWork != nil {
			w.config.AfterWork()

			worked = false
		}

		var due <-chan time.Time
		if decision.After > 0 {
			due = time.After(decision.After)
		}

		select {
		case <-ctx.Done():
		case <-w.wake:
		case <-due:
		}
	}
}

// Step makes one decision and applies it. A failed action goes into the journal: the error is the journal's own.
func (w *Worker) Step(ctx context.Context) (Decision, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	snapshot, decision, err := w.decide(cancel)
	if err == nil && decision.Configurable {
		return w.configure(ctx, snapshot, decision)
	}

	if err != nil || decision.Action == Wait {
		return decision, err
	}

	if refusal := w.askLeave(ctx, snapshot.Claim, decision.Action); refusal != "" {
		return Decision{Reason: refusal, After: askInterval}, nil
	}

	defer w.config.Log.End()

	return decision, w.apply(ctx, snapshot, decision.Action)
}

// decide holds the lock until cancel is in place, so that a release cannot slip in between and go unnoticed.
func (w *Worker) decide(cancel context.CancelFunc) (Snapshot, Decision, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	err := w.config.Journal.Update(func(record *journal.Journal) {
		// A new claim that arrived while the last one was being released can be taken now.
		Accept(record, w.config.HostID, w.assignment)
		revise(record.Claim, w.assignment.GetNode())
		takeUpgrade(record.Claim, w.assignment.GetNode(), w.config.Now())
	})
	if err != nil {
		return Snapshot{}, Decision{}, err
	}

	snapshot := Snapshot{Claim: w.config.Journal.Read().Claim, Assignment: w.assignment, BootID: w.config.BootID}
	decision := Decide(snapshot, w.config.Now())

	w.action, w.interrupt = decision.Action, cancel

	return snapshot, decision, nil
}
