package integration_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// badCommand is a command line, split at spaces, and what its refusal has to say.
type badCommand struct{ line, cause string }

func TestABadClusterIsRefusedAndNothingIsCreated(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	for _, test := range []badCommand{
		{"demo --wrokers 2", "unknown flag: --wrokers"},
		{"Demo_1", "cannot name a cluster"},
		{text(50), "at most 49"},
		{"demo --version 1.36", "write all three numbers"},
		{"demo --version v1.35.0", "hostler bundle build --version v1.35.0"},
		{"demo --workers -1", "from 0 to 5000"},
		{"demo --hosts rack==(a", "not a label selector"},
		{"demo --control-plane-hosts =a", "not a label selector"},
		{"demo --endpoint 127.0.0.1:70000", "port from 1 to 65535"},
		{"demo --endpoint 127.0.0.300:6443", "must be an IP address"},
		{"demo --san not_a_name", "must be an IP address"},
		{"demo --pod-cidr 10.244.0.0", `"10.244.0.0"`},
		{"demo --pod-cidr 10.96.0.0/16", "overlaps the Service subnet"},
		{"demo --pod-cidr 10.96.0.0/16 --dry-run", "overlaps the Service subnet"},
		{"demo --control-planes 2", "use 1 or 3"},
		{"demo --control-planes 3", "add --virtual-ip"},
		{"demo --virtual-ip 10.96.0.9", "inside 10.96.0.0/12"},
		{"demo --etcd-arg enable-grpc-gateway=false", "has to stay true"},
		{"demo --repair-limit 2", "add --repair"},
		{"demo --cni calico", "use flannel, or none"},
		{"demo --kubelet-arg provider-id=mine", "Hostler sets it"},
	} {
		tenant.refuses(test.cause, strings.Fields("cluster create --no-wait "+test.line)...)
	}

	assert.Empty(t, tenant.objects(t))
}

func TestAPodSubnetMustHoldANodesShare(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	tenant.refuses("is not a feature gate", "cluster", "create", "demo", "--feature-gate", "InPlacePodVerticalScalin=true", "--no-wait")
	tenant.refuses("ranges of /24", "cluster", "create", "demo", "--pod-cidr", "10.244.0.0/25", "--no-wait")
	tenant.awaitOnly()

	tenant.must("cluster", "create", "demo", "--pod-cidr", "10.244.0.0/25", "--controller-manager-arg", "node-cidr-mask-size-ipv4=27", "--no-wait")
	tenant.refuses("must hold from 5", "pool", "scale", "demo", "workers", "4", "--no-wait")
	tenant.refuses("must hold from 5", "pool", "add", "demo", "more", "--replicas", "4", "--no-wait")
}

func TestABadPoolIsRefusedAndNothingIsCreated(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")

	for _, test := range []badCommand{
		{"pool add absent extra", `no cluster "absent"`},
		{"pool add demo extra_1", "cannot name a pool"},
		{"pool add demo workers", "has a pool workers already"},
		{"pool add demo extra --taint gpu=true:Never", "NoSchedule, PreferNoSchedule or NoExecute"},
		{"pool add demo extra --node-label gpu", "not KEY=VALUE"},
		{"pool add demo extra --hosts a>1", "compares with < or >"},
		{"pool add demo extra --version 1.36.2", "no bundle"},
		{"pool scale demo workers many", "not a number"},
		{"pool scale demo extra 1", `no pool "extra"`},
		{"cluster create demo", "exists already"},
	} {
		tenant.refuses(test.cause, strings.Fields(test.line+" --no-wait")...)
	}

	assert.Empty(t, slices.DeleteFunc(tenant.objects(t), func(name string) bool { return !strings.Contains(name, "extra") }))
}

func TestABadTokenIsRefusedAndNothingIsCreated(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	for _, test := range []badCommand{
		{"--ttl 0s", "--ttl must be more than 0"},
		{"--ttl 1000h", "at most 168h"},
		{"--uses 0", "--uses must be from 1"},
		{"--label rack=a/b", "not a label"},
	} {
		tenant.refuses(test.cause, strings.Fields("token create "+test.line)...)
	}

	assert.Empty(t, tenant.objects(t))

	tenant.namespace = "absent"
	tenant.refuses("there is no namespace absent", "token", "create")
}

