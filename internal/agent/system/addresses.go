package system

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Address is a unicast address on an interface.
type Address struct {
	// Prefix is the address, with the length of its network.
	Prefix    netip.Prefix
	LinkIndex int
	// Floating marks a virtual IP: a /32 that has a lifetime and was never preferred. No lease from DHCP looks like that.
	Floating bool
	// Lasting says that a node can be known by it.
	Lasting bool
}

// Addresses lists the unicast addresses of all interfaces, in the kernel's order.
func Addresses() ([]Address, error) {
	const passing = unix.IFA_F_TEMPORARY | unix.IFA_F_TENTATIVE | unix.IFA_F_DADFAILED

	entries, err := dump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, fmt.Errorf("list addresses: %w", err)
	}

	var addresses []Address

	for _, entry := range entries {
		address, _ := netip.AddrFromSlice(entry.IP)
		if address = address.Unmap(); !address.IsGlobalUnicast() {
			continue
		}

		length, _ := entry.Mask.Size()
		floating := address.Is4() && length == 32 && entry.Flags&(unix.IFA_F_DEPRECATED|unix.IFA_F_PERMANENT) == unix.IFA_F_DEPRECATED

		addresses = append(addresses, Address{
			Prefix: netip.PrefixFrom(address, length), LinkIndex: entry.LinkIndex,
			Floating: floating, Lasting: !floating && (address.Is4() || entry.Flags&passing == 0),
		})
	}

	return addresses, nil
}

func lastingAddresses(all []Address, linkIndex int) []netip.Prefix {
	var prefixes []netip.Prefix

	for _, address := range all {
		if address.LinkIndex == linkIndex && address.Lasting {
			prefixes = append(prefixes, address.Prefix)
		}
	}

	return prefixes
}
