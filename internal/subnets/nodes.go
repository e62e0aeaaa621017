package subnets

import (
	"fmt"
	"net/netip"
	"strconv"

	"hostler.dev/hostler/api/v1alpha1"
)

// maxNodeBits is the controller manager's limit on the ranges that it hands out of one subnet.
const maxNodeBits = 16

// CheckNodes refuses a pod subnet that the controller manager, with these arguments, cannot share out among so many nodes.
func (s Subnets) CheckNodes(nodes int, controllerManager v1alpha1.Args) error {
	given := map[string]string{}
	for _, argument := range controllerManager {
		given[argument.Name] = argument.Value
	}

	if given["allocate-node-cidrs"] == "false" {
		return nil
	}

	for _, pods := range s.Pods {
		flag, mask := nodeMask(pods, given)

		if bits := mask - pods.Bits(); bits < 0 || bits > maxNodeBits || 1<<bits < nodes {
			return fmt.Errorf("the pod subnet %s must hold from %d to %d ranges of /%d, since each node takes one; "+
				"change the subnet, or the controller manager's argument %s", pods, nodes, 1<<maxNodeBits, mask, flag)
		}
	}

	return nil
}

func nodeMask(pods netip.Prefix, given map[string]string) (flag string, mask int) {
	flag, mask = "node-cidr-mask-size-ipv6", 64
	if pods.Addr().Is4() {
		flag, mask = "node-cidr-mask-size-ipv4", 24
	}

	for _, name := range []string{flag, "node-cidr-mask-size"} {
		if size, err := strconv.Atoi(given[name]); err == nil {
			return name, size
		}
	}

	return flag, mask
}
