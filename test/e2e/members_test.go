//go:build e2e

package e2e_test

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/driver"
)

// Each highly available cluster is called ha.
const (
	ha             = "ha"
	haControlPlane = "ha-control-plane"
	virtualIP      = "10.77.0.200"
)

func (l lab) controlPlane() v1alpha1.ControlPlane {
	l.t.Helper()

	return read[v1alpha1.ControlPlane](l, "kubectl", "get", "controlplane", haControlPlane)
}

// members waits until the control plane is ready with so many healthy members and none of the shunned, and returns their hosts.
func (l lab) members(count int, shunned ...string) (hosts []string) {
	l.t.Helper()

	l.eventually(2*tick, func(t *assert.CollectT, l tryLab) {
		controlPlane := l.controlPlane()
		require.NoError(t, driver.Whole(&controlPlane, count))

		hosts = nil

		for _, member := range controlPlane.Status.Etcd.Members {
			require.NotContains(t, shunned, member.Name)

			hosts = append(hosts, member.Name)
		}
	})

	slices.Sort(hosts)

	return hosts
}

// ranInit returns those of the hosts on which kubeadm init ran.
func (l lab) ranInit(hosts []string) []string {
	l.t.Helper()

	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool {
		return !strings.Contains(l.must("host", "logs", host), "kubeadm init --config")
	})
}

// holders asks the hosts themselves which of them have the virtual IP.
func (l lab) holders(hosts ...string) []string {
	l.t.Helper()

	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !strings.Contains(l.on(host, "ip -o -4 address"), virtualIP+"/") })
}

func (l lab) machineOn(host string) string {
	l.t.Helper()

	return read[v1alpha1.Host](l, "kubectl", "get", "host", host).Spec.Claim.MachineName
}

func (l lab) writeData() {
	l.t.Helper()
	l.kubectl(ha, "create", "configmap", "precious", "--from-literal", "value=written before")
}

func (l lab) assertData() {
	l.t.Helper()
	l.until("written before", "cluster", "kubectl", ha, "get", "configmap", "precious", "--request-timeout", "3s", "-o", "jsonpath={.data.value}")
}

func (l lab) probe(from string) *driver.Probe {
	l.t.Helper()

	probe, err := l.Probe(l.t.Context(), from, virtualIP+":6443")
	require.NoError(l.t, err)

	return probe
}

func other(hosts []string, than ...string) string {
	return hosts[slices.IndexFunc(hosts, func(host string) bool { return !slices.Contains(than, host) })]
}
