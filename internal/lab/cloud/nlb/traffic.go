package nlb

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"

	"hostler.dev/hostler/internal/lab/cloud"
	"hostler.dev/hostler/internal/lab/network"
)

// route is where one connection goes.
type route struct {
	to          netip.AddrPort
	connections context.Context
	// preserveClientIP says that the target would see the client's own address as the source.
	preserveClientIP bool
}

func (f *Fleet) accept(ctx context.Context, listener *net.TCPListener, b *balancer, port uint16) {
	for {
		client, err := listener.AcceptTCP()
		if err != nil {
			return
		}

		if route, found := f.choose(b, port); found {
			go carry(ctx, client, b.address, route)
		} else {
			reset(client)
		}
	}
}

// choose takes the healthy targets in turn. If there are none it fails open, to all that are not draining.
func (f *Fleet) choose(b *balancer, port uint16) (route, bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	group := b.Listeners[port]

	candidates := slices.DeleteFunc(slices.Clone(group.Targets), func(address netip.AddrPort) bool {
		return f.targets[targetKey{group.ARN, address}].health != cloud.Healthy
	})
	if len(candidates) == 0 {
		candidates = group.Targets
	}

	if len(candidates) == 0 {
		return route{}, false
	}

	b.turn++
	chosen := candidates[b.turn%len(candidates)]

	return route{to: chosen, connections: f.targets[targetKey{group.ARN, chosen}].connections, preserveClientIP: group.PreserveClientIP}, true
}

// carry tries no second target if the first refuses. Neither does AWS.
func carry(ctx context.Context, client *net.TCPConn, from netip.Addr, route route) {
	defer func() { _ = client.Close() }()
	defer context.AfterFunc(ctx, func() { reset(client) })()
	defer context.AfterFunc(route.connections, func() { reset(client) })()

	// On AWS the target gets a packet from its own address, drops it, and waits in vain.
	if source, _ := netip.ParseAddrPort(client.RemoteAddr().String()); route.preserveClientIP && source.Addr() == route.to.Addr() {
		_, _ = io.Copy(io.Discard, client)

		return
	}

	dialer := net.Dialer{Timeout: answerTimeout}

	server, err := dialer.DialTCP(ctx, "tcp4", netip.AddrPortFrom(from, 0), route.to)
	if err != nil {
		reset(client)

		return
	}
	defer func() { _ = server.Close() }()

	network.Splice(client, server)
}

func reset(connection *net.TCPConn) {
	_ = connection.SetLinger(0)
	_ = connection.Close()
}
