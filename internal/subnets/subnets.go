// Package subnets reads and checks the address ranges of a cluster's pods and Services.
package subnets

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// Ranges holds at most one range of each address family.
type Ranges []netip.Prefix

// Subnets are the ranges of one cluster.
type Subnets struct {
	Pods, Services Ranges
}

// Of returns the subnets of a cluster's network, with the defaults for those that it does not name.
func Of(network clusterv1.ClusterNetwork) (Subnets, error) {
	pods, podErr := parse("pod", network.Pods.CIDRBlocks, v1alpha1.DefaultPodSubnet)
	services, serviceErr := parse("Service", network.Services.CIDRBlocks, v1alpha1.DefaultServiceSubnet)

	return Subnets{Pods: pods, Services: services}, errors.Join(podErr, serviceErr)
}

func parse(purpose string, blocks []string, fallback string) (Ranges, error) {
	if len(blocks) == 0 {
		blocks = []string{fallback}
	}

	var ranges Ranges

	for _, block := range blocks {
		prefix, err := netip.ParsePrefix(block)

		switch {
		case err != nil || prefix.Addr().Is4In6():
			return nil, fmt.Errorf("the %s subnet %q is not a range such as %s", purpose, block, fallback)
		case prefix != prefix.Masked():
			return nil, fmt.Errorf("the %s subnet %s does not begin at the start of its range; write %s", purpose, block, prefix.Masked())
		case slices.ContainsFunc(ranges, func(other netip.Prefix) bool { return other.Addr().Is4() == prefix.Addr().Is4() }):
			return nil, fmt.Errorf("there can be one IPv4 and one IPv6 %s subnet, not %s", purpose, strings.Join(blocks, ", "))
		}

		ranges = append(ranges, prefix)
	}

	return ranges, nil
}

// Validate refuses subnets with which kubeadm would fail, or the cluster would not work.
func (s Subnets) Validate() error {
	for _, pods := range s.Pods {
		for _, services := range s.Services {
			if pods.Overlaps(services) {
				return fmt.Errorf("the pod subnet %s overlaps the Service subnet %s", pods, services)
			}
		}
	}

	if !slices.EqualFunc(s.Pods, s.Services, func(a, b netip.Prefix) bool { return a.Addr().Is4() == b.Addr().Is4() }) {
		return fmt.Errorf("the pod subnets (%s) and Service subnets (%s) must be of the same address families, in the same order", s.Pods, s.Services)
	}

	for _, services := range s.Services {
		// kubeadm gives the tenth address to DNS, and refuses more than 20 bits of addresses.
		if size := services.Addr().BitLen() - services.Bits(); size < 4 || size > 20 {
			return fmt.Errorf("the Service subnet %s must be from /%d to /%d", services, services.Addr().BitLen()-20, services.Addr().BitLen()-4)
		}
	}

	return nil
}

// Holding returns a subnet in which one of the addresses lies, if there is one.
func (s Subnets) Holding(addresses ...string) (netip.Prefix, bool) {
	for _, address := range addresses {
		parsed, _ := netip.ParseAddr(address)

		for _, prefix := range slices.Concat(s.Pods, s.Services) {
			if prefix.Contains(parsed) {
				return prefix, true
			}
		}
	}

	return netip.Prefix{}, false
}

// InFirstFamily reports whether an address is of the family of the first Service subnet.
func (s Subnets) InFirstFamily(address string) bool {
	parsed, _ := netip.ParseAddr(address)

	return len(s.Services) == 0 || s.Services[0].Addr().Is4() == parsed.Is4()
}

// String lists the ranges as kubeadm takes them.
func (r Ranges) String() string {
	texts := make([]string, len(r))
	for i, prefix := range r {
		texts[i] = prefix.String()
	}

	return strings.Join(texts, ",")
}
