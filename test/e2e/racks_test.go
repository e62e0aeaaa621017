//go:build e2e

package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	// The worker can reach the server and the registry only through the proxy.
	proxied  = "host-4"
	occupied = "host-5"

	proxyURL   = "http://rack:s3cret@10.77.0.1:8888"
	secondVIP  = "10.78.0.200"
	proxySetup = "Listen 10.77.0.1\nPort 8888\nConnectPort 7443\nBasicAuth rack s3cret\nLogLevel Connect\n"
)

// toolkit adds a runtime to containerd, as a GPU toolkit does.
const toolkit = `mkdir -p /etc/containerd/conf.d; cat > /etc/containerd/conf.d/99-toolkit.toml <<TOML
version = 3
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.toolkit]
runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.toolkit.options]
SystemdCgroup = true
TOML`

var rackMembers = []string{"host-1", "host-2", "host-3"}

// racks is what the steps of the test know of those before.
type racks struct{ container string }

func TestHostsAsTheyComeInRealRacks(t *testing.T) {
	lab, story := startLab(t, 0), &racks{}

	for _, host := range rackMembers {
		lab.must("lab", "add", host, "--second-nic", "--label", "role=control")
	}

	lab.must("lab", "add", proxied, "--second-nic", "--no-enrol")
	lab.must("lab", "add", occupied, "--second-nic", "--no-enrol")

	lab.step("a host with Debian's containerd is reported", story.enrolOccupied)
	lab.step("a host enrols through a proxy", story.enrolProxied)
	lab.step("the cluster forms on the second card", story.create)
	lab.step("an add-on arrives through a ClusterResourceSet", story.addOn)
	lab.step("a colleague's kubeconfig has the rights of its group", story.colleague)
	lab.step("a local volume and a disk under the kubelet's folder survive release", story.release)
	lab.step("a reinstalled host takes its name and labels back", story.reinstall)
	lab.step("a worker's maintenance waits for a PodDisruptionBudget", story.maintain)
	lab.step("a detached cluster serves with the agents gone", story.detach)
	lab.step("the other runtime's container has run throughout", story.undisturbed)
}

const ownersContainer = "ctr task list --quiet; pgrep -x sleep; pgrep -x containerd"

func (s *racks) undisturbed(t *testing.T, lab lab) {
	assert.Equal(t, s.container, lab.on(occupied, ownersContainer))
}

func (s *racks) enrolOccupied(t *testing.T, lab lab) {
	download := exec.CommandContext(t.Context(), "apt-get", "download", "-o", "APT::Sandbox::User=root", "containerd", "runc")
	download.Dir = t.TempDir()

	output, err := download.CombinedOutput()
	require.NoError(t, err, "%s", output)

	packages, err := filepath.Glob(filepath.Join(download.Dir, "*.deb"))
	require.NoError(t, err)
	require.Len(t, packages, 2)

	for _, path := range packages {
		content, err := os.ReadFile(path)
		require.NoError(t, err)

		_, err = lab.Feed(t.Context(), string(content), "lab", "exec", occupied, "--", "dd", "status=none", "of=/tmp/"+filepath.Base(path))
		require.NoError(t, err)
	}

	lab.on(occupied, `dpkg --install /tmp/*.deb; systemctl start containerd
ctr image pull --hosts-dir /etc/containerd/certs.d lab.test/busybox:latest
ctr run --detach --null-io lab.test/busybox:latest owners sleep 86400`)

	s.container = lab.on(occupied, ownersContainer)

	lab.on(occupied, lab.must("token", "create"))
	lab.until("Unfit", "host", "list", occupied)
	assert.Contains(t, lab.must("host", "show", occupied),
		"another container runtime is here (/usr/bin/containerd), and Hostler never replaces or stops one")
}

func (s *racks) enrolProxied(t *testing.T, lab lab) {
	settings := filepath.Join(t.TempDir(), "tinyproxy.conf")
	require.NoError(t, os.WriteFile(settings, []byte(proxySetup), 0o600))

	// It goes into the background, and ends with the lab.
	lab.on("server", "tinyproxy -c "+settings+" >/dev/null 2>&1")
	lab.on("server", "iptables -A INPUT -p tcp -s 10.77.0.14,10.78.0.14 -m multiport --dports 7443,5000 -j REJECT --reject-with tcp-reset")

	for cause, flags := range map[string][]string{
		"Failed to connect":           nil,
		"the proxy cannot be reached": {"--proxy", "http://10.77.0.1:8889"},
		"does not connect":            {"--proxy", "http://rack:wrong@10.77.0.1:8888"},
	} {
		_, err := lab.Shell(t.Context(), proxied, lab.must(append([]string{"token", "create"}, flags...)...))
		require.ErrorContains(t, err, cause)
	}

	assert.Empty(t, lab.on(proxied, "find /usr/local/bin /var/lib -name '*hostler*'"))

	lab.on(proxied, toolkit)
	lab.on(proxied, lab.must("token", "create", "--proxy", proxyURL, "--label", "rack=7"))
	lab.until("Free", "host", "list", proxied)
}

