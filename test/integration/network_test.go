package integration_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
)

func TestTheNodeNetworkPicksEachHostsAddress(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.connected("single").awaitState(v1alpha1.HostFree)

	double := tenant.connected("double")
	double.report.Facts.Addresses = append(double.report.Facts.Addresses, "203.0.113.9", "198.51.100.9")
	double.report.Facts.Networks = []string{"192.0.2.0/24", "203.0.113.0/24", "198.51.100.0/24"}
	double.send()
	double.await(func(t *assert.CollectT, host *v1alpha1.Host) {
		assert.Contains(t, host.Status.Facts.Addresses, "198.51.100.9")
	})

	for flags, cause := range map[string]string{
		"--node-network 198.18.0.0/24":                            "no host has an address in the node network 198.18.0.0/24",
		"--node-network 198.51.100.9/24":                          "its network is 198.51.100.0/24",
		"--node-network 198.51.100.0/24 --virtual-ip 192.0.2.200": "is outside 198.51.100.0/24",
	} {
		tenant.refuses(cause, strings.Fields("cluster create demo --no-wait "+flags)...)
	}

	tenant.must("cluster", "create", "demo", "--workers", "2", "--control-plane-hosts", "absent", "--no-wait",
		"--node-network", "198.18.0.0/24,198.51.100.0/24,203.0.113.0/24")

	assert.Equal(t, "198.51.100.9", double.install().GetInstall().GetNodeAddress())
	tenant.awaitShortage("single is without an address in the node network 198.18.0.0/24, 198.51.100.0/24")
	tenant.refuses("nodeNetworks cannot change", "kubectl", "patch", "hostcluster", "demo", "--type", "merge", "-p", `{"spec": {"nodeNetworks": null}}`)
}

func TestAClustersProxyGoesWithItAndItsPasswordIsInSecretsOnly(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--proxy", "http://me:hush@127.0.0.1:1", "--no-proxy", ".example.com", "--no-wait")
	tenant.must("config", "status", "demo", "--wait")

	stored := tenant.must("kubectl", "get", "hostler", "-o", "yaml")
	assert.Contains(t, stored, v1alpha1.DefaultServiceSubnet)
	assert.NotContains(t, stored, "hush")

	tenant.refuses("has not joined", "cluster", "detach", "demo", "--yes")
	tenant.refuses("has not started yet", "cluster", "export", "demo")

	tenant.must("cluster", "delete", "demo", "--yes")
	tenant.awaitOnly()
}
