package integration_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	// virtualIP is from a range for documentation. No cluster that has it gets as far as being dialled.
	virtualIP = "192.0.2.200"
	// closedEndpoint is where a cluster that may be dialled is.
	closedEndpoint = "127.0.0.1:1"
)

// patch merges JSON into the stored object of that name.
func (n tenant) patch(object client.Object, name, patch string) error {
	object.SetNamespace(n.namespace)
	object.SetName(name)

	return n.api.Patch(n.t.Context(), object, client.RawPatch("application/merge-patch+json", []byte(patch)))
}

func TestAVirtualIPThatNoHostCouldHoldIsRefusedAndNothingIsCreated(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")

	host.report.Facts.Addresses, host.report.Facts.Networks = []string{host.address.String(), "192.0.2.10"}, []string{"192.0.2.0/24"}
	host.send()
	host.await(func(c *assert.CollectT, host *v1alpha1.Host) { assert.NotEmpty(c, host.Status.Facts.Networks) })

	for address, cause := range map[string]string{
		"192.0.2.10": "an address of the host host", "192.0.2.255": "the broadcast address of 192.0.2.0/24", "198.51.100.7": "(192.0.2.0/24)",
	} {
		tenant.refuses(cause, "cluster", "create", "demo", "--control-planes", "3", "--virtual-ip", address, "--no-wait")
	}

	tenant.awaitOnly("Host/", "Secret/enrolment-token-")
	assert.Contains(t, tenant.must("cluster", "create", "demo", "--virtual-ip", virtualIP, "--dry-run"), "virtualIP: "+virtualIP)
}

func TestAVirtualIPServesOneClusterOfANamespaceAndNeverChanges(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--control-planes", "3", "--virtual-ip", virtualIP, "--no-wait")
	assert.Regexp(t, `Virtual IP: +`+virtualIP+`, held by no`, tenant.must("cluster", "show", "demo"))

	tenant.refuses("the virtual IP of the HostCluster demo", "cluster", "create", "second", "--virtual-ip", virtualIP, "--no-wait")
	newTenant(t).must("cluster", "create", "second", "--virtual-ip", virtualIP, "--dry-run")

	for _, value := range []string{`"192.0.2.201"`, "null"} {
		assert.ErrorContains(t, tenant.patch(&v1alpha1.HostCluster{}, "demo", `{"spec":{"virtualIP":`+value+`}}`), "virtualIP cannot change")
	}
}

func TestSeveralReplicasWithNoStableAddressAreRefusedInAManifest(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	manifest := tenant.must("cluster", "create", "demo", "--dry-run")
	require.Equal(t, 1, strings.Count(manifest, "replicas: 1"))

	done := tenant.apply(strings.Replace(manifest, "replicas: 1", "replicas: 3", 1))
	assert.Equal(t, 1, done.code)
	assert.Contains(t, done.stderr, "with a virtualIP or a controlPlaneEndpoint")
	assert.NotContains(t, tenant.objects(t), "Cluster/demo")
}

func TestAClustersEndpointIsFilledInAndThenCannotChange(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--endpoint", closedEndpoint, "--no-wait")

	eventually(t, func(c *assert.CollectT) {
		var cluster clusterv1.Cluster

		require.NoError(c, tenant.api.Get(t.Context(), tenant.key("demo"), &cluster))
		assert.Equal(c, closedEndpoint, cluster.Spec.ControlPlaneEndpoint.String())
	})

	for _, change := range []string{`"controlPlaneEndpoint":{"port":2}`, `"controlPlaneEndpoint":null`, `"clusterNetwork":{"apiServerPort":2}`} {
		assert.ErrorContains(t, tenant.patch(&clusterv1.Cluster{}, "demo", `{"spec":{`+change+`}}`), "cannot change", change)
	}
}