func (s *racks) create(t *testing.T, lab lab) {
	_, err := lab.Run(t.Context(), "cluster", "create", ha, "--node-network", "10.79.0.0/24")
	require.ErrorContains(t, err, "no host has an address in the node network 10.79.0.0/24; theirs are in 10.77.0.0/24, 10.78.0.0/24")
	require.Equal(t, "[]", lab.must("cluster", "list", "-o", "json"))

	// Whatever went between hosts on their first cards would be lost.
	for _, host := range append(rackMembers, proxied) {
		lab.on(host, "iptables -A INPUT -i eth0 ! -s 10.77.0.1 -j DROP")
	}

	created := lab.must("cluster", "create", ha, "--control-planes", "3", "--workers", "1", "--control-plane-hosts", "role=control",
		"--node-network", "10.79.0.0/24,10.78.0.0/24", "--virtual-ip", secondVIP, "--proxy", proxyURL)
	assert.Contains(t, created, occupied+" is unfit: another container runtime")

	for _, node := range read[corev1.NodeList](lab, "cluster", "kubectl", ha, "get", "nodes").Items {
		address := "10.78.0.1" + strings.TrimPrefix(node.Name, "host-")

		assert.Contains(t, node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})
		lab.until("flannel.alpha.coreos.com/public-ip: "+address, "cluster", "kubectl", ha, "get", "node", node.Name, "-o", "yaml")
	}

	var peers []string
	for _, member := range lab.controlPlane().Spec.Membership.Members {
		peers = append(peers, member.PeerURL)
	}

	assert.ElementsMatch(t, []string{"https://10.78.0.11:2380", "https://10.78.0.12:2380", "https://10.78.0.13:2380"}, peers)
	assert.Contains(t, lab.on(lab.controlPlane().Status.VirtualIPHolder, "ip -brief address show eth1"), secondVIP+"/32")
	assert.Contains(t, lab.on(proxied, `tr '\0' '\n' < /proc/$(pgrep -x containerd)/environ`),
		"NO_PROXY=.cluster.local,.svc,10.244.0.0/16,10.78.0.0/24,10.78.0.200,10.79.0.0/24,10.96.0.0/12,127.0.0.0/8,::1,localhost")
	assert.NotContains(t, lab.must("kubectl", "get", "hostler,configmaps,events", "-o", "yaml"), "s3cret")

	lab.kubectl(ha, "taint", "node", "host-1", "node-role.kubernetes.io/control-plane-")
	assertServiceAcross(lab, ha, "host-1", proxied)
}

func (s *racks) addOn(_ *testing.T, lab lab) {
	lab.must("kubectl", "apply", "-f", "../../examples/add-on.yaml")
	lab.must("kubectl", "label", "cluster", ha, "add-ons=standard")
	lab.until("local (default)", "cluster", "kubectl", ha, "get", "storageclasses")
}

func (s *racks) colleague(t *testing.T, lab lab) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, []byte(lab.must("cluster", "kubeconfig", ha, "--user", "ci", "--group", "readers", "--ttl", "1h")), 0o600))

	_, err := lab.Run(t.Context(), "kubectl", "--kubeconfig", path, "get", "pods")
	require.ErrorContains(t, err, `User "ci" cannot list`)

	lab.kubectl(ha, "create", "rolebinding", "readers", "--clusterrole", "view", "--group", "readers")
	lab.until("Running", "kubectl", "--kubeconfig", path, "get", "pods")
}

const localVolume = `
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: toolkit}, handler: toolkit}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  storageClassName: local
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /srv/volume}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [host-4]}]}]}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: local}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  runtimeClassName: toolkit
  terminationGracePeriodSeconds: 0
  volumes: [{name: data, persistentVolumeClaim: {claimName: local}}]
  containers:
    - name: writer
      image: lab.test/busybox
      command: [sh, -c, 'echo kept > /data/file; sleep 86400']
      volumeMounts: [{name: data, mountPath: /data}]
`

func (s *racks) release(t *testing.T, lab lab) {
	lab.on(proxied, "mkdir -p /srv/volume /var/lib/kubelet/disk; mount -t tmpfs disk /var/lib/kubelet/disk; echo mounted > /var/lib/kubelet/disk/file")

	_, err := lab.Feed(t.Context(), "---"+localVolume, "cluster", "kubectl", ha, "apply", "-f", "-")
	require.NoError(t, err)
	lab.until("kept", "lab", "exec", proxied, "--", "cat", "/srv/volume/file")

	lab.must("pool", "scale", ha, "workers", "0")
	lab.until("Free", "host", "list", proxied)

	assert.Equal(t, "kept\nmounted", lab.on(proxied, "cat /srv/volume/file /var/lib/kubelet/disk/file"))
	assert.Equal(t, "/etc/containerd/conf.d/99-toolkit.toml\n/var/lib/kubelet/disk/file",
		lab.on(proxied, "find /etc/containerd/conf.d /var/lib/kubelet -type f; test ! -e /etc/hostler"))
}

