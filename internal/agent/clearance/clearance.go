// Package clearance holds a member's kubelet back after a boot, until it is known that etcd was not rebuilt without it.
//
// Two members that were off during a recovery would otherwise find each other, have a quorum, and take the virtual IP.
// A cluster has to come up without its server, so the wait has an end.
package clearance

import (
	"context"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

// Patience is how long a member waits that does not hear from its server.
const Patience = 30 * time.Second

const (
	fileName = "cleared"
	interval = 200 * time.Millisecond
	// laterInterval is for a member that runs.
	laterInterval = 10 * time.Second
)

// Gate opens once in each boot. It is a file, since the kubelet's unit waits in a process of its own.
type Gate struct {
	Folder state.Folder
	BootID string
}

// IsOpen reports whether the gate has been opened in this boot.
func (g Gate) IsOpen() bool {
	content, _ := g.Folder.Read(fileName)

	return string(content) == g.BootID
}

// Open lets the kubelet start.
func (g Gate) Open() error { return g.Folder.Write(fileName, []byte(g.BootID)) }

// Await returns when the gate is open, and opens it when its patience ends.
func (g Gate) Await(ctx context.Context, patience time.Duration) error {
	for deadline := time.After(patience); !g.IsOpen(); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return g.Open()
		case <-time.After(interval):
		}
	}

	return nil
}

// Latch is what a Sentry needs of a Gate.
type Latch interface {
	IsOpen() bool
	Open() error
}

// Sentry opens the gate for a member that still is one. It goes on asking the cluster after that, since a server cannot tell a host
// that is cut off from it, or was removed.
type Sentry struct {
	Gate    Latch
	Journal *journal.Store
	// Assignment returns the newest that this process received, if any.
	Assignment func() *wire.Assignment
	// Superseded asks the cluster, and Supersede quarantines the claim.
	Superseded func(ctx context.Context, endpoint, providerID string) (bool, error)
	Supersede  func(claimID string) error
	Print      func(text string)
}

// Run returns when ctx ends.
func (s Sentry) Run(ctx context.Context) {
	written := s.Journal.Watch()

	for ctx.Err() == nil {
		var due <-chan time.Time

		if wait := s.Step(ctx); wait > 0 {
			due = time.After(wait)
		}

		select {
		case <-ctx.Done():
		case <-written:
		case <-due:
		}
	}
}

// Step looks once. It returns how long to wait: zero means until the journal changes.
func (s Sentry) Step(ctx context.Context) time.Duration {
	switch claim := s.Journal.Read().Claim; {
	case claim == nil || !claim.ControlPlane || claim.Ending():
		return 0
	case s.look(ctx, claim) != nil:
		return Patience
	case s.Gate.IsOpen():
		return laterInterval
	default:
		return interval
	}
}

// look fails only if the disk does.
func (s Sentry) look(ctx context.Context, claim *journal.Claim) error {
	if !s.Gate.IsOpen() && s.Assignment().GetNode().GetClaimId() == claim.ID {
		return s.Gate.Open()
	}

	if claim.Member.Endpoint == "" {
		return nil
	}

	// Only a yes counts: a rebuilt cluster answers before it has its list. One that answers can also do without this member for now.
	if superseded, err := s.Superseded(ctx, claim.Member.Endpoint, claim.Member.ProviderID); err != nil || !superseded {
		return nil //nolint:nilerr // All members may be starting at once.
	}

	s.Print("the cluster says that etcd was rebuilt without this member")

	return s.Supersede(claim.ID)
}
