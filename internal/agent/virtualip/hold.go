package virtualip

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// unreadyLimit keeps one slow answer from moving the address, which breaks every open connection to it.
	unreadyLimit = 2
	// refusedLimit is more failed writes in a row than a lost race or an election in etcd explains.
	refusedLimit = 8
	// A new holder announces itself at every step for a while, since the one before may still answer for the address.
	announceBurst    = 2 * time.Second
	announceInterval = 5 * time.Second
)

var errTooLate = errors.New("the lease no longer covers the address")

// stand takes or keeps a lease that is this host's to write.
func (e *Elector) stand(ctx context.Context, self candidate, holds, fits bool) time.Duration {
	seen, now := &e.term.seen, e.config.Now()
	settled := Lease{Version: seen.Version, Holder: self.identity, Offered: self.leaving, Placed: true}

	if holds && seen.Lease == settled && !e.doubts() && now.Sub(e.term.renewedAt) < renewInterval {
		e.announce(self)

		return e.holdAfter(self)
	}

	if !fits || now.Before(e.term.restUntil) {
		e.giveUp(ctx, self)

		return followAfter(holds)
	}

	// A holder renews first and is checked after. An API server that is slow or not ready but takes writes is better than none.
	keeps := holds && seen.Holder == self.identity
	if !keeps && !e.config.API.Ready(ctx) {
		e.giveUp(ctx, self)

		return followAfter(holds)
	}

	if !e.renew(ctx, self, keeps) {
		return quickInterval
	}

	// A leaving member waits for this second write before it lets go.
	if !seen.Placed && !e.renew(ctx, self, true) {
		return quickInterval
	}

	if keeps && !e.config.API.Ready(ctx) {
		e.term.unready++

		return quickInterval
	}

	e.term.unready = 0

	return e.holdAfter(self)
}

// doubts reports whether a failed check has yet to be borne out.
func (e *Elector) doubts() bool { return e.term.unready > 0 && e.term.unready < unreadyLimit }

// renew writes this host's name into the lease, and gives the address the lifetime that this earns.
func (e *Elector) renew(ctx context.Context, self candidate, placed bool) bool {
	began := e.config.Now()

	lease, err := e.config.API.WriteLease(ctx, Lease{
		Version: e.term.seen.Version, Holder: self.identity, Offered: self.leaving, Placed: placed,
	})
	if err != nil {
		// The first text stays, so that the report does too.
		if e.term.refused++; e.term.refused == refusedLimit {
			e.term.failure = "the Lease of the virtual IP cannot be written: " + err.Error()
		}

		return false
	}

	e.term.refused = 0
	e.term.seen.note(lease, e.config.Now())

	if err := e.place(self, began); errors.Is(err, errTooLate) {
		return false
	} else if err != nil {
		e.term.failure, e.term.restUntil = err.Error(), e.config.Now().Add(LeaseDuration)
		e.giveUp(ctx, self)

		return false
	}

	e.term.renewedAt = began

	if !placed {
		e.term.takenAt = e.config.Now()
		e.config.Print(fmt.Sprintf("holding the virtual IP %s", self.address))
	}

	e.announce(self)

	return true
}

func (e *Elector) place(self candidate, began time.Time) error {
	e.placing.Lock()
	defer e.placing.Unlock()

	claim := e.config.Journal.Read().Claim
	lifetime := (addressLifetime - e.config.Now().Sub(began)).Truncate(time.Second)

	if claim == nil || claim.ID != self.claimID || claim.Ending() || lifetime <= 0 {
		return errTooLate
	}

	return e.config.Network.Hold(self.address, lifetime)
}

func (e *Elector) announce(self candidate) {
	now := e.config.Now()
	if now.Sub(e.term.takenAt) > announceBurst && now.Sub(e.term.announcedAt) < announceInterval {
		return
	}

	e.term.announcedAt, e.term.failure = now, ""

	if err := e.config.Network.Announce(self.address); err != nil {
		e.term.failure = err.Error()
	}
}

func (e *Elector) holdAfter(self candidate) time.Duration {
	now := e.config.Now()
	if self.leaving || now.Sub(e.term.takenAt) < announceBurst {
		return quickInterval
	}

	return max(renewInterval-now.Sub(e.term.renewedAt), time.Millisecond)
}

// giveUp frees the lease. The address stays until a successor shows, or it runs out.
func (e *Elector) giveUp(ctx context.Context, self candidate) {
	if e.term.seen.Holder != self.identity {
		return
	}

	if lease, err := e.config.API.WriteLease(ctx, Lease{Version: e.term.seen.Version}); err == nil {
		e.term.seen.note(lease, e.config.Now())
	}
}

func (e *Elector) drop(self candidate) {
	_ = e.config.Network.Drop(self.address) // The next step tries again, and the address runs out anyway.
}
