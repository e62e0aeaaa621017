// Package network builds the lab's network: a bridge in a namespace with no other way out, and its name server.
package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Domain is the DNS domain of the lab's hosts and of its own image.
const Domain = "lab.test"

// Hosts take the addresses between these last octets. Those below are for balancers, and those above stay free for virtual IPs.
const (
	firstOctet = 11
	lastOctet  = 199
)

// MaxHosts is how many hosts have an address.
const MaxHosts = lastOctet - firstOctet + 1

const numberedPrefix = "host-"

var (
	// Subnet is that of every host's first card, and of its default route.
	Subnet = netip.MustParsePrefix("10.77.0.0/24")
	// SecondSubnet is on a bridge of its own, for hosts with a second card. Each has the same last octet on both.
	SecondSubnet = netip.MustParsePrefix("10.78.0.0/24")
	// Gateway is the bridge's address, at which the server, the name server and the registry listen.
	Gateway = address(1)
	// Registry is where hosts pull images from.
	Registry = netip.AddrPortFrom(Gateway, 5000)
	// Server is where agents reach the server.
	Server = netip.AddrPortFrom(Gateway, 7443)
	// AWS is where the emulated AWS takes calls.
	AWS = netip.AddrPortFrom(Gateway, 4566)
	// ServerAPI is the server's Kubernetes API, on the loopback of the lab's namespace.
	ServerAPI = netip.MustParseAddrPort("127.0.0.1:7444")
)

// ErrFull means that no address is left for a host.
var ErrFull = errors.New("the lab is full")

// BalancerAddresses returns the addresses of AWS's load balancers.
func BalancerAddresses() []netip.Addr {
	var addresses []netip.Addr
	for octet := 2; octet < firstOctet; octet++ {
		addresses = append(addresses, address(octet))
	}

	return addresses
}

// HostName returns the name of a numbered host, counted from 1.
func HostName(number int) string { return numberedPrefix + strconv.Itoa(number) }

// Allocate picks a host's address: .11 for host-1 and so on, and otherwise the lowest that is free.
func Allocate(name string, taken []netip.Addr) (netip.Addr, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(name, numberedPrefix))
	if err == nil && name == HostName(number) && number >= 1 && number <= MaxHosts {
		if preferred := address(firstOctet + number - 1); !slices.Contains(taken, preferred) {
			return preferred, nil
		}
	}

	for octet := firstOctet; octet <= lastOctet; octet++ {
		if candidate := address(octet); !slices.Contains(taken, candidate) {
			return candidate, nil
		}
	}

	return netip.Addr{}, fmt.Errorf("%w: it has addresses for %d hosts", ErrFull, MaxHosts)
}

// ParseTarget accepts the name of a host or a balancer, or an address in the lab, with a port, and nothing else.
func ParseTarget(target string, lookup Lookup) (netip.AddrPort, error) {
	if name, port, err := net.SplitHostPort(target); err == nil {
		if address, known := lookup(hostName(name)); known {
			target = net.JoinHostPort(address.String(), port)
		}
	}

	parsed, err := netip.ParseAddrPort(target)
	if err != nil || parsed.Port() == 0 {
		return netip.AddrPort{}, fmt.Errorf("%q is not a lab host or an IP address with a port, such as %s:6443", target, address(firstOctet))
	}

	if !Subnet.Contains(parsed.Addr()) && !SecondSubnet.Contains(parsed.Addr()) && parsed != ServerAPI {
		return netip.AddrPort{}, fmt.Errorf("%s is outside the lab's network, %s", target, Subnet)
	}

	return parsed, nil
}

func address(octet int) netip.Addr {
	octets := Subnet.Addr().As4()
	octets[3] = byte(octet)

	return netip.AddrFrom4(octets)
}
