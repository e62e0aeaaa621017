package virtualip

import (
	"context"
	"net/netip"
	"time"
)

const (
	// LeaseDuration is how long a candidate must see a lease unchanged before it takes over.
	LeaseDuration = 8 * time.Second
	// addressLifetime leaves room for the kernel, which removes an address up to a second late.
	addressLifetime = 6500 * time.Millisecond
	// lastResortDelay is the head start that members who stay have over those who leave.
	lastResortDelay = 2 * time.Second
)

// Lease is the record of the election.
type Lease struct {
	// Version changes with every write. It is empty while there is no record.
	Version string
	// Holder is empty once the lease has been given up.
	Holder string
	// Offered makes the lease free for any member that stays. The holder is leaving, and only bridges the time until then.
	Offered bool
	// Placed says that the holder has the address and has announced it.
	Placed bool
}

// API is the host's own API server.
type API interface {
	// Ready reports whether it passes /readyz.
	Ready(ctx context.Context) bool
	// ReadLease may lag, but never behind what this process has read or written.
	ReadLease(ctx context.Context) (Lease, error)
	// WriteLease stores the lease if the record still has its Version, and returns it with the new one.
	WriteLease(ctx context.Context, lease Lease) (Lease, error)
}

// Network is the host's interfaces. The text of an error stays the same for as long as its cause does.
type Network interface {
	// Holds reports whether the address is on this host, and in doubt that it is. The error says why it could not be put there.
	Holds(address netip.Addr) (bool, error)
	// Hold adds the address or renews it. It goes by itself when the lifetime, which is in whole seconds, is over.
	Hold(address netip.Addr, lifetime time.Duration) error
	// Announce tells the neighbours that the address is here.
	Announce(address netip.Addr) error
	// Drop removes the address if it is there.
	Drop(address netip.Addr) error
}

// sighting is a lease, and since when this process has seen it unchanged.
type sighting struct {
	Lease

	since time.Time
	// existed says that this process has seen a record, even if there is none now.
	existed bool
}

func (s *sighting) note(lease Lease, now time.Time) {
	if s.since.IsZero() || lease.Version != s.Version {
		s.since = now
	}

	s.Lease, s.existed = lease, s.existed || lease.Version != ""
}

// patience is how long the lease must stay unchanged before this member may write its name into it.
func (s *sighting) patience(self candidate, holds bool) time.Duration {
	var patience time.Duration

	switch {
	case s.Holder == self.identity, s.Holder == "" && holds, s.Offered && !self.leaving:
		return 0
	// Whoever held a record that has been deleted may still have the address.
	case s.Holder != "", s.Version == "" && s.existed:
		patience = LeaseDuration
	}

	if self.leaving {
		patience += lastResortDelay
	}

	return patience
}
