// Package member watches a control plane host's own etcd member and API server, and takes members out of etcd.
//
// Reports are damped, so that a passing fault costs the server no writes. A removal never rests on them:
// it is decided on a look made just before it. The package reaches the outside only through its Config.
package member

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const (
	lookInterval = time.Second
	// quickInterval is for when the server waits on the next look.
	quickInterval = 250 * time.Millisecond
)

// Config is what a Keeper works with.
type Config struct {
	Journal *journal.Store
	// Assignment returns the newest assignment, if any.
	Assignment func() *wire.Assignment
	Etcd       Etcd
	// APIReady reports whether the host's own API server passes /readyz.
	APIReady func(ctx context.Context) bool
	Print    func(text string)
	Now      func() time.Time
	// Changed is called when Status may differ. It must not block.
	Changed func()
}

// Keeper looks after the member of the journal's claim. One goroutine at a time may call Step.
type Keeper struct {
	config Config
	found  findings

	mutex sync.Mutex
	// published comes from one Step, so a confirmed removal never stands beside a list from before it.
	published *wire.MemberReport
	removalID string
}

// New returns a Keeper that has not looked yet.
func New(config Config) *Keeper {
	return &Keeper{config: config}
}

// Step looks once and acts on what it sees. It returns how long to wait: zero means until the journal or the assignment changes.
func (k *Keeper) Step(ctx context.Context) time.Duration {
	claim := k.config.Journal.Read().Claim
	if claim == nil || claim.Ending() || !hasMember(claim) {
		return 0
	}

	if k.found.claimID != claim.ID {
		k.found = findings{claimID: claim.ID}
	}

	// The order is read first, since only a look that began after it arrived may confirm it.
	removal := k.removalFor(claim)
	if k.found.removal.id != removal.GetId() {
		k.found.removal = progress{id: removal.GetId(), attempts: damper{good: true}}
	}

	k.found.api.note(k.config.APIReady(ctx), k.config.Now())

	view, err := k.config.Etcd.Look(ctx)
	k.found.noteLook(view, err, k.config.Now())

	// A member that does not answer has none, and so is the last choice for a recovery.
	if k.found.revision = 0; !k.found.quorum.good && claim.Phase == journal.Bootstrapped {
		k.found.revision, _ = k.config.Etcd.Revision(ctx)
	}

	if progress := &k.found.removal; progress.id != "" && !progress.done {
		if err == nil {
			progress.done, err = k.carryOut(ctx, view, removal)
		}

		if err == nil {
			progress.attempts.pass()
		} else {
			progress.attempts.fail(err.Error(), k.config.Now())
		}
	}

	if ctx.Err() == nil {
		k.publish()
	}

	if claim.KubeadmMayRun() || (k.found.removal.id != "" && !k.found.removal.done) {
		return quickInterval
	}

	return lookInterval
}

// Status describes the claim's member, but for the virtual IP. It is nil when there is none to report.
func (k *Keeper) Status(claim *journal.Claim) *wire.MemberReport {
	if claim == nil || claim.Ending() || (!hasMember(claim) && !claim.Member.Leaving) {
		return nil
	}

	k.mutex.Lock()
	report, removalID := proto.CloneOf(k.published), k.removalID
	k.mutex.Unlock()

	switch {
	case !hasMember(claim):
		report = &wire.MemberReport{ClaimId: claim.ID, EtcdFailure: "etcd was never started on this host"}
	case report.GetClaimId() != claim.ID:
		// Nothing is known yet, which is no failure.
		report = &wire.MemberReport{ClaimId: claim.ID}
	case removalID != k.removalFor(claim).GetId():
		report.ConfirmedRemoval, report.RemovalFailure = "", ""
	}

	report.Leaving = claim.Member.Leaving && !claim.KubeadmMayRun()

	if claim.Member.Rebuild.Done {
		report.Rebuilt = claim.Member.Rebuild.ID
	}

	return report
}

func (k *Keeper) publish() {
	report := k.found.report()

	k.mutex.Lock()
	same := proto.Equal(report, k.published) && k.removalID == k.found.removal.id
	k.published, k.removalID = report, k.found.removal.id
	k.mutex.Unlock()

	if !same {
		k.config.Changed()
	}
}

func (k *Keeper) removalFor(claim *journal.Claim) *wire.Removal {
	if node := k.config.Assignment().GetNode(); node.GetClaimId() == claim.ID {
		return node.GetMember().GetRemoval()
	}

	return nil
}

// hasMember reports whether an etcd on this host can be the claim's.
func hasMember(claim *journal.Claim) bool {
	return claim.ControlPlane && claim.Attempted
}
