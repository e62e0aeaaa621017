package nodeshape_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/test/fixture"
)

func TestWhatIsLeftForPodsFollowsTheKubeletsSettings(t *testing.T) {
	const mebibyte = 1 << 20

	for settings, want := range map[string][4]int64{
		`{}`: {2000, 1948 * mebibyte, 900 * mebibyte, 110},
		`kubeletConfiguration: {maxPods: 50, podsPerCore: 10, kubeReserved: {cpu: 100m}, systemReserved: {cpu: 200m, memory: 1Gi}}`: {
			1700, 924 * mebibyte, 900 * mebibyte, 20,
		},
		`kubeletConfiguration: {reservedSystemCPUs: "1", kubeReserved: {cpu: 100m}}`: {1000, 1948 * mebibyte, 900 * mebibyte, 110},
		`kubeletConfiguration: {evictionHard: {memory.available: 25%}}`:              {2000, 1536 * mebibyte, 1000 * mebibyte, 110},
		`{kubeletConfiguration: {maxPods: 50}, kubeletExtraArgs: [{name: max-pods, value: "7"}, {name: kube-reserved, value: "cpu=9,memory=48Mi"}]}`: {
			0, 1900 * mebibyte, 900 * mebibyte, 7,
		},
	} {
		host := fixture.Host("a")
		host.Status.Facts.Disk = resource.MustParse("1000Mi")

		template := nodeshape.Template{Pool: &clusterv1.MachineDeployment{}}
		require.NoError(t, yaml.UnmarshalStrict([]byte(settings), &template.Bootstrap))

		left := template.Node(host).Status.Allocatable
		assert.Equal(t, want, [4]int64{left.Cpu().MilliValue(), left.Memory().Value(), left.StorageEphemeral().Value(), left.Pods().Value()}, settings)
	}
}

func TestOnlyWhatAllOfAPoolsNodesHaveIsLearned(t *testing.T) {
	template := nodeshape.Template{Pool: &clusterv1.MachineDeployment{}}
	sibling := func(name, rack, gpus string) *corev1.Node {
		host := fixture.Host(name)
		host.Labels[corev1.LabelTopologyZone], host.Annotations = "one", map[string]string{v1alpha1.CapacityAnnotation: "nvidia.com/gpu=" + gpus}

		node := template.Node(host)
		node.Labels["model"], node.Labels["rack"] = "large", rack

		return node
	}

	template.Learned = nodeshape.Learn([]*corev1.Node{sibling("a", "1", "4"), sibling("b", "2", "2")})
	node := template.Node(fixture.Host("c"))

	assert.Equal(t, map[string]string{
		"model": "large", corev1.LabelHostname: "c", corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
	}, node.Labels)
	assert.EqualValues(t, 2, node.Status.Allocatable.Name("nvidia.com/gpu", resource.DecimalSI).Value())
}
