package lan_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
)

func TestAnnouncementMovesTheNeighboursToTheNewHolderWhileTheOldOneStillHasTheAddress(t *testing.T) {
	hosts := newNetwork(t, 3)
	old, successor, client := hosts[0], hosts[1], hosts[2]

	old.serve()
	successor.serve()
	old.hold(time.Minute)
	require.Equal(t, "host-1 to 192.0.2.3", client.call(virtualIP.String()))

	successor.hold(time.Minute)
	require.NoError(t, successor.do(func() error { return linux.Announce(virtualIP) }))
	require.Eventually(t, func() bool { return client.believes() == successor.mac.String() }, 10*time.Second, time.Millisecond)
	require.Equal(t, "host-2 to 192.0.2.3", client.call(virtualIP.String()))

	for range 2 {
		require.NoError(t, old.do(func() error { return linux.Drop(virtualIP) }))
		require.False(t, old.holds())
	}

	require.Equal(t, "host-2 to 192.0.2.1", old.call(virtualIP.String()))
}

func TestAddressGoesByItselfWhenItsLatestLifetimeIsOver(t *testing.T) {
	h := newNetwork(t, 1)[0]

	h.hold(time.Hour)
	h.hold(time.Second)
	require.True(t, h.holds())
	require.Eventually(t, func() bool { return !h.holds() }, 10*time.Second, 10*time.Millisecond)
	require.ErrorContains(t, h.do(func() error { return linux.Hold(virtualIP, time.Millisecond) }), "without a lifetime")
}

func TestHolderStillCallsOutFromItsOwnAddress(t *testing.T) {
	hosts := newNetwork(t, 2)
	holder, router := hosts[0], hosts[1]

	router.addAddress("198.51.100.1/32")
	router.serve()
	holder.hold(time.Minute)
	require.NoError(t, holder.do(func() error {
		return netlink.RouteAdd(&netlink.Route{Gw: netip.MustParseAddr("192.0.2.2").AsSlice()})
	}))

	require.Equal(t, "host-2 to 192.0.2.1", holder.call("192.0.2.2"))
	require.Equal(t, "host-2 to 192.0.2.1", holder.call("198.51.100.1"))
}

func TestProbeNamesTheMachineThatHasTheAddress(t *testing.T) {
	hosts := newNetwork(t, 2)
	check := func() error { return linux.CheckVacant(t.Context(), virtualIP) }

	require.NoError(t, hosts[0].do(check))

	hosts[1].addAddress("192.0.2.200/24")
	require.ErrorContains(t, hosts[0].do(check), "192.0.2.200 is in use by the machine with the MAC address 02:00:00:00:00:02")
}

func TestAddressThatCannotFloatHereIsRefusedWithTheCause(t *testing.T) {
	h := newNetwork(t, 1)[0]

	for text, cause := range map[string]string{
		"198.51.100.7": "no interface of this host", "192.0.2.1": "this host's own addresses",
		"192.0.2.255": "first or last address", "2001:db8::1": "not an IPv4 address",
	} {
		address := netip.MustParseAddr(text)

		require.ErrorContains(t, h.do(func() error { return linux.CheckVacant(t.Context(), address) }), cause)
		require.ErrorContains(t, h.do(func() error { return linux.Hold(address, time.Minute) }), cause)
	}
}

func TestOwnersAddressIsNeverDropped(t *testing.T) {
	hosts := newNetwork(t, 2)

	hosts[0].addAddress("192.0.2.200/32")
	hosts[0].serve()
	require.NoError(t, hosts[0].do(func() error { return linux.Drop(virtualIP) }))
	require.Equal(t, "host-1 to 192.0.2.2", hosts[1].call(virtualIP.String()))
}
