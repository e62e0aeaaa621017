package kubeadm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	kubeadmapi "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/validation"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bootstrap/kubeadm"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/fixture"
)

const (
	server = "https://api.test:6443"
	token  = "abcdef.0123456789abcdef"
)

var discovery = kubeadm.Discovery{Server: server, Authority: []byte("the authority"), Token: token}

func newNode() kubeadm.Node { return kubeadm.Node{Host: fixture.Worker("n").Landed().Host} }

func newCluster(t *testing.T) kubeadm.Cluster {
	t.Helper()

	authorities := secret.NewCertificatesForInitialControlPlane(&bootstrapv1.ClusterConfiguration{
		EncryptionAlgorithm: bootstrapv1.EncryptionAlgorithmECDSAP256,
	})
	require.NoError(t, authorities.Generate())

	controlPlane := fixture.Choosing(fixture.Member("n").Machine)

	return kubeadm.Cluster{Cluster: fixture.Cluster(), ControlPlane: controlPlane, Bundle: fixture.Bundle(), Authorities: authorities}
}

func initOf(t *testing.T, node kubeadm.Node, cluster kubeadm.Cluster) *wire.Bootstrap {
	t.Helper()

	order, err := kubeadm.Init(node, cluster)
	require.NoError(t, err)

	return order
}

func joinOf(t *testing.T, node kubeadm.Node) *wire.Bootstrap {
	t.Helper()

	order, err := kubeadm.Join(node, discovery, nil)
	require.NoError(t, err)

	return order
}

func TestKubeadmStartsAPlainClusterFromTheBundleAlone(t *testing.T) {
	loaded := loadInit(t, initOf(t, newNode(), newCluster(t)))

	assert.Equal(t, "n-host", loaded.NodeRegistration.Name)
	assert.Equal(t, fixture.Address+":6443", loaded.ControlPlaneEndpoint)
	assert.Equal(t, kubeadmapi.Networking{PodSubnet: "10.244.0.0/16", ServiceSubnet: "10.96.0.0/12", DNSDomain: "cluster.local"}, loaded.Networking)
	assert.Equal(t, corev1.PullNever, loaded.NodeRegistration.ImagePullPolicy)
	assert.Equal(t, []string{"9.9.9", "9.9.9"}, []string{loaded.DNS.ImageTag, loaded.Etcd.Local.ImageTag})

	require.Len(t, loaded.BootstrapTokens, 1)
	assert.InDelta(t, 1, loaded.BootstrapTokens[0].TTL.Seconds(), 0.5, "a life of zero would be for ever")
}

func TestKubeadmTakesEverySettingOfTheUsers(t *testing.T) {
	node, cluster := newNode(), newCluster(t)
	node.Host.Status.Facts.Addresses, node.Host.Status.Facts.Container = []string{"2001:db8::10"}, true
	cluster.ControlPlane.Spec.Init.Endpoint = clusterv1.APIEndpoint{Host: "2001:db8::1", Port: 443}
	cluster.Cluster.Spec.ClusterNetwork = clusterv1.ClusterNetwork{
		APIServerPort: 8443, ServiceDomain: "edge.test",
		Pods:     clusterv1.NetworkRanges{CIDRBlocks: []string{"fd00::/56", "10.0.0.0/16"}},
		Services: clusterv1.NetworkRanges{CIDRBlocks: []string{"fd01::/108", "10.1.0.0/16"}},
	}

	settings := &cluster.ControlPlane.Spec.Kubeadm
	settings.FeatureGates = map[string]bool{"RootlessControlPlane": true}
	settings.APIServer.CertSANs = []string{"*.edge.test"}
	settings.APIServer.ExtraVolumes = []v1alpha1.HostPathMount{{Name: "audit", HostPath: "/a", MountPath: "/b", ReadOnly: true, PathType: "File"}}
	settings.ControllerManager.ExtraArgs = v1alpha1.Args{{Name: "v", Value: "1"}}
	settings.Scheduler.ExtraArgs = v1alpha1.Args{{Name: "v", Value: "2"}}
	settings.Etcd.ExtraArgs = v1alpha1.Args{{Name: "a", Value: "3"}, {Name: "a", Value: "4"}}

	loaded := loadInit(t, initOf(t, node, cluster))

	assert.Equal(t, "[2001:db8::1]:443", loaded.ControlPlaneEndpoint)
	assert.Equal(t, kubeadmapi.APIEndpoint{AdvertiseAddress: "2001:db8::10", BindPort: 8443}, loaded.LocalAPIEndpoint)
	assert.Equal(t, kubeadmapi.Networking{
		PodSubnet: "fd00::/56,10.0.0.0/16", ServiceSubnet: "fd01::/108,10.1.0.0/16", DNSDomain: "edge.test",
	}, loaded.Networking)
	assert.Equal(t, settings.FeatureGates, loaded.FeatureGates)
	assert.Equal(t, []string{"*.edge.test"}, loaded.APIServer.CertSANs)
	assert.Equal(t, []kubeadmapi.HostPathMount{{Name: "audit", HostPath: "/a", MountPath: "/b", ReadOnly: true, PathType: "File"}},
		loaded.APIServer.ExtraVolumes)
	assert.Equal(t, []kubeadmapi.Arg{{Name: "v", Value: "1"}}, loaded.ControllerManager.ExtraArgs)
	assert.Equal(t, []kubeadmapi.Arg{{Name: "v", Value: "2"}}, loaded.Scheduler.ExtraArgs)
	assert.Equal(t, []kubeadmapi.Arg{{Name: "a", Value: "3"}, {Name: "a", Value: "4"}}, loaded.Etcd.Local.ExtraArgs)
}

