package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	kubeadmv1 "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// storeImages tells kubeadm, by the settings that it keeps in the cluster, which etcd and CoreDNS the new bundle has.
func (j job) storeImages(ctx context.Context, version string) error {
	source, _ := j.bundle(version, j.Node.Host)
	if source == nil {
		return reconcile.ErrStale
	}

	api, err := workload.Connect(ctx, j.Environment, j.Dial, j.Cluster.Namespace, j.Cluster.Name)
	if api == nil {
		return cmp.Or(err, errors.New("the cluster has no kubeconfig"))
	}

	err = workload.EditSettings(ctx, api, func(stored string) (string, error) {
		var settings kubeadmv1.ClusterConfiguration
		if err := yaml.Unmarshal([]byte(stored), &settings); err != nil {
			return "", err
		}

		settings.KubernetesVersion, settings.DNS.ImageTag = version, source.Tag(bundle.ComponentCoreDNS)
		if local := settings.Etcd.Local; local != nil {
			local.ImageTag = source.Tag(bundle.ComponentEtcd)
		}

		encoded, err := yaml.Marshal(settings)

		return string(encoded), err
	})
	if err != nil {
		return fmt.Errorf("storing kubeadm's settings: %w", err)
	}

	return nil
}
