package subnets

import (
	"fmt"
	"net/netip"
	"strings"
)

// NodeNetworks are those in which a cluster's nodes have their addresses, the preferred one first.
type NodeNetworks []netip.Prefix

// ParseNodeNetworks reads networks in CIDR notation.
func ParseNodeNetworks(texts []string) (NodeNetworks, error) {
	var networks NodeNetworks

	for _, text := range texts {
		network, err := netip.ParsePrefix(text)

		switch {
		case err != nil:
			return nil, fmt.Errorf("%q is not a network such as 192.0.2.0/24", text)
		case network != network.Masked():
			return nil, fmt.Errorf("%s is an address; its network is %s", text, network.Masked())
		}

		networks = append(networks, network)
	}

	return networks, nil
}

// Pick returns the first address in the first network that has any, or nothing.
func (n NodeNetworks) Pick(addresses []string) string {
	for _, network := range n {
		for _, text := range addresses {
			if address, err := netip.ParseAddr(text); err == nil && network.Contains(address) {
				return text
			}
		}
	}

	return ""
}

// CheckVirtualIP refuses one that would be on another interface than the nodes' own addresses.
func (n NodeNetworks) CheckVirtualIP(address string) error {
	if len(n) == 0 || address == "" || n.Pick([]string{address}) != "" {
		return nil
	}

	return fmt.Errorf("the virtual IP %s is outside %s; choose an unused address in there", address, n)
}

func (n NodeNetworks) String() string {
	texts := make([]string, len(n))
	for i, network := range n {
		texts[i] = network.String()
	}

	return strings.Join(texts, ", ")
}
