// Package lan puts a virtual IP on the host's local network, through netlink and ARP.
package lan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/agent/system"
)

// Linux is the network namespace that the caller runs in.
type Linux struct{}

// Holds reports whether the address floats on this host, and in doubt that it does. The error says why it could not be put there.
func (Linux) Holds(address netip.Addr) (bool, error) {
	all, err := system.Addresses()
	if err != nil {
		return true, err
	}

	_, err = linkFor(address, all)

	return slices.ContainsFunc(all, func(entry system.Address) bool { return floats(entry, address) }), err
}

// Hold adds the address, or gives it a new lifetime.
func (Linux) Hold(address netip.Addr, lifetime time.Duration) error {
	link, err := findLink(address)
	if err != nil {
		return err
	}

	// As a /32 it brings no route, so the kernel picks it as the source for no other host.
	// A preferred lifetime of zero is what tells it from the host's own addresses.
	entry := &netlink.Addr{IPNet: alone(address), LinkIndex: link.Index, ValidLft: int(lifetime / time.Second)}
	if entry.ValidLft <= 0 {
		return fmt.Errorf("refusing to add %s without a lifetime", address)
	}

	if err := netlink.AddrReplace(nil, entry); err != nil {
		return fmt.Errorf("add %s to %s: %w", address, link.Name, err)
	}

	return nil
}

// Drop removes the address wherever it floats. One that the host's owner configured stays.
func (Linux) Drop(address netip.Addr) error {
	all, err := system.Addresses()
	if err != nil {
		return err
	}

	for _, entry := range all {
		if !floats(entry, address) {
			continue
		}

		err := netlink.AddrDel(nil, &netlink.Addr{IPNet: alone(address), LinkIndex: entry.LinkIndex})
		if err != nil && !errors.Is(err, unix.EADDRNOTAVAIL) && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("remove the virtual IP %s: %w", address, err)
		}
	}

	return nil
}

func findLink(address netip.Addr) (*netlink.LinkAttrs, error) {
	all, err := system.Addresses()
	if err != nil {
		return nil, err
	}

	return linkFor(address, all)
}

// linkFor returns the interface that is up on the narrowest network with the address in it.
func linkFor(address netip.Addr, all []system.Address) (*netlink.LinkAttrs, error) {
	if !address.Is4() {
		return nil, fmt.Errorf("%s is not an IPv4 address: choose one that is, or use a load balancer as the endpoint", address)
	}

	networks := slices.DeleteFunc(slices.Clone(all), func(entry system.Address) bool {
		return !entry.Lasting || !entry.Prefix.Contains(address)
	})
	if slices.ContainsFunc(networks, func(entry system.Address) bool { return entry.Prefix.Addr() == address }) {
		return nil, fmt.Errorf("%s is one of this host's own addresses: choose a virtual IP that no machine has", address)
	}

	slices.SortStableFunc(networks, func(a, b system.Address) int { return b.Prefix.Bits() - a.Prefix.Bits() })

	for _, network := range networks {
		if reserved(address, network.Prefix) {
			return nil, fmt.Errorf("%s is the first or last address of %s, which no host can use: choose another virtual IP",
				address, network.Prefix.Masked())
		}

		link, err := netlink.LinkByIndex(network.LinkIndex)
		if err == nil && link.Attrs().Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			return link.Attrs(), nil
		}
	}

	return nil, fmt.Errorf("no interface of this host is up on a network that holds %s: "+
		"choose a virtual IP from the network that the control plane hosts share", address)
}

func reserved(address netip.Addr, network netip.Prefix) bool {
	hostMask := uint32(1)<<(32-network.Bits()) - 1
	host := binary.BigEndian.Uint32(address.AsSlice()) & hostMask

	return network.Bits() < 31 && (host == 0 || host == hostMask)
}

func floats(entry system.Address, address netip.Addr) bool {
	return entry.Floating && entry.Prefix.Addr() == address
}

func alone(address netip.Addr) *net.IPNet {
	return &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(32, 32)}
}
