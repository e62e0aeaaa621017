package lan_test

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/agent/lan"
)

var (
	virtualIP = netip.MustParseAddr("192.0.2.200")
	linux     lan.Linux
)

// host is a network namespace, and a thread that lives in it.
type host struct {
	t    *testing.T
	name string
	mac  net.HardwareAddr
	jobs chan func()
}

// newNetwork returns hosts from 192.0.2.1 up, on one bridge.
func newNetwork(t *testing.T, count int) []*host {
	t.Helper()

	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "lan"}}
	require.NoError(t, netlink.LinkAdd(bridge))
	t.Cleanup(func() { assert.NoError(t, netlink.LinkDel(bridge)) })
	require.NoError(t, netlink.LinkSetUp(bridge))

	var hosts []*host

	for number := 1; number <= count; number++ {
		h := &host{t: t, name: fmt.Sprint("host-", number), mac: net.HardwareAddr{2, 0, 0, 0, 0, byte(number)}, jobs: make(chan func())}
		port := &netlink.Veth{
			LinkAttrs: netlink.LinkAttrs{Name: h.name, MasterIndex: bridge.Index, Flags: net.FlagUp},
			PeerName:  "eth0", PeerHardwareAddr: h.mac, PeerNamespace: netlink.NsPid(h.boot()),
		}
		require.NoError(t, netlink.LinkAdd(port))
		t.Cleanup(func() { assert.NoError(t, netlink.LinkDel(port)) })

		h.addAddress(fmt.Sprintf("192.0.2.%d/24", number))
		require.NoError(t, h.do(func() error { return netlink.LinkSetUp(card()) }))

		hosts = append(hosts, h)
	}

	for _, h := range hosts {
		require.Eventually(t, func() bool {
			port, err := netlink.LinkByName(h.name)

			return err == nil && port.Attrs().OperState == netlink.OperUp
		}, 10*time.Second, time.Millisecond)
	}

	return hosts
}

func card() netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "eth0"}}
}

// boot returns the ID of the host's thread, which is never unlocked and so ends with its goroutine.
func (h *host) boot() (thread int) {
	go func() {
		runtime.LockOSThread()

		for job := range h.jobs {
			job()
		}
	}()

	h.t.Cleanup(func() { close(h.jobs) })

	require.NoError(h.t, h.do(func() error {
		thread = unix.Gettid()

		return unix.Unshare(unix.CLONE_NEWNET)
	}))

	return thread
}

func (h *host) do(job func() error) error {
	done := make(chan error)
	h.jobs <- func() { done <- job() }

	return <-done
}

func (h *host) addAddress(prefix string) {
	address, err := netlink.ParseAddr(prefix)
	require.NoError(h.t, err)
	require.NoError(h.t, h.do(func() error { return netlink.AddrAdd(card(), address) }))
}

func (h *host) hold(lifetime time.Duration) {
	require.NoError(h.t, h.do(func() error { return linux.Hold(virtualIP, lifetime) }))
}

func (h *host) holds() (held bool) {
	assert.NoError(h.t, h.do(func() (err error) {
		held, err = linux.Holds(virtualIP)

		return err
	}))

	return held
}

// serve answers each connection with the host's name, and the address that it came from.
func (h *host) serve() {
	var listener net.Listener

	require.NoError(h.t, h.do(func() (err error) {
		listener, err = net.Listen("tcp4", ":6443")

		return err
	}))
	h.t.Cleanup(func() { assert.NoError(h.t, listener.Close()) })

	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}

			source, _, _ := net.SplitHostPort(connection.RemoteAddr().String())
			_, _ = fmt.Fprintf(connection, "%s to %s", h.name, source)
			_ = connection.Close()
		}
	}()
}

func (h *host) call(address string) string {
	var connection net.Conn

	require.NoError(h.t, h.do(func() (err error) {
		connection, err = net.DialTimeout("tcp4", address+":6443", 10*time.Second)

		return err
	}))

	answer, err := io.ReadAll(connection)
	require.NoError(h.t, err)
	require.NoError(h.t, connection.Close())

	return string(answer)
}

// believes returns the MAC address that the host's cache has for the virtual IP.
func (h *host) believes() (mac string) {
	assert.NoError(h.t, h.do(func() error {
		neighbours, err := netlink.NeighList(0, netlink.FAMILY_V4)
		for _, neighbour := range neighbours {
			if neighbour.IP.Equal(virtualIP.AsSlice()) {
				mac = neighbour.HardwareAddr.String()
			}
		}

		return err
	}))

	return mac
}
