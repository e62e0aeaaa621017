// Package workload reaches the clusters that Hostler made.
package workload

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/lru"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/internal/yamlalias"
)

// requestTimeout keeps a cluster that does not answer from holding up the others.
const requestTimeout = 5 * time.Second

// Dialer returns a client for a cluster.
type Dialer func(*rest.Config) (kubernetes.Interface, error)

// Dial is the Dialer for real clusters. Clients with the same credential share their connection.
func Dial(config *rest.Config) (kubernetes.Interface, error) { return kubernetes.NewForConfig(config) }

// KubeconfigName names the Secret that holds a cluster's kubeconfig.
func KubeconfigName(cluster string) string { return secret.Name(cluster, secret.Kubeconfig) }

// Parse reads a kubeconfig Secret. It keeps only the current context, and only what stands in the Secret
// itself: whoever can write one must not be able to make its reader open files or run a program.
func Parse(stored *corev1.Secret) (*clientcmdapi.Config, error) {
	if err := yamlalias.Check(stored.Data[secret.KubeconfigDataName]); err != nil {
		return nil, fmt.Errorf("the Secret %s: %w", stored.Name, err)
	}

	file, err := clientcmd.Load(stored.Data[secret.KubeconfigDataName])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s is not a kubeconfig", stored.Name)
	}

	current := file.Contexts[file.CurrentContext]
	if current == nil || file.Clusters[current.Cluster] == nil || file.AuthInfos[current.AuthInfo] == nil {
		return nil, fmt.Errorf("the kubeconfig in the Secret %s has no current context", stored.Name)
	}

	cluster, user := file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo]

	return &clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			current.Cluster: {Server: cluster.Server, CertificateAuthorityData: cluster.CertificateAuthorityData},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			current.AuthInfo: {ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData},
		},
		Contexts:       map[string]*clientcmdapi.Context{file.CurrentContext: current},
		CurrentContext: file.CurrentContext,
	}, nil
}

// configs are by the text of their kubeconfigs. Most passes that reach a cluster would otherwise spend more on that YAML than on their work.
var configs = lru.New(1024)

// Config returns how the server reaches the cluster of a kubeconfig Secret.
func Config(stored *corev1.Secret) (*rest.Config, error) {
	text := string(stored.Data[secret.KubeconfigDataName])

	known, _ := configs.Get(text)
	if config, found := known.(*rest.Config); found {
		return rest.CopyConfig(config), nil
	}

	file, err := Parse(stored)
	if err != nil {
		return nil, err
	}

	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the Secret %s: %w", stored.Name, err)
	}

	config.UserAgent, config.Timeout = "hostler", requestTimeout
	// A drain makes a request for each pod. The cluster's own flow control sets the pace.
	config.QPS = -1
	configs.Add(text, rest.CopyConfig(config))

	return config, nil
}
