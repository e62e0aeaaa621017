package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// segment is a bridge, and the card with which a host is on it.
type segment struct {
	bridge, card, port string
	subnet             netip.Prefix
}

var (
	first  = segment{bridge: "lab0", card: "eth0", port: "veth", subnet: Subnet}
	second = segment{bridge: "lab1", card: "eth1", port: "veth1-", subnet: SecondSubnet}
)

// Cards says how a host is plugged in.
type Cards struct {
	// Address is that of the first card.
	Address netip.Addr
	Second  bool
}

func (c Cards) segments() []segment {
	if c.Second {
		return []segment{first, second}
	}

	return []segment{first}
}

// addressOf returns the address here of whoever has another on the first segment.
func (s segment) addressOf(other netip.Addr) netip.Addr {
	octets := s.subnet.Addr().As4()
	octets[3] = other.As4()[3]

	return netip.AddrFrom4(octets)
}

func (s segment) portOf(address netip.Addr) string { return fmt.Sprint(s.port, address.As4()[3]) }

// CreateBridges sets up the lab's own namespace, which the caller must be in.
func CreateBridges() error {
	for _, each := range []segment{first, second} {
		attributes := netlink.NewLinkAttrs()
		attributes.Name = each.bridge
		attributes.HardwareAddr = hardwareAddress(each.addressOf(Gateway))

		if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attributes}); err != nil {
			return fmt.Errorf("creating a bridge: %w", err)
		}

		if err := raise(each.bridge, each.addressOf(Gateway)); err != nil {
			return err
		}
	}

	// There is nowhere else to forward to. But a router says so, where a mere host would let the sender time out.
	return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644)
}

// AddBalancerAddresses gives the bridge the addresses of AWS's load balancers too.
func AddBalancerAddresses() error {
	bridge, err := netlink.LinkByName(first.bridge)
	if err != nil {
		return fmt.Errorf("finding the bridge: %w", err)
	}

	for _, address := range BalancerAddresses() {
		if err := netlink.AddrReplace(bridge, inSubnet(address)); err != nil {
			return fmt.Errorf("giving the bridge the address %s: %w", address, err)
		}
	}

	return nil
}

// Plug connects the network namespace of a process to the bridges.
func (c Cards) Plug(pid int) error {
	for _, each := range c.segments() {
		bridge, err := netlink.LinkByName(each.bridge)
		if err != nil {
			return fmt.Errorf("finding the bridge: %w", err)
		}

		attributes := netlink.NewLinkAttrs()
		attributes.Name = each.portOf(c.Address)
		attributes.MasterIndex = bridge.Attrs().Index
		attributes.Flags = net.FlagUp

		cable := netlink.NewVeth(attributes)
		cable.PeerName = each.card
		cable.PeerHardwareAddr = hardwareAddress(each.addressOf(c.Address))
		cable.PeerNamespace = netlink.NsPid(pid)

		if err := netlink.LinkAdd(cable); err != nil {
			return fmt.Errorf("creating a veth pair: %w", err)
		}
	}

	return nil
}

// Unplug disconnects a host. Left to the kernel, a dead host would go on answering for a while.
func (c Cards) Unplug() error {
	for _, each := range c.segments() {
		port, err := netlink.LinkByName(each.portOf(c.Address))
		if err == nil {
			err = netlink.LinkDel(port)
		}

		if err != nil && !errors.As(err, &netlink.LinkNotFoundError{}) && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("removing %s: %w", each.portOf(c.Address), err)
		}
	}

	return nil
}

// Configure sets up the namespace of a host that has been plugged in, from inside.
func (c Cards) Configure() error {
	for _, each := range c.segments() {
		if err := raise(each.card, each.addressOf(c.Address)); err != nil {
			return err
		}
	}

	if err := netlink.RouteAdd(&netlink.Route{Gw: Gateway.AsSlice()}); err != nil {
		return fmt.Errorf("adding the default route: %w", err)
	}

	return nil
}

// raise brings up the loopback, and the named link with its address.
func raise(name string, address netip.Addr) error {
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		return fmt.Errorf("bringing up the loopback: %w", err)
	}

	link, err := netlink.LinkByName(name)
	if err != nil {
		return fmt.Errorf("finding %s: %w", name, err)
	}

	if err := netlink.AddrAdd(link, inSubnet(address)); err != nil {
		return fmt.Errorf("giving %s its address: %w", name, err)
	}

	if err := netlink.LinkSetUp(link); err != nil {
		return fmt.Errorf("bringing up %s: %w", name, err)
	}

	return nil
}

func inSubnet(address netip.Addr) *netlink.Addr {
	return &netlink.Addr{IPNet: &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(Subnet.Bits(), address.BitLen())}}
}

// hardwareAddress is the same at every boot, so that neighbours' ARP entries stay true.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x00}, address.AsSlice()...)
}
