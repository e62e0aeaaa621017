package system

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Link is a network interface other than loopback.
type Link struct {
	Name string
	// Kind is "device" for a network card, else the driver: "veth", "bridge" and so on.
	Kind string
	// MAC is the permanent address if there is one, else the present one.
	MAC string
	MTU int
	// Addresses lists the lasting unicast addresses of a link that is up.
	Addresses []netip.Addr
	// Networks lists the networks of those addresses.
	Networks []netip.Prefix
	// Default says that the preferred default route leaves by this link.
	Default bool
}

// Links lists the host's interfaces.
func (Linux) Links() ([]Link, error) {
	all, err := dump(netlink.LinkList)
	if err != nil {
		return nil, fmt.Errorf("list interfaces: %w", err)
	}

	addresses, err := Addresses()
	if err != nil {
		return nil, err
	}

	preferred, err := defaultLink()
	if err != nil {
		return nil, fmt.Errorf("list routes: %w", err)
	}

	var links []Link

	for _, found := range all {
		attributes := found.Attrs()
		if attributes.Flags&net.FlagLoopback != 0 {
			continue
		}

		link := Link{
			Name: attributes.Name, Kind: found.Type(), MAC: attributes.HardwareAddr.String(),
			MTU: attributes.MTU, Default: attributes.Index == preferred,
		}

		if len(attributes.PermHWAddr) > 0 {
			link.MAC = attributes.PermHWAddr.String()
		}

		if attributes.Flags&net.FlagUp != 0 {
			for _, prefix := range lastingAddresses(addresses, attributes.Index) {
				link.Addresses, link.Networks = append(link.Addresses, prefix.Addr()), append(link.Networks, prefix.Masked())
			}
		}

		links = append(links, link)
	}

	return links, nil
}

// RemoveLinks deletes the named interfaces and the veths attached to them. Their routes go with them.
func (Linux) RemoveLinks(names ...string) error {
	all, err := dump(netlink.LinkList)
	if err != nil {
		return fmt.Errorf("list interfaces: %w", err)
	}

	named := slices.DeleteFunc(slices.Clone(all), func(link netlink.Link) bool {
		return !slices.Contains(names, link.Attrs().Name)
	})
	ports := slices.DeleteFunc(all, func(link netlink.Link) bool {
		return link.Type() != "veth" || !slices.ContainsFunc(named, func(bridge netlink.Link) bool {
			return bridge.Attrs().Index == link.Attrs().MasterIndex
		})
	})

	// Ports go first: once the bridge is gone, a repeat could not tell whose they were.
	for _, link := range slices.Concat(ports, named) {
		if err := netlink.LinkDel(link); err != nil && !errors.Is(err, unix.ENODEV) {
			return fmt.Errorf("remove the interface %s: %w", link.Attrs().Name, err)
		}
	}

	return nil
}

// defaultLink returns the index of the link with the best default route, IPv4 before IPv6, or 0.
func defaultLink() (int, error) {
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		routes, err := dump(func() ([]netlink.Route, error) {
			return netlink.RouteListFiltered(family, &netlink.Route{}, netlink.RT_FILTER_DST)
		})
		if err != nil {
			return 0, err
		}

		routes = slices.DeleteFunc(routes, func(route netlink.Route) bool { return route.Type != unix.RTN_UNICAST })
		if len(routes) == 0 {
			continue
		}

		best := slices.MinFunc(routes, func(a, b netlink.Route) int { return a.Priority - b.Priority })
		if len(best.MultiPath) > 0 {
			return best.MultiPath[0].LinkIndex, nil
		}

		return best.LinkIndex, nil
	}

	return 0, nil
}

// dump repeats a listing that the kernel cut short because pods came or went meanwhile.
func dump[Entry any](list func() ([]Entry, error)) ([]Entry, error) {
	for attempt := 1; ; attempt++ {
		entries, err := list()
		if !errors.Is(err, netlink.ErrDumpInterrupted) || attempt == 10 {
			return entries, err
		}
	}
}
