package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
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

// infrastructure returns the cluster's HostCluster or EC2Cluster, and how to refer to it.
func (c Cluster) infrastructure(meta metav1.ObjectMeta) (client.Object, clusterv1.ContractVersionedObjectReference, error) {
	if c.OnAWS() {
		site, err := c.ec2Cluster(meta)
		if len(c.NodeNetworks) > 0 {
			err = errors.New("--node-network is for your own hosts; an instance has one address")
		}

		return site, reconcile.Reference(v1alpha1.EC2ClusterKind, c.Name), cmp.Or(c.checkAWS(), err)
	}

	site, err := c.site()

	return &v1alpha1.HostCluster{ObjectMeta: meta, Spec: site}, reconcile.Reference(v1alpha1.HostClusterKind, c.Name), cmp.Or(c.checkAWS(), err)
}

// site says how the cluster is reached.
func (c Cluster) site() (v1alpha1.HostClusterSpec, error) {
	site := v1alpha1.HostClusterSpec{VirtualIP: c.VirtualIP, NodeNetworks: c.NodeNetworks}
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

	networks, err := subnets.ParseNodeNetworks(c.NodeNetworks)
	if err = cmp.Or(err, networks.CheckVirtualIP(c.VirtualIP)); err != nil {
		return site, fmt.Errorf("--node-network: %w", err)
	}

	site.ControlPlaneEndpoint, err = parseEndpoint(c.Endpoint)

	return site, err
}
