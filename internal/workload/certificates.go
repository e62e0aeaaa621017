package workload

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/certs"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/reconcile"
)

// Authorities reads a cluster's three certificate authorities and its service account key, from the
// Secrets in which Cluster API expects them. One whose Secret is missing has no KeyPair.
func Authorities(ctx context.Context, live client.Reader, cluster *clusterv1.Cluster) (secret.Certificates, error) {
	authorities := secret.NewCertificatesForInitialControlPlane(&bootstrapv1.ClusterConfiguration{
		EncryptionAlgorithm: bootstrapv1.EncryptionAlgorithmECDSAP256,
	})

	for _, authority := range authorities {
		stored, err := reconcile.Find[corev1.Secret](ctx, live, cluster.Namespace, secret.Name(cluster.Name, authority.Purpose))
		if err != nil {
			return nil, err
		}

		if stored != nil {
			authority.Secret = stored
			authority.KeyPair = &certs.KeyPair{Cert: stored.Data[secret.TLSCrtDataName], Key: stored.Data[secret.TLSKeyDataName]}
		}
	}

	return authorities, nil
}
