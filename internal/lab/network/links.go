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

const (
	bridgeName    = "lab0"
	hostInterface = "eth0"
)

// CreateBridge sets up the lab's own namespace, which the caller must be in.
func CreateBridge() error {
	attributes := netlink.NewLinkAttrs()
	attributes.Name = bridgeName
	attributes.HardwareAddr = hardwareAddress(Gateway)

	if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attributes}); err != nil {
		return fmt.Errorf("creating a bridge: %w", err)
	}

	if err := raise(bridgeName, Gateway); err != nil {
		return err
	}

	// There is nowhere to forward to. But a router says so, where a mere host would let the sender time out.
	return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644)
}

// AddBalancerAddresses gives the bridge the addresses of AWS's load balancers too.
func AddBalancerAddresses() error {
	bridge, err := netlink.LinkByName(bridgeName)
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

// Plug connects the network namespace of a process to the bridge.
func Plug(address netip.Addr, pid int) error {
	bridge, err := netlink.LinkByName(bridgeName)
	if err != nil {
		return fmt.Errorf("finding the bridge: %w", err)
	}

	attributes := netlink.NewLinkAttrs()
	attributes.Name = portName(address)
	attributes.MasterIndex = bridge.Attrs().Index
	attributes.Flags = net.FlagUp

	cable := netlink.NewVeth(attributes)
	cable.PeerName = hostInterface
	cable.PeerHardwareAddr = hardwareAddress(address)
	cable.PeerNamespace = netlink.NsPid(pid)

	if err := netlink.LinkAdd(cable); err != nil {
		return fmt.Errorf("creating a veth pair: %w", err)
	}

	return nil
}

// Unplug disconnects a host. Left to the kernel, a dead host would go on answering for a while.
func Unplug(address netip.Addr) error {
	port, err := netlink.LinkByName(portName(address))
	if err == nil {
		err = netlink.LinkDel(port)
	}

	if err == nil || errors.As(err, &netlink.LinkNotFoundError{}) || errors.Is(err, unix.ENODEV) {
		return nil
	}

	return fmt.Errorf("removing %s: %w", portName(address), err)
}

// ConfigureHost sets up the namespace of a host that has been plugged in, from inside.
func ConfigureHost(address netip.Addr) error {
	if err := raise(hostInterface, address); err != nil {
		return err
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

func portName(address netip.Addr) string { return fmt.Sprintf("veth%d", address.As4()[3]) }

// hardwareAddress is the same at every boot, so that neighbours' ARP entries stay true.
func hardwareAddress(address netip.Addr) net.HardwareAddr {
	return append(net.HardwareAddr{0x02, 0x00}, address.AsSlice()...)
}
