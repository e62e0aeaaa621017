// Package workload reaches the clusters that Hostler made.
package workload

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/cluster-api/util/secret"
)

// requestTimeout keeps a cluster that does not answer from holding up the others.
const requestTimeout = 5 * time.Second

// Dialer returns a client for a cluster.
type Dialer func(*rest.Config) (kubernetes.Interface, error)

// Dial is the Dialer for real clusters. Clients with the same credential share their connection.
func Dial(config *rest.Config) (kubernetes.Interface, error) { return kubernetes.NewForConfig(config) }

// KubeconfigName names the Secret that holds a cluster's kubeconfig.
func KubeconfigName(cluster string) string { return secret.Name(cluster, secret.Kubeconfig) }

// Config reads a kubeconfig Secret. It takes only what stands in the Secret itself: whoever can
// write one must not be able to make the server read its files or run a program.
func Config(stored *corev1.Secret) (*rest.Config, error) {
	file, err := clientcmd.Load(stored.Data[secret.KubeconfigDataName])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s is not a kubeconfig", stored.Name)
	}

	current := file.Contexts[file.CurrentContext]
	if current == nil || file.Clusters[current.Cluster] == nil || file.AuthInfos[current.AuthInfo] == nil {
		return nil, errors.New("the kubeconfig in the Secret " + stored.Name + " has no current context")
	}

	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]

	return &rest.Config{
		Host:      cluster.Server,
		UserAgent: "hostler",
		Timeout:   requestTimeout,
		TLSClientConfig: rest.TLSClientConfig{
			CAData: cluster.CertificateAuthorityData, CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		},
	}, nil
}
