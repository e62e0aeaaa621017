// Package nodeshape knows how a pool's settings reach its Nodes.
package nodeshape

import (
	"strings"

	kubeletapis "k8s.io/kubelet/pkg/apis"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// KubeletMaySet reports whether a kubelet may register its Node with a label. It refuses to start with any other.
func KubeletMaySet(label string) bool {
	return kubeletapis.IsKubeletLabel(label) || !inDomain(label, "kubernetes.io") && !inDomain(label, "k8s.io")
}

// CopiedFromMachine reports whether Cluster API copies a label from a Machine to its Node.
func CopiedFromMachine(label string) bool {
	return strings.HasPrefix(label, clusterv1.NodeRoleLabelPrefix+"/") ||
		inDomain(label, clusterv1.NodeRestrictionLabelDomain) || inDomain(label, clusterv1.ManagedNodeLabelDomain)
}

func inDomain(label, domain string) bool {
	prefix, _, found := strings.Cut(label, "/")

	return found && (prefix == domain || strings.HasSuffix(prefix, "."+domain))
}
