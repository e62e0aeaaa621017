package blueprint_test

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/reconcile"
)

// parse reads a name and flags, as they follow a command.
func parse(t *testing.T, line string, addFlags func(*pflag.FlagSet)) (name string) {
	t.Helper()

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addFlags(flags)
	require.NoError(t, flags.Parse(strings.Fields(line+" --version v1.36.3")))

	return flags.Arg(0)
}

func cluster(t *testing.T, line string) ([]client.Object, error) {
	t.Helper()

	told := blueprint.Cluster{Namespace: "edge"}
	told.Name = parse(t, line, told.AddFlags)

	return told.Objects()
}

func pool(t *testing.T, line string) ([]client.Object, error) {
	t.Helper()

	told := blueprint.Pool{Namespace: "edge", Cluster: "demo"}
	told.Name = parse(t, line, told.AddFlags)

	return told.Objects()
}

func find[T client.Object](t *testing.T, objects []client.Object, name string) (found T) {
	t.Helper()

	for _, object := range objects {
		if typed, ok := object.(T); ok && object.GetName() == name {
			found = typed
		}
	}

	require.NotNil(t, found, "%T %s", found, name)

	return found
}

func TestEachObjectComesAfterThoseThatItRefersTo(t *testing.T) {
	objects, err := cluster(t, "demo --workers 2")
	require.NoError(t, err)

	var made []clusterv1.ContractVersionedObjectReference

	for _, object := range objects {
		switch typed := object.(type) {
		case *v1alpha1.ControlPlane:
			assert.Contains(t, made, typed.Spec.MachineTemplate.Spec.InfrastructureRef)
		case *clusterv1.Cluster:
			assert.Contains(t, made, typed.Spec.InfrastructureRef)
			assert.Contains(t, made, typed.Spec.ControlPlaneRef)
		case *clusterv1.MachineHealthCheck:
			assert.Contains(t, made, reconcile.Reference("Cluster", typed.Spec.ClusterName))
		case *clusterv1.MachineDeployment:
			assert.Contains(t, made, typed.Spec.Template.Spec.InfrastructureRef)
			assert.Contains(t, made, typed.Spec.Template.Spec.Bootstrap.ConfigRef)
		}

		kinds, _, err := reconcile.NewScheme().ObjectKinds(object)
		require.NoError(t, err)
		assert.Equal(t, "edge", object.GetNamespace())

		made = append(made, reconcile.Reference(kinds[0].Kind, object.GetName()))
	}

	assert.Len(t, made, 8)
}

func TestTheControlPlaneRunsWorkloadsOnlyWithoutWorkers(t *testing.T) {
	for line, want := range map[string]bool{"demo": true, "demo --workers 1": false} {
		objects, err := cluster(t, line)
		require.NoError(t, err)
		assert.Equal(t, want, find[*v1alpha1.ControlPlane](t, objects, "demo-control-plane").Spec.Schedulable, line)
	}
}

func TestFlagsReachThePartsThatTheyName(t *testing.T) {
	objects, err := cluster(t, "demo --hosts site=a --control-plane-hosts disk=ssd --san b,a,b --feature-gate A=true,B=false "+
		"--apiserver-arg --plugins=a=1,b --etcd-arg quota=1 --kubelet-arg v=2")
	require.NoError(t, err)

	selected := func(name string) map[string]string {
		return find[*v1alpha1.HostMachineTemplate](t, objects, name).Spec.Template.Spec.HostSelector.MatchLabels
	}
	settings := find[*v1alpha1.ControlPlane](t, objects, "demo-control-plane").Spec
	workers := find[*v1alpha1.NodeBootstrapTemplate](t, objects, "demo-workers").Spec.Template.Spec
	gates := v1alpha1.Arg{Name: "feature-gates", Value: "A=true,B=false"}

	assert.Equal(t, map[string]string{"disk": "ssd"}, selected("demo-control-plane"))
	assert.Equal(t, map[string]string{"site": "a"}, selected("demo-workers"))
	assert.Equal(t, []string{"a", "b"}, settings.Kubeadm.APIServer.CertSANs)
	assert.Equal(t, v1alpha1.Args{gates, {Name: "plugins", Value: "a=1,b"}}, settings.Kubeadm.APIServer.ExtraArgs)
	assert.Equal(t, v1alpha1.Args{gates}, settings.Kubeadm.Scheduler.ExtraArgs)
	assert.Equal(t, v1alpha1.Args{{Name: "quota", Value: "1"}}, settings.Kubeadm.Etcd.ExtraArgs, "etcd has gates of its own")
	assert.Equal(t, v1alpha1.Args{gates, {Name: "v", Value: "2"}}, settings.Node.KubeletExtraArgs)
	assert.Equal(t, settings.Node.KubeletExtraArgs, workers.KubeletExtraArgs)
}

func TestAnEndpointIsTakenAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{
		"API.test": "api.test:6443", "https://api.test:443/": "api.test:443", "192.0.2.1": "192.0.2.1:6443",
		"2001:db8::1": "[2001:db8::1]:6443", "[2001:db8::1]": "[2001:db8::1]:6443", "[2001:db8::1]:443": "[2001:db8::1]:443",
	} {
		objects, err := cluster(t, "demo --endpoint "+text)
		require.NoError(t, err)
		assert.Equal(t, want, find[*v1alpha1.HostCluster](t, objects, "demo").Spec.ControlPlaneEndpoint.String())
	}
}

func TestABadClusterIsRefusedWithTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"Demo":                                      "cannot name a cluster",
		"a.b":                                       "cannot name a cluster",
		strings.Repeat("a", 50):                     "at most 49",
		"demo --workers -1":                         "from 0 to 5000",
		"demo --workers 5001":                       "from 0 to 5000",
		"demo --cni calico":                         "use flannel, or none",
		"demo --hosts a=b=c":                        "not a label selector",
		"demo --control-plane-hosts cpus>4":         "compares with < or >",
		"demo --endpoint api.test:0":                "--endpoint",
		"demo --endpoint api.test:65536":            "--endpoint",
		"demo --endpoint http://api.test":           "--endpoint",
		"demo --feature-gate A":                     "--feature-gate",
		"demo --etcd-arg quota":                     "--etcd-arg",
		"demo --pod-cidr 10.96.0.0/16":              "overlaps",
		"demo --pod-cidr 10.244.0.0/25":             "each node takes one",
		"demo --pod-cidr 10.244.0.0/24 --workers 1": "each node takes one",
	} {
		_, err := cluster(t, line)
		assert.ErrorContains(t, err, want, line)
	}
}

func TestABadPoolIsRefusedWithTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"control-plane":                           "belongs to the control plane",
		strings.Repeat("a", 59):                   "at most 58",
		"gpu --node-label a":                      "not KEY=VALUE",
		"gpu --node-label a=b,c=d":                "not a label",
		"gpu --node-label a=b --node-label a=c":   "two values",
		"gpu --node-label kubernetes.io/role=a":   "keeps kubernetes.io/role for itself",
		"gpu --node-label hostler.dev/pool=other": "hostler.dev/pool",
		"gpu --taint a=b":                         "--taint",
		"gpu --taint a=b:Never":                   "--taint",
		"gpu --taint a:NoSchedule-":               "--taint",
	} {
		_, err := pool(t, line)
		assert.ErrorContains(t, err, want, line)
	}
}

func TestALabelThatAKubeletMayNotSetGoesByWayOfTheMachine(t *testing.T) {
	objects, err := pool(t, "gpu --node-label a=b --node-label node-role.kubernetes.io/gpu= --taint gpu=yes:NoSchedule")
	require.NoError(t, err)

	node := find[*v1alpha1.NodeBootstrapTemplate](t, objects, "demo-gpu").Spec.Template.Spec
	deployment := find[*clusterv1.MachineDeployment](t, objects, "demo-gpu").Spec

	assert.Equal(t, map[string]string{"a": "b", v1alpha1.PoolLabel: "gpu"}, node.Labels)
	assert.Equal(t, []corev1.Taint{{Key: "gpu", Value: "yes", Effect: corev1.TaintEffectNoSchedule}}, node.Taints)
	assert.Contains(t, deployment.Template.Labels, "node-role.kubernetes.io/gpu")
	assert.NotContains(t, deployment.Selector.MatchLabels, "node-role.kubernetes.io/gpu")
	assert.Subset(t, deployment.Template.Labels, deployment.Selector.MatchLabels)
}

func TestASelectorPicksTheHostsThatKubectlWould(t *testing.T) {
	for _, text := range []string{"", "a", "!a", "a=", "a=1", "a==1,b!=2", "a=1,a=2", "a in (1,2),b notin (2)", "a in (1),a!=1"} {
		kubectls, err := labels.Parse(text)
		require.NoError(t, err)

		parsed, err := blueprint.ParseSelector(text)
		require.NoError(t, err)

		stored, err := metav1.LabelSelectorAsSelector(&parsed)
		require.NoError(t, err)

		for _, host := range []labels.Set{{}, {"a": ""}, {"a": "1"}, {"a": "2"}, {"a": "1", "b": "2"}, {"a": "2", "b": "1"}} {
			assert.Equal(t, kubectls.Matches(host), stored.Matches(host), "%q on %v", text, host)
		}
	}
}

func TestTheYAMLOfADryRunReadsBackAsTheSameObjects(t *testing.T) {
	objects, err := blueprint.Cluster{
		Namespace: "edge", Name: "demo", Version: "v1.36.3", ControlPlanes: 1, CNI: "none", EtcdArgs: []string{"a=\"b\"\n---\nc: d"},
	}.Objects()
	require.NoError(t, err)

	text, err := blueprint.YAML(objects)
	require.NoError(t, err)
	assert.NotContains(t, string(text), "\nstatus:")

	documents := strings.Split(string(text), "\n---\n")
	require.Len(t, documents, len(objects))

	decoder := serializer.NewCodecFactory(reconcile.NewScheme(), serializer.EnableStrict).UniversalDeserializer()

	for i, document := range documents {
		decoded, _, err := decoder.Decode([]byte(document), nil, nil)
		require.NoError(t, err)
		assert.Equal(t, objects[i], decoded)
	}
}
