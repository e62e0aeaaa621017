package supervisor

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"hostler.dev/hostler/internal/lab/confine"
	"hostler.dev/hostler/internal/lab/network"
)

const dialTimeout = 10 * time.Second

// forwarder relays connections from the machine's loopback into the lab.
type forwarder struct {
	machineNetwork *os.File
	lookup         network.Lookup

	mutex  sync.Mutex
	locals map[netip.AddrPort]string
}

func newForwarder(machineNetwork *os.File, lookup network.Lookup) *forwarder {
	return &forwarder{machineNetwork: machineNetwork, lookup: lookup, locals: map[netip.AddrPort]string{}}
}

func (f *forwarder) forward(_ context.Context, requested string) (string, error) {
	target, err := network.ParseTarget(requested, f.lookup)
	if err != nil {
		return "", err
	}

	f.mutex.Lock()
	defer f.mutex.Unlock()

	if local, known := f.locals[target]; known {
		return local, nil
	}

	var listener *net.TCPListener

	err = confine.InNetwork(f.machineNetwork, func() (err error) {
		listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})

		return err
	})
	if err != nil {
		return "", err
	}

	go accept(listener, target)

	f.locals[target] = listener.Addr().String()

	return f.locals[target], nil
}

func accept(listener *net.TCPListener, target netip.AddrPort) {
	defer func() { _ = listener.Close() }()

	for {
		outside, err := listener.AcceptTCP()
		if err != nil {
			slog.Error("Cannot forward any longer", "target", target, "error", err)

			return
		}

		go relay(outside, target)
	}
}

func relay(outside *net.TCPConn, target netip.AddrPort) {
	defer func() { _ = outside.Close() }()

	dialer := net.Dialer{Timeout: dialTimeout}

	inside, err := dialer.DialTCP(context.Background(), "tcp4", netip.AddrPort{}, target)
	if err != nil {
		slog.Info("Cannot reach a forwarded address", "target", target, "error", err)

		return
	}
	defer func() { _ = inside.Close() }()

	network.Splice(inside, outside)
}
