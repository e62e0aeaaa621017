package agent_test

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/lan"
	"hostler.dev/hostler/internal/agent/system"
)

// addBridge makes a real bridge with an address and one veth pair.
func addBridge(t *testing.T, name, prefix string) netlink.Link {
	t.Helper()

	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: name}}
	require.NoError(t, netlink.LinkAdd(bridge))
	t.Cleanup(func() { assert.NoError(t, system.Linux{}.RemoveLinks(name)) })

	address, err := netlink.ParseAddr(prefix)
	require.NoError(t, err)
	require.NoError(t, netlink.AddrAdd(bridge, address))
	require.NoError(t, netlink.LinkSetUp(bridge))
	require.NoError(t, netlink.LinkAdd(&netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: "veth-" + name, MasterIndex: bridge.Index}, PeerName: "peer-" + name,
	}))

	return bridge
}

func TestPodInterfacesGoWithTheirPortsAndTheOwnersStay(t *testing.T) {
	addBridge(t, "br0", "192.0.2.1/24")

	before, err := system.Linux{}.Links()
	require.NoError(t, err)

	addBridge(t, "cni0", "10.244.0.1/24")
	require.NoError(t, system.Linux{}.RemoveLinks(inspect.PodLinks()...))

	after, err := system.Linux{}.Links()
	require.NoError(t, err)
	require.Equal(t, before, after)
}

func TestNodeAddressIsOnTheDefaultRouteAndPodAddressesAreLeftOut(t *testing.T) {
	addBridge(t, "br0", "192.0.2.1/24")
	addBridge(t, "cni0", "10.244.0.1/24")
	uplink := addBridge(t, "br1", "198.51.100.2/24")

	router := net.IP(netip.MustParseAddr("198.51.100.1").AsSlice())
	require.NoError(t, netlink.RouteAdd(&netlink.Route{LinkIndex: uplink.Attrs().Index, Gw: router}))

	inspector := inspect.Inspector{Disk: disk.Disk{Root: t.TempDir()}, Network: system.Linux{}}
	require.Equal(t, []string{"198.51.100.2", "192.0.2.1"}, inspector.Facts().GetAddresses())
	require.Equal(t, []string{"198.51.100.0/24", "192.0.2.0/24"}, inspector.Facts().GetNetworks())
}

func TestVirtualIPChangesNeitherTheFactsNorTheNodesLink(t *testing.T) {
	addBridge(t, "br0", "192.0.2.1/24")

	inspector := inspect.Inspector{Disk: disk.Disk{Root: t.TempDir()}, Network: system.Linux{}}
	facts := inspector.Facts().String()
	link, _ := inspector.NodeLink("")

	require.NoError(t, lan.Linux{}.Hold(netip.MustParseAddr("192.0.2.200"), time.Minute))

	after, _ := inspector.NodeLink("")
	require.Equal(t, link, after)
	require.Equal(t, facts, inspector.Facts().String())
}