func TestUsersTextStaysText(t *testing.T) {
	cluster := newCluster(t)

	for _, text := range []string{
		`"double" and 'single'`, "a\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n", "---", "\n---\n", "a\r\n...\r\n",
		"key: value # comment", "*alias", "!!binary a", "{{ .Template }} $(command) %s", "true", "0755", "~", " padded ", "",
		strings.Repeat("word --- ", 100),
	} {
		node, given := newNode(), v1alpha1.Args{{Name: "text", Value: text}}
		node.Settings.KubeletExtraArgs, cluster.ControlPlane.Spec.Kubeadm.APIServer.ExtraArgs = given, given

		want := kubeadmapi.Arg{Name: "text", Value: text}
		assert.Equal(t, []kubeadmapi.Arg{want}, loadInit(t, initOf(t, node, cluster)).APIServer.ExtraArgs)
		assert.Contains(t, loadJoin(t, joinOf(t, node)).NodeRegistration.KubeletExtraArgs, want)
	}
}

func TestAWorkerGetsATokenAndNoKey(t *testing.T) {
	order := joinOf(t, newNode())
	loaded := loadJoin(t, order)

	assert.Nil(t, loaded.ControlPlane)
	assert.Equal(t, token, loaded.Discovery.TLSBootstrapToken)

	discovery, err := clientcmd.LoadFromFile(loaded.Discovery.File.KubeConfigPath)
	require.NoError(t, err)

	current := discovery.Contexts[discovery.CurrentContext]
	assert.Equal(t, server, discovery.Clusters[current.Cluster].Server)
	assert.Equal(t, "the authority", string(discovery.Clusters[current.Cluster].CertificateAuthorityData))
	assert.Empty(t, discovery.AuthInfos[current.AuthInfo].ClientKeyData)

	for _, file := range order.GetFiles() {
		assert.NotContains(t, file.GetPath(), "/pki/")
		assert.NotContains(t, string(file.GetContent()), "PRIVATE KEY")
		assert.Equal(t, uint32(0o600), file.GetMode(), file.GetPath())
	}
}

func TestTheFirstMemberGetsTheKeysWhereKubeadmLooksForRootAlone(t *testing.T) {
	order := initOf(t, newNode(), newCluster(t))
	folder, modes := loadInit(t, order).CertificatesDir, map[string]uint32{}

	for _, file := range order.GetFiles() {
		if strings.Contains(string(file.GetContent()), "PRIVATE KEY") {
			modes[strings.TrimPrefix(file.GetPath(), folder+"/")] = file.GetMode()
		}
	}

	assert.Equal(t, map[string]uint32{"ca.key": 0o600, "sa.key": 0o600, "front-proxy-ca.key": 0o600, "etcd/ca.key": 0o600}, modes)
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	node, cluster := newNode(), newCluster(t)
	node.Settings.Labels = map[string]string{"a": "1", "b": "2", "c": "3", "d": "4"}
	node.Host.Status.Facts.Container = true

	for range 10 {
		require.True(t, proto.Equal(initOf(t, node, cluster), initOf(t, node, cluster)))
		require.True(t, proto.Equal(joinOf(t, node), joinOf(t, node)))
	}
}

func TestAControlPlaneIsTaintedUnlessItRunsWorkloads(t *testing.T) {
	node, cluster := newNode(), newCluster(t)
	taints := func() []corev1.Taint { return loadInit(t, initOf(t, node, cluster)).NodeRegistration.Taints }
	own := corev1.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}

	assert.Equal(t, []corev1.Taint{own}, taints())

	own.Value = "mine"
	node.Settings.Taints = []corev1.Taint{own}
	assert.Equal(t, []corev1.Taint{own}, taints(), "a Node with one taint twice is refused")

	node.Settings.Taints, cluster.ControlPlane.Spec.Schedulable = nil, true
	assert.Empty(t, taints())
}

func TestAWorkerRegistersWithItsHostsNameAndPlaceAndItsPoolsShape(t *testing.T) {
	node, taint := newNode(), corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoExecute}
	node.Host.Labels = map[string]string{corev1.LabelTopologyZone: "north", "rack": "private"}
	node.Settings = v1alpha1.NodeBootstrapSpec{
		Labels: map[string]string{"gpu": "yes"}, Taints: []corev1.Taint{taint},
		KubeletExtraArgs: v1alpha1.Args{{Name: "node-ip", Value: "192.0.2.99"}},
	}

	registration := loadJoin(t, joinOf(t, node)).NodeRegistration

	assert.Equal(t, []corev1.Taint{clusterv1.NodeUninitializedTaint, taint}, registration.Taints)
	assert.ElementsMatch(t, []kubeadmapi.Arg{
		{Name: "hostname-override", Value: "n-host"},
		{Name: "node-labels", Value: "gpu=yes,topology.kubernetes.io/zone=north"},
		{Name: "node-ip", Value: "192.0.2.99"},
	}, registration.KubeletExtraArgs)
}

func TestKubeadmAcceptsTheChecksThatItIsToIgnore(t *testing.T) {
	for given, want := range map[string][]string{
		"Swap": {"diravailable--var-lib-etcd", "systemverification", "swap"},
		"All":  {"all"},
	} {
		node := newNode()
		node.Host.Status.Facts.CgroupVersion, node.Settings.IgnorePreflightErrors = 1, []string{given}

		ignored, err := validation.ValidateIgnorePreflightErrors(nil, loadJoin(t, joinOf(t, node)).NodeRegistration.IgnorePreflightErrors)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, ignored.UnsortedList())
	}
}
