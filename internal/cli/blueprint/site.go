package blueprint

import (
	"errors"
	"fmt"
	"net/netip"

	"hostler.dev/hostler/api/v1alpha1"
)

const maxControlPlanes = 9

// CheckControlPlanes refuses a size that no control plane can have.
func CheckControlPlanes(replicas int64) error {
	switch {
	case replicas < 1 || replicas > maxControlPlanes:
		return fmt.Errorf("a control plane has 1, 3, 5, 7 or 9 machines, not %d", replicas)
	case replicas%2 == 0:
		return fmt.Errorf("a control plane has an odd number of machines: with %d, etcd survives no more failures than with %d; use %[2]d or %d",
			replicas, replicas-1, replicas+1)
	default:
		return nil
	}
}

// site says how the cluster is reached.
func (c Cluster) site() (v1alpha1.HostClusterSpec, error) {
	site := v1alpha1.HostClusterSpec{VirtualIP: c.VirtualIP}
	address, err := netip.ParseAddr(c.VirtualIP)

	switch {
	case c.VirtualIP != "" && c.Endpoint != "":
		return site, errors.New("--virtual-ip and --endpoint exclude each other; for a DNS name that points at the virtual IP, use --san")
	case c.VirtualIP != "" && (err != nil || !address.Is4() || !address.IsGlobalUnicast()):
		return site, fmt.Errorf("--virtual-ip %q is not a plain unicast IPv4 address; choose an unused one on the control plane hosts' network",
			c.VirtualIP)
	case c.VirtualIP == "" && c.Endpoint == "" && c.ControlPlanes > 1:
		return site, fmt.Errorf("%d control plane machines need one address that outlasts each of them; add --virtual-ip with an unused "+
			"address on their network, or --endpoint with your own balancer", c.ControlPlanes)
	}

	site.ControlPlaneEndpoint, err = parseEndpoint(c.Endpoint)

	return site, err
}
