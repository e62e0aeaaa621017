// Package upkeep does the chores of a control plane host: it renews kubeadm's certificates, sends snapshots of etcd, and defragments it.
//
// Renewal disturbs nothing and needs no server. The others are ordered, and doing one twice is harmless, so only memory says what is done.
package upkeep

import (
	"context"
	"io"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const lookInterval = 10 * time.Second

// Etcd is the host's own member.
type Etcd interface {
	Sizes(ctx context.Context) (total, used uint64, err error)
	Defragment(ctx context.Context) error
	Snapshot(ctx context.Context, take func([]byte) error) error
}

// Programs runs those of the host.
type Programs interface {
	Run(ctx context.Context, output io.Writer, program string, arguments ...string) error
}

// Config is what the chores are done with.
type Config struct {
	Journal *journal.Store
	// Assignment returns the newest that this process received, if any.
	Assignment func() *wire.Assignment
	Disk       disk.Disk
	Programs   Programs
	Etcd       Etcd
	// MayStop returns why etcd cannot spare the member now.
	MayStop      func(ctx context.Context, claim *journal.Claim) error
	HoldsAddress func(claim *journal.Claim) bool
	Gateway      wire.GatewayClient
	Print        func(text string)
	Now          func() time.Time
	// Changed is called when the report may differ. It must not block.
	Changed func()
}

// Upkeep does the chores of the journal's claim.
type Upkeep struct {
	config  Config
	offered chan struct{}

	mutex sync.Mutex
	shown findings
}

// findings are what is known under one claim.
type findings struct {
	claimID string

	expiry, renewAfter time.Time
	renewalFailure     string

	fragmented      bool
	defragmented    string
	defragmentAfter time.Time
	// handOverUntil is set while the member waits for another to take the virtual IP.
	handOverUntil time.Time

	sent string
}

// New returns an Upkeep that has not looked yet.
func New(config Config) *Upkeep { return &Upkeep{config: config, offered: make(chan struct{}, 1)} }

// Wake says that there is a new assignment.
func (u *Upkeep) Wake() {
	select {
	case u.offered <- struct{}{}:
	default:
	}
}

// Run works until ctx ends.
func (u *Upkeep) Run(ctx context.Context) {
	written := u.config.Journal.Watch()

	for ctx.Err() == nil {
		var due <-chan time.Time

		if claim := u.config.Journal.Read().Claim; serves(claim) {
			u.stepWhileServing(ctx, claim, written)

			if due = time.After(lookInterval); u.handsOver() {
				due = time.After(handOverInterval)
			}
		}

		select {
		case <-ctx.Done():
		case <-written:
		case <-u.offered:
		case <-due:
		}
	}
}

func (u *Upkeep) handsOver() bool {
	u.mutex.Lock()
	defer u.mutex.Unlock()

	return !u.shown.handOverUntil.IsZero()
}

// note changes the journal's record of the member, unless the claim has ended.
func (u *Upkeep) note(claimID string, change func(*journal.Member)) error {
	return u.config.Journal.Update(func(record *journal.Journal) {
		if record.Claim != nil && record.Claim.ID == claimID {
			change(&record.Claim.Member)
		}
	})
}

func serves(claim *journal.Claim) bool {
	return claim != nil && claim.ControlPlane && claim.Phase == journal.Bootstrapped && !claim.Member.Leaving && !claim.InWorkshop()
}

// stepWhileServing stops at a release, after which kubeadm must write no file, and at an upgrade, which writes the same ones.
func (u *Upkeep) stepWhileServing(ctx context.Context, claim *journal.Claim, written <-chan struct{}) {
	ctx, cancel := context.WithCancel(ctx)

	var step sync.WaitGroup

	step.Go(func() { defer cancel(); u.Step(ctx, claim) })

	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-written:
			if now := u.config.Journal.Read().Claim; !serves(now) || now.ID != claim.ID {
				cancel()
			}
		}
	}

	step.Wait()
}

// Step does what is due. One goroutine at a time may call it.
func (u *Upkeep) Step(ctx context.Context, claim *journal.Claim) {
	u.mutex.Lock()
	found := u.shown
	u.mutex.Unlock()

	if found.claimID != claim.ID {
		found = findings{claimID: claim.ID}
	}

	var order *wire.Member
	if node := u.config.Assignment().GetNode(); node.GetClaimId() == claim.ID {
		order = node.GetMember()
	}

	u.renew(ctx, claim, &found)
	u.defragment(ctx, claim, order.GetDefragment(), &found)
	u.publish(found)

	u.send(ctx, order.GetSnapshot(), &found)
	u.publish(found)
}

func (u *Upkeep) publish(found findings) {
	u.mutex.Lock()
	same := found == u.shown
	u.shown = found
	u.mutex.Unlock()

	if !same {
		u.config.Changed()
	}
}

// Describe adds to a member's report, which may be nil.
func (u *Upkeep) Describe(report *wire.MemberReport) {
	u.mutex.Lock()
	defer u.mutex.Unlock()

	if report == nil || report.GetClaimId() != u.shown.claimID {
		return
	}

	report.RenewalFailure, report.Fragmented, report.Defragmented = u.shown.renewalFailure, u.shown.fragmented, u.shown.defragmented

	if !u.shown.expiry.IsZero() {
		report.CertificatesExpire = timestamppb.New(u.shown.expiry)
	}
}
