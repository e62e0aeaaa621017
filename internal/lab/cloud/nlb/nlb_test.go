package nlb

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/lab/cloud"
)

var loopback = netip.MustParseAddr("127.0.0.1")

type backend struct {
	address netip.AddrPort
	sick    atomic.Bool
}

func newBackend(t *testing.T, name string) *backend {
	made := &backend{}
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/readyz" && made.sick.Load() {
			writer.WriteHeader(http.StatusInternalServerError)
		}

		_, _ = io.WriteString(writer, name)
	}))
	t.Cleanup(server.Close)

	made.address = netip.MustParseAddrPort(server.Listener.Addr().String())

	return made
}

type rig struct {
	*Fleet

	t     *testing.T
	front netip.AddrPort
}

func newRig(t *testing.T) rig {
	free, err := net.Listen("tcp4", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())

	fleet := NewFleet([]netip.Addr{loopback}, 5*time.Millisecond)
	t.Cleanup(func() { fleet.Balance(nil) })

	return rig{Fleet: fleet, t: t, front: netip.MustParseAddrPort(free.Addr().String())}
}

func (r rig) lead(group cloud.TargetGroup) {
	group.ARN, group.Check = "group", cloud.HealthCheck{Protocol: "HTTP", Path: "/readyz", Codes: "200-399"}
	r.Balance([]cloud.Balancer{{DNSName: "api", Listeners: map[uint16]cloud.TargetGroup{r.front.Port(): group}}})
}

func (r rig) await(target *backend, health cloud.Health) {
	require.Eventually(r.t, func() bool { return r.Health("group", target.address) == health }, time.Minute, time.Millisecond)
}

func (r rig) dial() net.Conn {
	connection, err := net.Dial("tcp4", r.front.String())
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = connection.Close() })

	return connection
}

// answers returns who answers on four new connections.
func (r rig) answers() (names string) {
	for range 4 {
		name, err := ask(r.dial())
		require.NoError(r.t, err)

		names += name
	}

	return names
}

func ask(connection net.Conn) (string, error) {
	if _, err := io.WriteString(connection, "GET / HTTP/1.1\r\nHost: api\r\n\r\n"); err != nil {
		return "", err
	}

	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()

	name, err := io.ReadAll(response.Body)

	return string(name), err
}

func TestOnlyHealthyTargetsGetConnectionsUnlessThereAreNone(t *testing.T) {
	r, a, b := newRig(t), newBackend(t, "a"), newBackend(t, "b")
	b.sick.Store(true)

	r.lead(cloud.TargetGroup{Targets: []netip.AddrPort{a.address, b.address}})
	r.await(a, cloud.Healthy)
	assert.Equal(t, "aaaa", r.answers())

	a.sick.Store(true)
	r.await(a, cloud.Unhealthy)
	assert.Equal(t, "baba", r.answers())
}

func TestADrainingTargetKeepsItsConnectionsUntilItLeaves(t *testing.T) {
	r, a, b := newRig(t), newBackend(t, "a"), newBackend(t, "b")
	r.lead(cloud.TargetGroup{Targets: []netip.AddrPort{a.address}})

	held := r.dial()
	_, err := ask(held)
	require.NoError(t, err)

	r.lead(cloud.TargetGroup{Targets: []netip.AddrPort{b.address}, Draining: []netip.AddrPort{a.address}, TerminateConnections: true})
	assert.Equal(t, "bbbb", r.answers())

	name, err := ask(held)
	require.NoError(t, err)
	assert.Equal(t, "a", name)

	r.lead(cloud.TargetGroup{Targets: []netip.AddrPort{b.address}, TerminateConnections: true})

	_, err = held.Read(make([]byte, 1))
	assert.ErrorContains(t, err, "reset")
}

func TestATargetCannotReachItselfWhileClientAddressesArePreserved(t *testing.T) {
	r, a := newRig(t), newBackend(t, "a")
	r.lead(cloud.TargetGroup{Targets: []netip.AddrPort{a.address}, PreserveClientIP: true})

	connection := r.dial()
	require.NoError(t, connection.SetDeadline(time.Now().Add(200*time.Millisecond)))

	_, err := ask(connection)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestABalancerFreesItsAddress(t *testing.T) {
	r := newRig(t)
	r.lead(cloud.TargetGroup{})
	assert.False(t, r.HasRoomForBalancer())

	r.Balance(nil)
	assert.True(t, r.HasRoomForBalancer())

	_, known := r.Lookup("api")
	assert.False(t, known)
}
