package workload

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const defaultPort = 6443

// Port returns the port on which the cluster's API servers listen.
func Port(cluster *clusterv1.Cluster) int32 {
	return cmp.Or(cluster.Spec.ClusterNetwork.APIServerPort, defaultPort)
}

// DirectAccess returns the environment with which a pod reaches the API without kube-proxy. A pod
// that starts before kube-proxy has written its rules would otherwise hang for half a minute.
func DirectAccess(endpoint clusterv1.APIEndpoint) []corev1.EnvVar {
	return []corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: endpoint.Host},
		{Name: "KUBERNETES_SERVICE_PORT", Value: strconv.Itoa(int(endpoint.Port))},
	}
}
