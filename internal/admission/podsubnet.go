package admission

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

// maxNodeBits is how much longer than the pod subnet's prefix kubeadm lets that of a node's share be.
const maxNodeBits = 16

// checkPodSubnets refuses a subnet that kubeadm could not divide among nodes. The size of a share
// is a setting of the ControlPlane, so nothing can be said before that exists.
func (r rules) checkPodSubnets(ctx context.Context, cluster *clusterv1.Cluster, pods subnets.Ranges) error {
	controlPlane, err := reconcile.ControlPlaneOf(ctx, r.live, cluster)
	if controlPlane == nil {
		return err
	}

	for _, subnet := range pods {
		if err := checkDivisible(subnet, controlPlane.Spec.Kubeadm.ControllerManager.ExtraArgs); err != nil {
			return err
		}
	}

	return nil
}

func checkDivisible(subnet netip.Prefix, arguments v1alpha1.Args) error {
	name, share := "node-cidr-mask-size-ipv4", 24
	if subnet.Addr().Is6() {
		name, share = "node-cidr-mask-size-ipv6", 64
	}

	for _, argument := range arguments {
		if given, err := strconv.Atoi(argument.Value); err == nil && argument.Name == name {
			share = given
		}
	}

	if bits := subnet.Bits(); bits > share || bits < share-maxNodeBits {
		return fmt.Errorf("each node takes a /%d of the pod subnet %s, which must be from /%d to /%[1]d for that; "+
			"change the subnet, or the controller manager's argument %[4]s", share, subnet, max(0, share-maxNodeBits), name)
	}

	return nil
}
