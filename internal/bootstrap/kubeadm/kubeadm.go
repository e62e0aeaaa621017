// Package kubeadm writes what kubeadm is given on a host. It reads nothing: the same input gives the same bytes.
package kubeadm

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	bootstraptokenv1 "k8s.io/kubernetes/cmd/kubeadm/app/apis/bootstraptoken/v1"
	kubeadmv1 "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/subnets"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
)

const (
	discoveryFile = "/etc/kubernetes/discovery.conf"
	private       = 0o600
	public        = 0o644
)

// Node is a host that is to become a node.
type Node struct {
	Host     *v1alpha1.Host
	Settings v1alpha1.NodeBootstrapSpec
}

// Cluster is what the first node starts.
type Cluster struct {
	Cluster      *clusterv1.Cluster
	ControlPlane *v1alpha1.ControlPlane
	Bundle       *v1alpha1.Bundle
	Authorities  secret.Certificates
}

// proxyConfiguration is the part of kube-proxy's configuration that Hostler sets.
type proxyConfiguration struct {
	metav1.TypeMeta `json:",inline"`

	Conntrack struct {
		MaxPerCore *int32 `json:"maxPerCore,omitempty"`
	} `json:"conntrack"`
}

// Init returns the order to start a cluster on a node.
func Init(node Node, cluster Cluster) (*wire.Bootstrap, error) {
	endpoint := workload.Endpoint(cluster.Cluster, node.Host)

	settings, err := clusterConfiguration(cluster, endpoint)
	if err != nil {
		return nil, err
	}

	files, err := patches(node, &endpoint)
	if err != nil {
		return nil, err
	}

	for _, authority := range cluster.Authorities {
		files = append(files,
			&wire.File{Path: authority.CertFile, Mode: public, Content: authority.KeyPair.Cert},
			&wire.File{Path: authority.KeyFile, Mode: private, Content: authority.KeyPair.Key},
		)
	}

	proxy := proxyConfiguration{TypeMeta: metav1.TypeMeta{APIVersion: "kubeproxy.config.k8s.io/v1alpha1", Kind: "KubeProxyConfiguration"}}
	if node.Host.Status.Facts.Container {
		// The size of the table belongs to the kernel, which the host shares.
		proxy.Conntrack.MaxPerCore = new(int32(0))
	}

	config, err := documents(kubeadmv1.InitConfiguration{
		TypeMeta: typeMeta("InitConfiguration"),
		// kubeadm insists on making a token. Nobody needs it, since each join gets its own.
		BootstrapTokens:  []bootstraptokenv1.BootstrapToken{{TTL: &metav1.Duration{Duration: time.Second}}},
		NodeRegistration: registration(node, controlPlaneTaints(cluster.ControlPlane)),
		LocalAPIEndpoint: kubeadmv1.APIEndpoint{AdvertiseAddress: node.Host.Address(), BindPort: workload.Port(cluster.Cluster)},
		Patches:          &kubeadmv1.Patches{Directory: patchFolder},
	}, settings, proxy)

	return &wire.Bootstrap{ClaimId: node.Host.Spec.Claim.ID, Action: wire.Bootstrap_ACTION_INIT, KubeadmConfig: config, Files: files}, err
}

// Join returns the order to join a cluster as a worker. It holds a token and no key.
func Join(node Node, server string, authority []byte, token string) (*wire.Bootstrap, error) {
	const name = "discovery"

	files, err := patches(node, nil)
	if err != nil {
		return nil, err
	}

	// Discovery by token would wait for the controller manager to sign the cluster's description.
	discovery, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}

	config, err := documents(kubeadmv1.JoinConfiguration{
		TypeMeta:         typeMeta("JoinConfiguration"),
		NodeRegistration: registration(node, workerTaints()),
		Discovery:        kubeadmv1.Discovery{File: &kubeadmv1.FileDiscovery{KubeConfigPath: discoveryFile}, TLSBootstrapToken: token},
		Patches:          &kubeadmv1.Patches{Directory: patchFolder},
	})
	files = append(files, &wire.File{Path: discoveryFile, Mode: private, Content: discovery})

	return &wire.Bootstrap{ClaimId: node.Host.Spec.Claim.ID, Action: wire.Bootstrap_ACTION_JOIN, KubeadmConfig: config, Files: files}, err
}

func clusterConfiguration(cluster Cluster, endpoint clusterv1.APIEndpoint) (kubeadmv1.ClusterConfiguration, error) {
	settings, network := cluster.ControlPlane.Spec.Kubeadm, cluster.Cluster.Spec.ClusterNetwork
	ranges, err := subnets.Of(network)

	// A bundle's etcd and CoreDNS need not be those that its kubeadm would choose.
	tag := func(component string) kubeadmv1.ImageMeta {
		reference := cluster.Bundle.Image(component)

		return kubeadmv1.ImageMeta{ImageTag: reference[strings.LastIndex(reference, ":")+1:]}
	}

	return kubeadmv1.ClusterConfiguration{
		TypeMeta:             typeMeta("ClusterConfiguration"),
		ClusterName:          cluster.Cluster.Name,
		KubernetesVersion:    cluster.Bundle.Spec.Version,
		ControlPlaneEndpoint: endpoint.String(),
		EncryptionAlgorithm:  kubeadmv1.EncryptionAlgorithmECDSAP256,
		FeatureGates:         settings.FeatureGates,
		Networking: kubeadmv1.Networking{
			PodSubnet: ranges.Pods.String(), ServiceSubnet: ranges.Services.String(), DNSDomain: cmp.Or(network.ServiceDomain, "cluster.local"),
		},
		APIServer: kubeadmv1.APIServer{
			ControlPlaneComponent: component(settings.APIServer.ComponentSettings), CertSANs: settings.APIServer.CertSANs,
		},
		ControllerManager: component(settings.ControllerManager),
		Scheduler:         component(settings.Scheduler),
		DNS:               kubeadmv1.DNS{ImageMeta: tag(bundle.ComponentCoreDNS)},
		Etcd: kubeadmv1.Etcd{Local: &kubeadmv1.LocalEtcd{
			ImageMeta: tag(bundle.ComponentEtcd), DataDir: "/var/lib/etcd", ExtraArgs: arguments(settings.Etcd.ExtraArgs),
		}},
	}, err
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: kubeadmv1.SchemeGroupVersion.String(), Kind: kind}
}

func documents(objects ...any) ([]byte, error) {
	encoded := make([][]byte, len(objects))

	for i, object := range objects {
		var err error
		if encoded[i], err = yaml.Marshal(object); err != nil {
			return nil, fmt.Errorf("encoding kubeadm's configuration: %w", err)
		}
	}

	return bytes.Join(encoded, []byte("---\n")), nil
}