// kubectl sends each object by itself, so each case is the one object that is at fault.
func TestABadManifestIsRefusedAndNothingIsCreated(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	documents := strings.Split(tenant.must("cluster", "create", "demo", "--dry-run", "--hosts", "rack=a", "--endpoint", "127.0.0.1:1"), "---\n")

	for _, test := range []struct{ name, kind, good, bad, cause string }{
		{"unknown field", "ControlPlane", "replicas:", "replica:", `unknown field "spec.replica"`},
		{"name", "Cluster", "\n  name: demo\n", "\n  name: Demo_1\n", "metadata.name"},
		{"long name", "Cluster", "\n  name: demo\n", "\n  name: " + text(64) + "\n", "63"},
		{"version", "ControlPlane", bundleVersion, "latest", "spec.version"},
		{"control plane's bundle", "ControlPlane", bundleVersion, "v1.35.0", "hostler bundle build --version v1.35.0"},
		{"pool's bundle", "MachineDeployment", bundleVersion, "v1.35.0", "hostler bundle build --version v1.35.0"},
		{"selector", "HostMachineTemplate", "rack: a", "rack: a b", "hostSelector.matchLabels"},
		{"address", "HostCluster", "127.0.0.1", "127.0.0.300", "must be an IP address"},
		{"virtual IP", "HostCluster", "\nspec:\n", "\nspec:\n  virtualIP: 127.0.0.1\n", "is a loopback address"},
		{"even replicas", "ControlPlane", "replicas: 1", "replicas: 2", "must be 1, 3, 5, 7 or 9"},
		{"port", "HostCluster", "port: 1", "port: 70000", "controlPlaneEndpoint.port"},
		{"taint", "NodeBootstrapTemplate", "\n    spec:\n", "\n    spec:\n      taints: [{key: gpu, effect: Never}]\n", `Unsupported value: "Never"`},
		{"kubelet setting", "NodeBootstrapTemplate", "\n    spec:\n", "\n    spec:\n      kubeletConfiguration: {maxPod: 9}\n", `unknown field "maxPod"`},
		{"subnets", "Cluster", v1alpha1.DefaultPodSubnet, "10.96.0.0/16", "overlaps the Service subnet"},
	} {
		t.Run(test.name, func(t *testing.T) {
			index := slices.IndexFunc(documents, func(document string) bool { return strings.Contains(document, "\nkind: "+test.kind+"\n") })
			require.GreaterOrEqual(t, index, 0)
			require.Contains(t, documents[index], test.good)

			done := tenant.in(t).apply(strings.Replace(documents[index], test.good, test.bad, 1))
			assert.Equal(t, 1, done.code)
			assert.Contains(t, done.stderr, test.cause)
		})
	}

	assert.Empty(t, tenant.objects(t))
}

func TestTheProgramSaysItsVersionAndNoOtherCommandTakesThatFlag(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	assert.Equal(t, "hostler version "+tenant.must("version"), tenant.run(t, "", "--version").stdout)
	tenant.refuses("unknown flag: --version", "host", "list", "--version=v1.36.3")
}

func TestAVersionNeedsNoLeadingV(t *testing.T) {
	t.Parallel()

	bare := strings.TrimPrefix(bundleVersion, "v")

	byCommand := newTenant(t)
	byCommand.must("cluster", "create", "demo", "--version", bare, "--no-wait")

	byManifest := newTenant(t)
	manifest := byManifest.must("cluster", "create", "demo", "--dry-run")
	require.Equal(t, 2, strings.Count(manifest, bundleVersion))

	done := byManifest.apply(strings.ReplaceAll(manifest, bundleVersion, bare))
	require.Zero(t, done.code, done.stderr)

	for _, tenant := range []tenant{byCommand, byManifest} {
		var (
			controlPlane v1alpha1.ControlPlane
			workers      clusterv1.MachineDeployment
		)

		require.NoError(t, tenant.api.Get(t.Context(), tenant.key("demo-control-plane"), &controlPlane))
		require.NoError(t, tenant.api.Get(t.Context(), tenant.key("demo-workers"), &workers))
		assert.Equal(t, bundleVersion, controlPlane.Spec.Version)
		assert.Equal(t, bundleVersion, workers.Spec.Template.Spec.Version)
	}
}
