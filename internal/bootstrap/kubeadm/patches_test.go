package kubeadm_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bootstrap/kubeadm"
	"hostler.dev/hostler/test/fixture"
)

const kubelet = "kubeletconfiguration"

func kubeletOf(t *testing.T, node kubeadm.Node) kubeletv1beta1.KubeletConfiguration {
	t.Helper()

	return patched(t, joinOf(t, node), kubelet, kubeletv1beta1.KubeletConfiguration{ClusterDomain: "kept"})
}

func TestAPlainHostsKubeletGainsOnlyItsProviderID(t *testing.T) {
	want := kubeletv1beta1.KubeletConfiguration{ClusterDomain: "kept", ProviderID: "hostler://default/n-host/n-claim"}

	assert.Empty(t, cmp.Diff(want, kubeletOf(t, newNode())))
}

func TestUsersSettingsWinOverHostlersButForTheProviderID(t *testing.T) {
	node := newNode()
	node.Host.Status.Facts.CgroupVersion, node.Host.Status.Facts.Container = 1, true
	node.Settings.KubeletConfiguration = &runtime.RawExtension{
		Raw: []byte(`{"imageGCHighThresholdPercent":70,"maxPods":50,"providerID":"mine","podLogsDir":"/a\n---\n\"\u003cb"}`),
	}
	node.Settings.Patches = []v1alpha1.Patch{
		{Target: kubelet, Patch: "maxPods: 60"},
		{Target: kubelet, Type: "json", Patch: `[{"op": "replace", "path": "/providerID", "value": "mine"}]`},
	}

	result := kubeletOf(t, node)

	assert.Equal(t, new(false), result.FailCgroupV1)
	assert.Equal(t, new(int32(70)), result.ImageGCHighThresholdPercent)
	assert.Equal(t, int32(60), result.MaxPods)
	assert.Equal(t, "/a\n---\n\"<b", result.PodLogsDir)
	assert.Equal(t, node.Host.Spec.Claim.ProviderID, result.ProviderID)
}

func TestAsManyPatchesAsAreAllowedApplyInTheOrderGiven(t *testing.T) {
	var want []string

	node := newNode()
	node.Settings.KubeletConfiguration = &runtime.RawExtension{Raw: []byte(`{"clusterDNS":[]}`)}

	for i := range 32 {
		want = append(want, fmt.Sprint(i))
		node.Settings.Patches = append(node.Settings.Patches, v1alpha1.Patch{
			Target: kubelet, Type: "json", Patch: fmt.Sprintf(`[{"op": "add", "path": "/clusterDNS/-", "value": "%d"}]`, i),
		})
	}

	assert.Equal(t, want, kubeletOf(t, node).ClusterDNS)
}

func TestCoreDNSReachesTheAPIDirectlyAndStillTakesUsersPatches(t *testing.T) {
	var deployment appsv1.Deployment

	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "coredns", Image: "kept"}}
	node := newNode()
	node.Settings.Patches = []v1alpha1.Patch{{Target: "corednsdeployment", Patch: "spec: {replicas: 5}"}}

	result := patched(t, initOf(t, node, newCluster(t)), "corednsdeployment", deployment)

	assert.Equal(t, new(int32(5)), result.Spec.Replicas)
	assert.Equal(t, []corev1.Container{{Name: "coredns", Image: "kept", Env: []corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: fixture.Address}, {Name: "KUBERNETES_SERVICE_PORT", Value: "6443"},
	}}}, result.Spec.Template.Spec.Containers)
}

func TestCoreDNSIsNotPointedAtANameThatOnlyItsHostMayKnow(t *testing.T) {
	cluster := newCluster(t)
	cluster.ControlPlane.Spec.Init.Endpoint.Host = "api.example.test"

	for _, file := range initOf(t, newNode(), cluster).GetFiles() {
		assert.NotContains(t, file.GetPath(), "corednsdeployment")
	}
}
