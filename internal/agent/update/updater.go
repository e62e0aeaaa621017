package update

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"hostler.dev/hostler/internal/agent/cache"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const (
	retryInterval = 10 * time.Second
	probeTimeout  = 30 * time.Second
)

const unit = `# Written by hostler-agent, and removed when its update has ended.
[Unit]
Description=Update of the Hostler agent
After=local-fs.target
StartLimitIntervalSec=0

[Service]
ExecStart=` + PreviousPath + ` try-update
Restart=on-failure
RestartSec=5
`

// Config is what an Updater works with.
type Config struct {
	Host

	// Own is the digest of the running program.
	Own     string
	Cache   *cache.Cache
	Journal *journal.Store
	Print   func(text string)
	// Changed is called when the report may differ. It must not block.
	Changed func()
}

// Updater is the running agent's part.
type Updater struct {
	Config

	order     atomic.Pointer[wire.Artifact]
	connected atomic.Bool
	offered   chan struct{}
}

// New returns an Updater that has no order yet.
func New(config Config) *Updater { return &Updater{Config: config, offered: make(chan struct{}, 1)} }

// Offer takes an assignment, which shows that this agent has connected.
func (u *Updater) Offer(assignment *wire.Assignment) {
	u.order.Store(assignment.GetAgent())
	u.connected.Store(true)

	select {
	case u.offered <- struct{}{}:
	default:
	}
}

// Describe sets a report's AgentDigest and AgentFailure.
func (u *Updater) Describe(report *wire.Report) {
	report.AgentDigest = u.Own

	if last, err := u.read(); err == nil && last.Failure != "" && last.Digest != u.Own {
		report.AgentFailure = &wire.AgentFailure{Digest: last.Digest, Message: last.Failure}
	}
}

// Run works until ctx ends.
func (u *Updater) Run(ctx context.Context) {
	for said := ""; ctx.Err() == nil; {
		var due <-chan time.Time

		pending, err := u.Step(ctx)
		if pending || err != nil {
			due = time.After(retryInterval)
		}

		if err != nil && err.Error() != said && ctx.Err() == nil {
			said = err.Error()
			u.Print("cannot update the agent: " + said)
		}

		select {
		case <-ctx.Done():
		case <-u.offered:
		case <-due:
		}
	}
}

// Step does what is due, and reports whether an order is still to be carried out. No build is tried a second time.
func (u *Updater) Step(ctx context.Context) (pending bool, err error) {
	last, err := u.read()
	if err != nil {
		return false, err
	}

	order, onTrial := u.order.Load(), last.Digest != "" && last.Failure == ""

	switch {
	case onTrial && last.Digest == u.Own && u.connected.Load():
		return order != nil, u.Folder.Write(connectedName, []byte(u.Own))
	case onTrial && last.Digest != u.Own && u.Disk.Exists(UnitPath):
		// The agent may have stopped between the record and the hand-over.
		return true, u.run(ctx, "systemctl", "start", UnitName)
	case order == nil || order.GetDigest() == u.Own || order.GetDigest() == last.Digest && !onTrial:
		return false, nil
	case !atRest(u.Journal.Read().Claim):
		return true, nil
	default:
		return true, u.begin(ctx, order)
	}
}

// atRest reports whether a restart would cut nothing short.
func atRest(claim *journal.Claim) bool {
	return claim == nil || claim.Phase == journal.Quarantined ||
		claim.Phase == journal.Bootstrapped && claim.Config.Operation == nil && !claim.InWorkshop() && !claim.Member.Renewing && !claim.Member.Defragmenting
}

func (u *Updater) begin(ctx context.Context, order *wire.Artifact) error {
	fetched, err := u.Cache.Fetch(ctx, journal.Artifact{Name: "the agent", Digest: order.GetDigest(), Size: order.GetSize()})
	if err != nil {
		return err
	}

	if err := errors.Join(u.Disk.Place(NextPath, fetched), os.RemoveAll(u.Cache.Folder)); err != nil {
		return err
	}

	probing, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	if err := u.run(probing, NextPath, "version"); err != nil {
		if ctx.Err() != nil {
			return err
		}

		defer u.Changed()

		return errors.Join(u.write(order.GetDigest(), "it does not run here: "+err.Error()), remove(u.Disk.Path(NextPath)))
	}

	u.Print("updating the agent to " + order.GetDigest())

	for _, step := range []func() error{
		func() error { return u.Disk.Place(PreviousPath, u.Disk.Path(programPath)) },
		func() error { return u.Disk.Write(UnitPath, []byte(unit), 0o644) },
		func() error { return u.Disk.Symlink(LinkPath, UnitPath) },
		func() error { return remove(u.Folder.Path(connectedName)) },
		func() error { return u.Disk.Sync(programPath, UnitPath) },
		func() error { return u.run(ctx, "systemctl", "daemon-reload") },
		func() error { return u.write(order.GetDigest(), "") },
		func() error { return u.run(ctx, "systemctl", "start", UnitName) },
	} {
		if err := step(); err != nil {
			return err
		}
	}

	return nil
}
