package workload

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"hostler.dev/hostler/internal/yamlalias"
)

// EditSettings changes the ClusterConfiguration that kubeadm keeps in a cluster, and reads for a join or an upgrade.
func EditSettings(ctx context.Context, cluster kubernetes.Interface, edit func(string) (string, error)) error {
	return EditConfigMap(ctx, cluster, metav1.NamespaceSystem, "kubeadm-config", "ClusterConfiguration", edit)
}

// EditConfigMap changes one value, which is YAML, of a ConfigMap that exists. It writes nothing if nothing changed.
func EditConfigMap(ctx context.Context, cluster kubernetes.Interface, namespace, name, key string, edit func(string) (string, error)) error {
	configMaps := cluster.CoreV1().ConfigMaps(namespace)

	stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}

	value, err := "", yamlalias.Check([]byte(stored.Data[key]))
	if err == nil {
		value, err = edit(stored.Data[key])
	}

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
