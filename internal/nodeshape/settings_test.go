package nodeshape_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/test/fixture"
)

type spec = v1alpha1.ControlPlaneSpec

func hash(t *testing.T, change func(*spec)) string {
	t.Helper()

	settings := fixture.ControlPlane().Spec
	change(&settings)

	sum, err := nodeshape.SettingsHash(settings)
	require.NoError(t, err)

	return sum
}

// If this fails, an upgrade of Hostler would make every control plane look outdated. A new field must be left out when it is empty.
func TestTheSettingsHashThatStoredMachinesCarryNeverChanges(t *testing.T) {
	assert.Equal(t, "b33d2f6538f28af1", hash(t, func(*spec) {}))

	assert.Equal(t, "3f1dc7ed7abe129c", hash(t, func(s *spec) {
		arguments := v1alpha1.Args{{Name: "v", Value: "2"}}
		component := v1alpha1.ComponentSettings{
			ExtraArgs: arguments, ExtraVolumes: []v1alpha1.HostPathMount{{Name: "a", HostPath: "/a", MountPath: "/b"}},
		}

		s.Schedulable = true
		s.Kubeadm = v1alpha1.KubeadmSettings{
			APIServer:         v1alpha1.APIServerSettings{ComponentSettings: component, CertSANs: []string{"api.test"}},
			ControllerManager: component, Scheduler: component, Etcd: v1alpha1.EtcdSettings{ExtraArgs: arguments},
			FeatureGates: map[string]bool{"A": true, "B": false},
		}
		s.Node = v1alpha1.NodeBootstrapSpec{
			Labels: map[string]string{"a": "b"}, Taints: []corev1.Taint{{Key: "a", Effect: corev1.TaintEffectNoSchedule}},
			KubeletExtraArgs: arguments, KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"maxPods": 50}`)},
			Patches: []v1alpha1.Patch{{Target: "etcd", Type: "merge", Patch: "{}"}}, IgnorePreflightErrors: []string{"Swap"},
		}
	}))
}

func TestOnlyWhatAMachineIsMadeFromOutdatesIt(t *testing.T) {
	for name, test := range map[string]struct {
		change   func(*spec)
		outdates bool
	}{
		"the version":     {func(s *spec) { s.Version = "v1.36.4" }, false},
		"the template":    {func(s *spec) { s.MachineTemplate.Spec.InfrastructureRef.Name = "other" }, true},
		"an argument":     {func(s *spec) { s.Kubeadm.Etcd.ExtraArgs = v1alpha1.Args{{Name: "a"}} }, true},
		"the init record": {func(s *spec) { s.Init = &v1alpha1.InitRecord{Committed: true} }, false},
		"the endpoint":    {func(s *spec) { s.ControlPlaneEndpoint.Host = "api.test" }, false},
		"the replicas":    {func(s *spec) { s.Replicas = new(int32(1)) }, false},
		"an empty list":   {func(s *spec) { s.Kubeadm.APIServer.CertSANs = []string{} }, false},
		"an empty map":    {func(s *spec) { s.Node.Labels = map[string]string{} }, false},
	} {
		assert.Equal(t, test.outdates, hash(t, test.change) != hash(t, func(*spec) {}), name)
	}
}
