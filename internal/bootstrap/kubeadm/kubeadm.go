// Package kubeadm writes what kubeadm is given on a host. It reads nothing: the same input gives the same bytes.
package kubeadm

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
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

// localInitSince is a version whose kubeadm is known to talk to its own API server during init, whatever the endpoint.
var localInitSince = version.MustParseSemantic("v1.36.3")

// Node is a host that is to become a node.
type Node struct {
	Host     *v1alpha1.Host
	Settings v1alpha1.NodeBootstrapSpec
}

// Cluster is what a control plane node starts or joins. Its ControlPlane has an init record.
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

// Discovery is how a joining node finds and trusts its cluster.
type Discovery struct {
	Server    string
	Authority []byte
	Token     string
}

// Init returns the order to start a cluster on a node.
func Init(node Node, cluster Cluster) (*wire.Bootstrap, error) {
	record := cluster.ControlPlane.Spec.Init

	settings, err := clusterConfiguration(cluster)
	if err != nil {
		return nil, err
	}

	files, err := patches(node, &record.Endpoint)
	if err != nil {
		return nil, err
	}

	proxy := proxyConfiguration{TypeMeta: metav1.TypeMeta{APIVersion: "kubeproxy.config.k8s.io/v1alpha1", Kind: "KubeProxyConfiguration"}}
	if node.Host.Status.Facts.Container {
		// The size of the table belongs to the kernel, which the host shares.
		proxy.Conntrack.MaxPerCore = new(int32(0))
	}

	start := kubeadmv1.InitConfiguration{
		TypeMeta: typeMeta("InitConfiguration"),
		// kubeadm insists on making a token. Nobody needs it, since each join gets its own.
		BootstrapTokens:  []bootstraptokenv1.BootstrapToken{{TTL: &metav1.Duration{Duration: time.Second}}},
		NodeRegistration: registration(node, controlPlaneTaints(cluster.ControlPlane)),
		LocalAPIEndpoint: localEndpoint(node, cluster),
		Patches:          &kubeadmv1.Patches{Directory: patchFolder},
	}
	order := &wire.Bootstrap{
		ClaimId: node.Host.Spec.Claim.ID, Action: wire.Bootstrap_ACTION_INIT,
		Files: append(files, keys(cluster)...), VacantAddress: record.VirtualIP,
	}

	if order.KubeadmConfig, err = documents(start, settings, proxy); err == nil && StartsLocally(cluster) {
		settings.ControlPlaneEndpoint = ""
		order.LocalKubeadmConfig, err = documents(start, settings)
	}

	return order, err
}

// StartsLocally reports whether init has to be pointed at its own host. Nothing serves the endpoint until init is committed.
func StartsLocally(cluster Cluster) bool {
	running, err := version.ParseSemantic(cluster.Bundle.Spec.Version)

	return !cluster.ControlPlane.Spec.Init.Direct && (err != nil || running.LessThan(localInitSince))
}

// Settings returns the ClusterConfiguration that the cluster keeps for those who join.
func Settings(cluster Cluster) ([]byte, error) {
	settings, err := clusterConfiguration(cluster)
	if err != nil {
		return nil, err
	}

	return documents(settings)
}

// Join returns the order to join a cluster: its control plane if that is given, and else as a worker, who gets no key.
func Join(node Node, found Discovery, member *Cluster) (*wire.Bootstrap, error) {
	const name = "discovery"

	files, err := patches(node, nil)
	if err != nil {
		return nil, err
	}

	// Discovery by token would wait for the controller manager to sign the cluster's description.
	discovery, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: found.Server, CertificateAuthorityData: found.Authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: found.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}

	join := kubeadmv1.JoinConfiguration{
		TypeMeta:         typeMeta("JoinConfiguration"),
		NodeRegistration: registration(node, workerTaints()),
		Discovery:        kubeadmv1.Discovery{File: &kubeadmv1.FileDiscovery{KubeConfigPath: discoveryFile}, TLSBootstrapToken: found.Token},
		Patches:          &kubeadmv1.Patches{Directory: patchFolder},
	}
	files = append(files, &wire.File{Path: discoveryFile, Mode: private, Content: discovery})

	if member != nil {
		join.NodeRegistration = registration(node, controlPlaneTaints(member.ControlPlane))
		join.ControlPlane = &kubeadmv1.JoinControlPlane{LocalAPIEndpoint: localEndpoint(node, *member)}
		files = append(files, keys(*member)...)
	}

	config, err := documents(join)

	return &wire.Bootstrap{ClaimId: node.Host.Spec.Claim.ID, Action: wire.Bootstrap_ACTION_JOIN, KubeadmConfig: config, Files: files}, err
}

func keys(cluster Cluster) []*wire.File {
	var files []*wire.File

	for _, authority := range cluster.Authorities {
		files = append(files,
			&wire.File{Path: authority.CertFile, Mode: public, Content: authority.KeyPair.Cert},
			&wire.File{Path: authority.KeyFile, Mode: private, Content: authority.KeyPair.Key},
		)
	}

	return files
}

func localEndpoint(node Node, cluster Cluster) kubeadmv1.APIEndpoint {
	return kubeadmv1.APIEndpoint{AdvertiseAddress: node.Host.Address(), BindPort: workload.Port(cluster.Cluster)}
}

func clusterConfiguration(cluster Cluster) (kubeadmv1.ClusterConfiguration, error) {
	record := cluster.ControlPlane.Spec.Init
	settings, network := cluster.ControlPlane.Spec.Kubeadm, cluster.Cluster.Spec.ClusterNetwork
	ranges, err := subnets.Of(network)

	names := settings.APIServer.CertSANs
	if record.VirtualIP != "" && record.VirtualIP != record.Endpoint.Host {
		names = append(slices.Clone(names), record.VirtualIP)
	}

	// A bundle's etcd and CoreDNS need not be those that its kubeadm would choose.
	tag := func(component string) kubeadmv1.ImageMeta {
		return kubeadmv1.ImageMeta{ImageTag: cluster.Bundle.Tag(component)}
	}

	return kubeadmv1.ClusterConfiguration{
		TypeMeta:             typeMeta("ClusterConfiguration"),
		ClusterName:          cluster.Cluster.Name,
		KubernetesVersion:    cluster.Bundle.Spec.Version,
		ControlPlaneEndpoint: record.Endpoint.String(),
		EncryptionAlgorithm:  kubeadmv1.EncryptionAlgorithmECDSAP256,
		FeatureGates:         settings.FeatureGates,

		CertificateValidityPeriod: settings.CertificateValidity,

		Networking: kubeadmv1.Networking{
			PodSubnet: ranges.Pods.String(), ServiceSubnet: ranges.Services.String(), DNSDomain: cmp.Or(network.ServiceDomain, "cluster.local"),
		},
		APIServer: kubeadmv1.APIServer{
			ControlPlaneComponent: component(settings.APIServer.ComponentSettings), CertSANs: names,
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
