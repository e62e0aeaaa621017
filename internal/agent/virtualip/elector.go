// Package virtualip keeps a cluster's address on one control plane host whose API server is ready.
//
// The hosts elect the holder through a Lease in their own cluster, and need no Hostler server for it. No clocks are
// compared: the address lives for less time, from the start of the write that renewed it, than a candidate waits
// after it first saw that write. So two hosts have the address only while one hands it to the other.
// The package reaches the outside only through its Config.
package virtualip

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
)

const (
	renewInterval  = time.Second
	followInterval = 500 * time.Millisecond
	// quickInterval is for hand-overs, and for a holder whose address is running out.
	quickInterval = 250 * time.Millisecond
)

// Config is what an Elector works with.
type Config struct {
	NodeName string
	Journal  *journal.Store
	API      API
	Network  Network
	Print    func(text string)
	// Now must be monotonic, as time.Now is.
	Now func() time.Time
	// Changed is called when Status may differ. It must not block.
	Changed func()
}

// Elector stands for the virtual IP of the journal's claim. One goroutine at a time may call Step.
type Elector struct {
	config Config
	term   term

	// placing keeps a Step that began before the claim ended from adding the address after Resign has removed it.
	placing sync.Mutex

	mutex     sync.Mutex
	published status
}

// candidate is this host in the election.
type candidate struct {
	claimID  string
	identity string
	address  netip.Addr
	// leaving says that another member should have the address: this one is to go or to reboot, or its API server is not ready.
	leaving bool
}

// term is what Step remembers under one claim. Safety needs none of it to survive a restart.
type term struct {
	claimID string
	seen    sighting
	// unready counts the renewals in a row after which the API server did not pass its check.
	unready int
	// refused counts the writes in a row that failed.
	refused int

	takenAt, renewedAt, announcedAt time.Time

	// failure is why the address could not be claimed, added or announced. If it could not be added, others get until restUntil to take it.
	failure   string
	restUntil time.Time
}

type status struct {
	claimID string
	holds   bool
	failure string
}

// New returns an Elector that has not seen the lease yet.
func New(config Config) *Elector {
	return &Elector{config: config}
}

// Step takes one turn in the election. It returns how long to wait: zero means until the journal changes.
func (e *Elector) Step(ctx context.Context) time.Duration {
	claim := e.config.Journal.Read().Claim

	self, stands := e.candidate(claim)
	if !stands {
		return 0
	}

	if claim.Ending() {
		if err := e.Resign(ctx, claim); err != nil {
			return quickInterval
		}

		return 0
	}

	if e.term.claimID != claim.ID {
		e.term = term{claimID: claim.ID}
	}

	wait := e.turn(ctx, self)
	e.publish(self)

	return wait
}

func (e *Elector) turn(ctx context.Context, self candidate) time.Duration {
	seen := &e.term.seen

	holds, misfit := e.config.Network.Holds(self.address)
	if !holds {
		e.term.unready = 0
	}

	self.leaving = self.leaving || e.term.unready >= unreadyLimit

	// Nobody else may write such a lease, and the renewal fails if one did. A read would only use up the address's time.
	if holds && seen.Holder == self.identity && seen.Placed && !seen.Offered && e.term.refused == 0 && !e.term.renewedAt.IsZero() {
		return e.stand(ctx, self, holds, misfit == nil)
	}

	lease, err := e.config.API.ReadLease(ctx)
	holds, misfit = e.config.Network.Holds(self.address)

	if err != nil {
		// A host that gave the lease up and can no longer see it must reckon with a successor.
		if holds && !self.leaving && seen.Version != "" && seen.Holder != self.identity && ctx.Err() == nil {
			e.drop(self)
		}

		return followAfter(holds)
	}

	seen.note(lease, e.config.Now())

	if lease.Holder != "" && lease.Holder != self.identity {
		if holds && (lease.Placed || !self.leaving) {
			e.drop(self)
		}

		if lease.Placed && !lease.Offered {
			e.term.failure, e.term.refused = "", 0
		}
	}

	if left := seen.patience(self, holds) - e.config.Now().Sub(seen.since); left > 0 {
		return min(left, followAfter(holds))
	}

	return e.stand(ctx, self, holds, misfit == nil)
}

func followAfter(holds bool) time.Duration {
	if holds {
		return quickInterval
	}

	return followInterval
}

// Resign removes the address of a claim that is ending, and frees the lease if it can.
func (e *Elector) Resign(ctx context.Context, claim *journal.Claim) error {
	self, stands := e.candidate(claim)
	if !stands {
		return nil
	}

	e.placing.Lock()
	err := e.config.Network.Drop(self.address)
	e.placing.Unlock()

	if err != nil {
		return err
	}

	if lease, err := e.config.API.ReadLease(ctx); err == nil && lease.Holder == self.identity {
		_, _ = e.config.API.WriteLease(ctx, Lease{Version: lease.Version}) // Otherwise it runs out.
	}

	return nil
}

// Status reports whether the claim's address is on this host now, and why it could not be put there.
func (e *Elector) Status(claim *journal.Claim) (holds bool, failure string) {
	if claim == nil || claim.Member.VirtualIP == "" {
		return false, ""
	}

	self, stands := e.candidate(claim)
	if !stands {
		return false, fmt.Sprintf("the virtual IP %q is not an IP address", claim.Member.VirtualIP)
	}

	// The host is asked, since the address outlives the process that added it.
	holds, _ = e.config.Network.Holds(self.address)

	e.mutex.Lock()
	defer e.mutex.Unlock()

	if e.published.claimID != claim.ID {
		return holds, ""
	}

	return holds, e.published.failure
}

func (e *Elector) publish(self candidate) {
	holds, misfit := e.config.Network.Holds(self.address)

	next := status{claimID: self.claimID, holds: holds}
	if misfit != nil {
		next.failure = misfit.Error()
	}

	next.failure = cmp.Or(next.failure, e.term.failure)

	e.mutex.Lock()
	before := e.published
	e.published = next
	e.mutex.Unlock()

	if before.holds && !holds && before.claimID == self.claimID {
		e.config.Print(fmt.Sprintf("no longer holding the virtual IP %s", self.address))
	}

	if before != next {
		e.config.Changed()
	}
}

func (e *Elector) candidate(claim *journal.Claim) (candidate, bool) {
	if claim == nil {
		return candidate{}, false
	}

	address, err := netip.ParseAddr(claim.Member.VirtualIP)

	return candidate{
		claimID: claim.ID, identity: e.config.NodeName + "_" + claim.ID, address: address,
		leaving: claim.Member.Leaving || claim.Member.Defragmenting || claim.Upgrading() || claim.Config.AboutToReboot(),
	}, err == nil
}
