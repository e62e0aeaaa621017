package bootstrap

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	tokenapi "k8s.io/cluster-bootstrap/token/api"

	"hostler.dev/hostler/internal/bootstrap/kubeadm"
	"hostler.dev/hostler/internal/workload"
)

// storeSettings brings the cluster's own copy of the ControlPlane's settings up to date, since kubeadm join reads no other.
func storeSettings(ctx context.Context, cluster kubernetes.Interface, member kubeadm.Cluster) error {
	settings, err := kubeadm.Settings(member)
	if err != nil {
		return err
	}

	err = workload.EditSettings(ctx, cluster, func(string) (string, error) { return string(settings), nil })
	if err != nil || !kubeadm.StartsLocally(member) {
		return err
	}

	// Such an init has published its own host's address.
	point := func(stored string) (string, error) {
		info, err := clientcmd.Load([]byte(stored))
		if err != nil {
			return "", err
		}

		for _, entry := range info.Clusters {
			entry.Server = "https://" + member.ControlPlane.Spec.Init.Endpoint.String()
		}

		encoded, err := clientcmd.Write(*info)

		return string(encoded), err
	}

	return workload.EditConfigMap(ctx, cluster, metav1.NamespacePublic, tokenapi.ConfigMapClusterInfo, tokenapi.KubeConfigKey, point)
}
