package fleet

import (
	"context"
	"errors"
	"net/netip"
	"strconv"
	"time"

	"hostler.dev/hostler/internal/agent/virtualip"
)

const (
	// steadyAfter is how long nothing must happen before an election whose holder renews can only repeat itself.
	steadyAfter = 2500 * time.Millisecond
	// deadAfter is the same for one in which nobody can write. By then every patience has run out.
	deadAfter = 3 * virtualip.LeaseDuration
)

// address is the virtual IP on one host.
type address struct {
	text                         string
	lifetime, until, announcedAt time.Duration
	// yielded says that the host's last write offered the lease or gave it up.
	yielded bool
}

// lease is the record of the election.
type lease struct {
	virtualip.Lease

	writes    int
	writer    *Host
	writtenAt time.Duration
	// resting says that the holder's renewals, which would be most of a run's steps, are taken as done.
	resting bool
}

func (l *lease) store(value virtualip.Lease, writer *Host) {
	l.writes++
	l.Lease, l.writer, l.writtenAt = value, writer, writer.fleet.loop.Elapsed()
	l.Version = strconv.Itoa(l.writes)
}

// catchUp ends a rest with the renewal that would have been the last.
func (c *Cluster) catchUp() {
	if lease := &c.lease; lease.resting {
		lease.resting = false
		lease.store(lease.Lease, lease.writer)
		lease.writer.virtualIP.until = lease.writtenAt + lease.writer.virtualIP.lifetime
	}
}

// ElectionRests reports whether the host's elector need not run until OnChange is next called.
func (h *Host) ElectionRests() bool {
	if h.Install == nil {
		return h.QuietFor() > deadAfter
	}

	lease, now := &h.Install.Cluster.lease, h.fleet.loop.Elapsed()
	renewed := lease.Placed && lease.writtenAt > h.Install.Cluster.changedAt+time.Second && lease.writer.virtualIP.until > now+3*time.Second

	// An offered lease rests only once nobody has wanted it for long.
	if quiet := now - h.Install.Cluster.changedAt; renewed && lease.writer == h && (quiet > steadyAfter && !lease.Offered || quiet > deadAfter) {
		lease.resting = true
	}

	return lease.resting || h.QuietFor() > deadAfter && !h.Serves()
}

func (h *Host) holds(text string) bool {
	if h.virtualIP.text != text || text == "" {
		return false
	}

	return h.virtualIP.until > h.fleet.loop.Elapsed() || h.Install != nil && h.Install.Cluster.lease.resting && h.Install.Cluster.lease.writer == h
}

// VirtualIP returns the virtual IP that is on the host, if any, and whether the host has yielded it to a successor.
func (h *Host) VirtualIP() (address string, yielded bool) {
	if !h.holds(h.virtualIP.text) {
		return "", false
	}

	return h.virtualIP.text, h.virtualIP.yielded
}

// API is a host's own API server.
type API struct{ *Host }

// Ready implements virtualip.API.
func (a API) Ready(context.Context) bool { return a.Serves() }

// ReadLease implements virtualip.API.
func (a API) ReadLease(context.Context) (virtualip.Lease, error) {
	if !a.Serves() {
		return virtualip.Lease{}, errRefused
	}

	return a.Install.Cluster.lease.Lease, nil
}

// WriteLease implements virtualip.API.
func (a API) WriteLease(_ context.Context, next virtualip.Lease) (virtualip.Lease, error) {
	a.fleet.lag()

	if !a.Serves() {
		return virtualip.Lease{}, errRefused
	}

	cluster := a.Install.Cluster
	if cluster.lease.Version != next.Version {
		return virtualip.Lease{}, errors.New("the Lease has been modified")
	}

	if next != cluster.lease.Lease {
		defer cluster.touch()
	}

	cluster.lease.resting = false
	cluster.lease.store(next, a.Host)
	a.virtualIP.yielded = next.Offered || next.Holder == ""

	if a.fleet.loop.Chance(a.fleet.Sluggishness) {
		return virtualip.Lease{}, errLostReply
	}

	return cluster.lease.Lease, nil
}

// Interfaces are a host's network interfaces.
type Interfaces struct{ *Host }

// Holds implements virtualip.Network.
func (i Interfaces) Holds(address netip.Addr) (bool, error) {
	return i.virtualIP.text != "" && i.holds(address.String()), nil
}

// Hold implements virtualip.Network.
func (i Interfaces) Hold(address netip.Addr, lifetime time.Duration) error {
	loop, own := i.fleet.loop, &i.virtualIP
	had := i.holds(address.String())

	// The kernel removes an address up to a second late.
	own.text, own.lifetime = address.String(), lifetime+loop.Between(0, time.Second)
	own.until = loop.Elapsed() + own.lifetime

	if i.Install == nil {
		loop.Fail(errors.New(i.Name + " takes the virtual IP, and is no node"))
	} else if act := (Act{Deed: TakesIP, Host: i.Host, Cluster: i.Install.Cluster, Member: i.Install.Member}); had {
		i.fleet.OnAct(act)
	} else {
		i.fleet.perform(act, func() {})
	}

	return nil
}

// Announce implements virtualip.Network.
func (i Interfaces) Announce(netip.Addr) error {
	i.virtualIP.announcedAt = i.fleet.loop.Elapsed()

	return nil
}

// Drop implements virtualip.Network.
func (i Interfaces) Drop(address netip.Addr) error {
	if i.holds(address.String()) {
		i.fleet.loop.Logf(i.Name, "drops the virtual IP")
		i.Touch()
	}

	i.virtualIP.text = ""

	return nil
}
