package nodeshape

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

var (
	startupTaints = []string{
		corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable, clusterv1.NodeUninitializedTaint.Key,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cilium.io/agent-not-ready",
	}
	// startupPrefixes are those by which the Kubernetes cluster-autoscaler knows such a taint.
	startupPrefixes = []string{"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/"}
)

// IsStartupTaint reports whether a new Node loses a taint by itself.
func IsStartupTaint(taint corev1.Taint) bool {
	return slices.Contains(startupTaints, taint.Key) ||
		slices.ContainsFunc(startupPrefixes, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
}