func (s *racks) reinstall(t *testing.T, lab lab) {
	before := read[v1alpha1.Host](lab, "kubectl", "get", "host", proxied)

	assert.Equal(t, "The agent is removed.", lab.on(proxied, "hostler-agent uninstall"))
	assert.Empty(t, lab.on(proxied, "find /etc /usr/local /var/lib -name '*hostler*'; pgrep hostler || true; hostname fresh-install"))
	lab.until("Lost", "host", "list", proxied)

	lab.on(proxied, lab.must("host", "reinstall", proxied, "--proxy", proxyURL, "--yes"))
	lab.until("Free", "host", "list", proxied)

	after := read[v1alpha1.Host](lab, "kubectl", "get", "host", proxied)
	assert.Equal(t, "7", after.Labels["rack"])
	assert.NotEqual(t, before.Spec.ID, after.Spec.ID)
}

func (s *racks) maintain(t *testing.T, lab lab) {
	lab.must("pool", "scale", ha, "workers", "1")
	runPod(lab, ha, "guarded", proxied, "sleep 86400")
	lab.kubectl(ha, "create", "poddisruptionbudget", "guard", "--selector", "run=guarded", "--min-available", "1")

	lab.must("host", "maintenance", "start", proxied, "--no-wait")
	lab.until("guard", "host", "show", proxied)
	lab.kubectl(ha, "delete", "poddisruptionbudget", "guard")
	lab.until("Maintenance", "host", "list", proxied)
	assert.NotContains(t, lab.kubectl(ha, "get", "pods"), "guarded")

	_, err := lab.Run(t.Context(), "cluster", "detach", ha, "--yes")
	require.ErrorContains(t, err, "(Maintenance) is under way")

	lab.must("host", "maintenance", "end", proxied)
}

func (s *racks) detach(t *testing.T, lab lab) {
	const containers = "ctr -n k8s.io task list | grep RUNNING | sort"

	folder, nodes, running := filepath.Join(t.TempDir(), "export"), lab.readyNodes(ha), lab.on("host-1", containers)

	_, err := lab.Run(t.Context(), "cluster", "detach", ha, "--to", folder)
	require.ErrorContains(t, err, "The virtual IP "+secondVIP)
	require.NoDirExists(t, folder)

	lab.must("cluster", "detach", ha, "--to", folder, "--yes")
	assert.Equal(t, "host.hostler.dev/host-5", lab.must("kubectl", "get", "hosts,clusters,machines,nodeconfigs", "-o", "name"))

	_, err = lab.Shell(t.Context(), "host-1", "hostler-agent uninstall")
	require.ErrorContains(t, err, "--keep-node")

	lab.on(proxied, "hostler-agent uninstall --keep-node")
	lab.on("host-1", "hostler-agent uninstall --keep-node")
	lab.on("host-2", "hostler-agent uninstall --keep-node")
	lab.on("host-3", "hostler-agent uninstall --keep-node --keep-virtual-ip")

	for _, host := range rackMembers {
		assert.Empty(t, lab.on(host, "pgrep hostler || true"))
	}

	assert.Equal(t, lab.on("host-2", "cat /etc/kubernetes/pki/etcd/ca.key"), lab.on("server", "cat "+filepath.Join(folder, "pki/etcd/ca.key")))

	kubectl := []string{
		"lab", "exec", "server", "--", lab.Binary, "kubectl", "--kubeconfig", filepath.Join(folder, "admin.conf"), "--request-timeout", "5s",
	}

	lab.until("forever", "lab", "exec", "host-3", "--", "ip", "-oneline", "address", "show", "to", secondVIP)
	lab.until("created", append(kubectl, "run", "after", "--image", "lab.test/busybox", "--overrides",
		`{"spec": {"nodeName": "host-4"}}`, "--command", "--", "sleep", "86400")...)
	lab.until("Running", append(kubectl, "get", "pod", "after")...)

	for name, id := range nodes {
		assert.Equal(t, id+" True", lab.must(append(kubectl, "get", "node", name, "-o",
			`jsonpath={.metadata.uid} {.status.conditions[?(@.type=="Ready")].status}{.spec.unschedulable}`)...))
	}

	assert.Equal(t, running, lab.on("host-1", containers))

	// The manifests make a cluster like it, which here finds no hosts.
	lab.must("kubectl", "apply", "--dry-run=server", "-f", filepath.Join(folder, "manifests.yaml"))
}
