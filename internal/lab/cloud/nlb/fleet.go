// Package nlb carries the traffic of emulated network load balancers, and checks the health of their targets.
package nlb

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"hostler.dev/hostler/internal/lab/cloud"
)

// Fleet is all the balancers. Each has an address of its own.
type Fleet struct {
	addresses []netip.Addr
	interval  time.Duration

	mutex     sync.Mutex
	balancers map[string]*balancer
	targets   map[targetKey]*target
}

type balancer struct {
	cloud.Balancer

	address netip.Addr
	// ports holds what closes each listener, with its connections.
	ports map[uint16]context.CancelFunc
	turn  int
}

type targetKey struct {
	group   string
	address netip.AddrPort
}

// NewFleet returns a fleet that listens on these local addresses, and checks each target at an interval.
func NewFleet(addresses []netip.Addr, interval time.Duration) *Fleet {
	return &Fleet{addresses: addresses, interval: interval, balancers: map[string]*balancer{}, targets: map[targetKey]*target{}}
}

// HasRoomForBalancer reports whether an address is free.
func (f *Fleet) HasRoomForBalancer() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	return f.freeAddress().IsValid()
}

func (f *Fleet) freeAddress() netip.Addr {
	taken := slices.Collect(maps.Values(f.balancers))

	for _, address := range f.addresses {
		if !slices.ContainsFunc(taken, func(other *balancer) bool { return other.address == address }) {
			return address
		}
	}

	return netip.Addr{}
}

// Lookup returns the address of the balancer with that DNS name.
func (f *Fleet) Lookup(name string) (netip.Addr, bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	if found := f.balancers[name]; found != nil {
		return found.address, true
	}

	return netip.Addr{}, false
}

// Balance makes these the balancers. When it returns, new connections go where they say.
func (f *Fleet) Balance(wanted []cloud.Balancer) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	for name, current := range f.balancers {
		if !slices.ContainsFunc(wanted, func(kept cloud.Balancer) bool { return kept.DNSName == name }) {
			current.Listeners = nil
			f.followListeners(current)
			delete(f.balancers, name)
		}
	}

	for _, settings := range wanted {
		if f.balancers[settings.DNSName] == nil {
			f.balancers[settings.DNSName] = &balancer{address: f.freeAddress(), ports: map[uint16]context.CancelFunc{}}
		}

		current := f.balancers[settings.DNSName]
		current.Balancer = settings
		f.followListeners(current)
	}

	f.followTargets()
}

func (f *Fleet) followListeners(b *balancer) {
	for port, stop := range b.ports {
		if _, wanted := b.Listeners[port]; !wanted {
			stop()
			delete(b.ports, port)
		}
	}

	for port := range b.Listeners {
		if b.ports[port] != nil {
			continue
		}

		listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(b.address, port)))
		if err != nil {
			slog.Error("A balancer cannot listen", "balancer", b.DNSName, "error", err)

			continue
		}

		ctx, cancel := context.WithCancel(context.Background())
		b.ports[port] = func() {
			cancel()

			_ = listener.Close()
		}

		go f.accept(ctx, listener, b, port)
	}
}

func (f *Fleet) followTargets() {
	kept := map[targetKey]bool{}

	for _, b := range f.balancers {
		for _, group := range b.Listeners {
			for _, address := range slices.Concat(group.Targets, group.Draining) {
				key := targetKey{group.ARN, address}
				if f.targets[key] == nil {
					f.targets[key] = f.watch(address, group.Check)
				}

				kept[key], f.targets[key].cutOnLeaving = true, group.TerminateConnections
			}
		}
	}

	for key, leaving := range f.targets {
		if !kept[key] {
			leaving.leave()
			delete(f.targets, key)
		}
	}
}
