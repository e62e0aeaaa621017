package kubeadm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kubeadmapi "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm"

	"hostler.dev/hostler/internal/bootstrap/kubeadm"
	"hostler.dev/hostler/test/fixture"
)

const virtualIP = "192.0.2.200"

func floating(t *testing.T, endpoint string) kubeadm.Cluster {
	t.Helper()

	cluster := newCluster(t)
	record := cluster.ControlPlane.Spec.Init
	record.Endpoint.Host, record.VirtualIP, record.Direct = endpoint, virtualIP, false

	return cluster
}

func TestAMemberJoinsTheControlPlaneWithTheClustersKeys(t *testing.T) {
	cluster := floating(t, virtualIP)

	order, err := kubeadm.Join(newNode(), discovery, &cluster)
	require.NoError(t, err)

	loaded := loadJoin(t, order)
	assert.Equal(t, kubeadmapi.APIEndpoint{AdvertiseAddress: fixture.Address, BindPort: 6443}, loaded.ControlPlane.LocalAPIEndpoint)
	assert.Equal(t, "node-role.kubernetes.io/control-plane", loaded.NodeRegistration.Taints[0].Key)

	var paths []string
	for _, file := range order.GetFiles() {
		paths = append(paths, file.GetPath())
	}

	assert.Subset(t, paths, []string{"/etc/kubernetes/pki/ca.key", "/etc/kubernetes/pki/etcd/ca.key", "/etc/kubernetes/pki/sa.key"})
}

func TestInitChecksThatTheVirtualIPIsVacantAndServesItBehindANameToo(t *testing.T) {
	order := initOf(t, newNode(), floating(t, "api.test"))

	assert.Equal(t, virtualIP, order.GetVacantAddress())
	assert.Equal(t, []string{virtualIP}, loadInit(t, order).APIServer.CertSANs)
}

func TestOnlyAnOlderKubeadmIsPointedAtItsOwnHostWhileNothingServesTheEndpoint(t *testing.T) {
	cluster := floating(t, virtualIP)
	assert.Empty(t, initOf(t, newNode(), cluster).GetLocalKubeadmConfig())

	cluster.Bundle.Spec.Version = "v1.34.3"
	local := initOf(t, newNode(), cluster).GetLocalKubeadmConfig()

	requireStrict(t, local, 2)
	assert.NotContains(t, string(local), "controlPlaneEndpoint")

	cluster.ControlPlane.Spec.Init.Direct = true
	assert.Empty(t, initOf(t, newNode(), cluster).GetLocalKubeadmConfig())
}
