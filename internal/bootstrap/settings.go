package bootstrap

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	tokenapi "k8s.io/cluster-bootstrap/token/api"

	"hostler.dev/hostler/internal/bootstrap/kubeadm"
)

// Where kubeadm keeps the settings that a joining control plane reads.
const (
	settingsName = "kubeadm-config"
	settingsKey  = "ClusterConfiguration"
)

// storeSettings brings the cluster's own copy of the ControlPlane's settings up to date, since kubeadm join reads no other.
func storeSettings(ctx context.Context, cluster kubernetes.Interface, member kubeadm.Cluster) error {
	settings, err := kubeadm.Settings(member)
	if err != nil {
		return err
	}

	err = editConfigMap(ctx, cluster, metav1.NamespaceSystem, settingsName, settingsKey, func(string) (string, error) { return string(settings), nil })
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

	return editConfigMap(ctx, cluster, metav1.NamespacePublic, tokenapi.ConfigMapClusterInfo, tokenapi.KubeConfigKey, point)
}

func editConfigMap(ctx context.Context, cluster kubernetes.Interface, namespace, name, key string, edit func(string) (string, error)) error {
	configMaps := cluster.CoreV1().ConfigMaps(namespace)

	stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}

	value, err := edit(stored.Data[key])
	if err != nil {
		return fmt.Errorf("reading the ConfigMap %s/%s: %w", namespace, name, err)
	}

	if value == stored.Data[key] {
		return nil
	}

	if stored.Data == nil {
		stored.Data = map[string]string{}
	}

	stored.Data[key] = value
	_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{})

	return err
}
