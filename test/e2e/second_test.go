//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/internal/overview"
)

// killInJoin kills the agent once, at the moment when kubeadm has started the kubelet.
const killInJoin = `systemd-run --quiet --collect sh -c '
until pgrep -x kubelet; do sleep 0.02; done
systemctl kill --signal KILL hostler-agent'`

// ownNetwork makes a node Ready, with pods that reach no other node.
const ownNetwork = `mkdir -p /etc/cni/net.d; cat > /etc/cni/net.d/10-own.conflist <<JSON
{"cniVersion": "1.0.0", "name": "own", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
	"ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
JSON`

func (s *story) secondCluster(t *testing.T, lab lab) {
	lab.must("host", "label", "host-3", "role=control", "topology.kubernetes.io/zone=rack-3")
	lab.must("host", "label", "host-1", "role=work")
	lab.must("host", "label", "host-2", "role=work")
	lab.on("host-1", killInJoin)

	lab.must("kubectl", "apply", "-f", "../../examples/cluster.yaml")
	lab.until(`"state": "Ready"`, "cluster", "show", "example", "-o", "json")

	require.Len(t, lab.readyNodes("example"), 3)
	assert.Equal(t, []string{"host-3"}, lab.hostsOf("example", "control-plane"))
	assert.Contains(t, lab.must("host", "logs", "host-1"), "cleaning up after kubeadm", "the agent was to die in its first join")
	assert.Equal(t, "rack-3", lab.must("kubectl", "get", "cluster", "example", "-o", "jsonpath={.status.failureDomains[*].name}"))

	worker := read[corev1.Node](lab, "cluster", "kubectl", "example", "get", "node", "host-2")
	assert.EqualValues(t, 200, worker.Status.Capacity.Pods().Value())
	assert.Equal(t, "ssd", worker.Labels["example.com/disk"])
	assert.Contains(t, worker.Labels, "node-role.kubernetes.io/worker")

	etcd := read[corev1.Pod](lab, "cluster", "kubectl", "example", "-n", "kube-system", "get", "pod", "etcd-host-3")
	assert.Equal(t, "150m", etcd.Spec.Containers[0].Resources.Requests.Cpu().String())

	assertServiceAcross(lab, "example", "host-1", "host-2")
}

func (s *story) removeByForce(t *testing.T, lab lab) {
	lab.must("lab", "kill", "host-2")

	_, err := lab.Run(t.Context(), "host", "remove", "host-2", "--yes")
	require.ErrorContains(t, err, "--force")

	lab.must("host", "remove", "host-2", "--force", "--yes")
	assert.NotContains(t, lab.readyNodes("example"), "host-2")

	// It was not gone after all. It is refused, and comes back only by a new token, and then only to be wiped.
	lab.must("lab", "start", "host-2")
	lab.until("was removed from the server", "lab", "exec", "host-2", "--", "journalctl", "--unit", "hostler-agent")
	lab.on("host-2", lab.must("token", "create"))
	lab.until("Quarantined", "host", "list", "host-2")
	lab.must("host", "release", "host-2", "--yes")
	lab.assertAsBefore("host-2", s.before["host-2"])
}

func (s *story) deleteWhileOff(t *testing.T, lab lab) {
	lab.must("lab", "kill", "host-1")
	lab.must("cluster", "delete", "example", "--yes", "--no-wait")
	lab.until("host-1 cleans up when its agent connects again", "cluster", "show", "example")

	lab.must("lab", "start", "host-1")
	lab.until("[]", "cluster", "list", "-o", "json")

	for _, host := range []string{"host-1", "host-3"} {
		lab.until("Free", "host", "list", host)
		lab.assertAsBefore(host, s.before[host])
	}

	assert.Equal(t, 4, strings.Count(lab.must("host", "list"), " Free "))
}

func (s *story) singleNode(t *testing.T, lab lab) {
	lab.must("cluster", "create", "solo", "--cni", "none", "--hosts", "role=control", "--endpoint", "host-3.lab.test:6443")

	assert.Equal(t, overview.NeedsNetwork, read[overview.Cluster](lab, "cluster", "show", "solo").State)
	assert.NotContains(t, lab.kubectl("solo", "get", "pods", "-A"), "flannel")

	lab.on("host-3", ownNetwork)

	assertServiceAcross(lab, "solo", "host-3", "host-3")
	lab.until(`"state": "Ready"`, "cluster", "show", "solo", "-o", "json")

	lab.must("cluster", "delete", "solo", "--yes")
	lab.assertAsBefore("host-3", s.before["host-3"])
}
