package admission

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

const chooseAnother = "; choose an unused address on the control plane hosts' network"

func isVirtualIP(text string) []string {
	address, err := netip.ParseAddr(text)

	var kind string

	switch {
	case err != nil || !address.Is4():
		return []string{"must be a plain IPv4 address, with no port or prefix length" + chooseAnother}
	case address.IsLoopback():
		kind = "a loopback"
	case address.IsMulticast():
		kind = "a multicast"
	case address.IsLinkLocalUnicast():
		kind = "a link-local"
	case address.IsUnspecified():
		kind = "the unspecified"
	case !address.IsGlobalUnicast():
		kind = "the broadcast"
	default:
		return nil
	}

	return []string{"is " + kind + " address, at which other hosts cannot reach an API" + chooseAnother}
}

// leadsToVirtualIP refuses an endpoint that is some other address. A name is taken to point at the virtual IP.
func leadsToVirtualIP(endpoint clusterv1.APIEndpoint, virtualIP string, path *field.Path) field.ErrorList {
	if _, err := netip.ParseAddr(endpoint.Host); err == nil && endpoint.Host != virtualIP {
		return field.ErrorList{field.Invalid(path.Child("host"), endpoint.Host,
			"the cluster has the virtual IP "+virtualIP+"; give that address or a DNS name for it, or leave the endpoint out")}
	}

	return nil
}

// unusedVirtualIP looks only in the HostCluster's own namespace: others may be on networks of their own,
// and their objects are not this user's to know.
func (r rules) unusedVirtualIP(ctx context.Context, site *v1alpha1.HostCluster) field.ErrorList {
	var (
		sites v1alpha1.HostClusterList
		hosts v1alpha1.HostList
		path  = spec.Child("virtualIP")
	)

	for _, list := range []client.ObjectList{&sites, &hosts} {
		if err := r.live.List(ctx, list, client.InNamespace(site.Namespace)); err != nil {
			return field.ErrorList{field.InternalError(path, err)}
		}
	}

	others := slices.DeleteFunc(sites.Items, func(other v1alpha1.HostCluster) bool { return other.Name == site.Name })
	if use := useOf(site.Spec.VirtualIP, others, hosts.Items); use != "" {
		return field.ErrorList{field.Invalid(path, site.Spec.VirtualIP, "is "+use+chooseAnother)}
	}

	return nil
}

// useOf says what an address is already, or nothing.
func useOf(address string, sites []v1alpha1.HostCluster, hosts []v1alpha1.Host) string {
	for _, site := range sites {
		switch address {
		case site.Spec.VirtualIP:
			return "the virtual IP of the HostCluster " + site.Name
		case site.Spec.ControlPlaneEndpoint.Host:
			return "the endpoint of the HostCluster " + site.Name
		}
	}

	for _, host := range hosts {
		if slices.Contains(host.Status.Facts.Addresses, address) {
			return "an address of the host " + host.Name
		}

		for _, network := range host.Status.Facts.Networks {
			if end := endOf(network, address); end != "" {
				return fmt.Sprintf("the %s address of %s, which the host %s is on", end, network, host.Name)
			}
		}
	}

	return ""
}

// endOf says whether an address is a network's own or its broadcast address. A /31 or /32 has neither.
func endOf(network, address string) string {
	prefix, _ := netip.ParsePrefix(network)
	parsed, _ := netip.ParseAddr(address)

	switch {
	case !prefix.Contains(parsed) || prefix.Bits() > 30:
		return ""
	case !prefix.Contains(parsed.Prev()):
		return "network"
	case !prefix.Contains(parsed.Next()):
		return "broadcast"
	default:
		return ""
	}
}
