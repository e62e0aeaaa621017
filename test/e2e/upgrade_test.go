//go:build e2e

package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	localFile = "/var/local/volume/data"
	// upgradeTimeout is for a whole cluster, so it is longer than the patience for one command.
	upgradeTimeout = "25m"
)

// identity is what an upgrade in place has to keep.
type identity struct {
	nodes    map[string]string
	machines string
}

func (l lab) identityOf(cluster string) identity {
	l.t.Helper()

	return identity{l.readyNodes(cluster), l.must("kubectl", "get", "machines", "-o", "jsonpath={.items[*].metadata.uid}")}
}

// assertRuns asks the cluster itself for the version of each kubelet and of Kubernetes' own pods.
func (l lab) assertRuns(cluster, version string) {
	l.t.Helper()

	for _, node := range read[corev1.NodeList](l, "cluster", "kubectl", cluster, "get", "nodes").Items {
		assert.Contains(l.t, node.Status.NodeInfo.KubeletVersion, version, node.Name)
		assert.False(l.t, node.Spec.Unschedulable, node.Name)
	}

	l.eventually(4*tick, func(t *assert.CollectT, l tryLab) {
		pods := read[corev1.PodList](l, "cluster", "kubectl", cluster, "--namespace", "kube-system", "get", "pods").Items
		require.NotEmpty(t, pods)

		for _, pod := range pods {
			assert.Equal(t, corev1.PodRunning, pod.Status.Phase, pod.Name)

			if image := pod.Spec.Containers[0].Image; strings.Contains(image, "/kube-") {
				assert.True(t, strings.HasSuffix(image, ":"+version), "%s has %s", pod.Name, image)
			}
		}
	})
}

func (l lab) refuses(cause string, arguments ...string) {
	l.t.Helper()

	_, err := l.Run(l.t.Context(), arguments...)
	require.ErrorContains(l.t, err, cause)
}

// upgrading is what the steps of the test know of those before.
type upgrading struct {
	before identity
}

func TestAClusterIsUpgradedInPlace(t *testing.T) {
	lab, story := startLab(t, 4), &upgrading{}

	lab.step("three members and a worker take every host", story.create)
	lab.step("what cannot work is refused", story.refuse)
	lab.step("the control plane is upgraded while its API answers, through a restart of the server", story.controlPlane)
	lab.step("a worker that fails halts the upgrade, and goes on when it is mended", story.worker)
	lab.step("the Machines, Nodes and local files are the same", story.check)
}

func (s *upgrading) create(t *testing.T, lab lab) {
	lab.addBundle(oldRelease)
	lab.must("cluster", "create", ha, "--version", oldRelease, "--control-planes", "3", "--workers", "1", "--virtual-ip", virtualIP, "--yes")
	lab.members(3)
	lab.writeData()

	s.before = lab.identityOf(ha)
	require.Len(t, s.before.nodes, 4)

	for host := range s.before.nodes {
		lab.on(host, "mkdir -p $(dirname "+localFile+") && echo "+host+" >"+localFile)
	}
}

func (s *upgrading) refuse(t *testing.T, lab lab) {
	before := lab.controlPlane().Spec

	lab.refuses("needs a bundle that the server lacks", "cluster", "upgrade", ha, "--version", newRelease, "--yes")
	lab.addBundle(newRelease)
	lab.refuses("no downgrade", "cluster", "upgrade", ha, "--version", "1.33.1", "--yes")
	lab.refuses("skips a minor version", "cluster", "upgrade", ha, "--version", "1.35.0", "--yes")
	lab.refuses("ahead of the control plane", "cluster", "upgrade", ha, "--version", newRelease, "--pool", "workers", "--yes")

	assert.Contains(t, lab.must("cluster", "upgrade", ha, "--version", newRelease, "--dry-run"), "one member at a time, in place: host-")
	assert.Equal(t, before, lab.controlPlane().Spec)
}

func (s *upgrading) controlPlane(t *testing.T, lab lab) {
	probe, began := lab.probe(lab.hostsOf(ha, "workers")[0]), time.Now()

	lab.must("cluster", "upgrade", ha, "--version", newRelease, "--pool", v1alpha1.ControlPlanePool, "--yes", "--no-wait")
	lab.until("running kubeadm upgrade", "cluster", "show", ha)
	lab.must("lab", "kill", "server")
	lab.must("lab", "start", "server")

	output, err := lab.Run(t.Context(), "cluster", "upgrade", ha, "--pool", v1alpha1.ControlPlanePool, "--yes", "--timeout", upgradeTimeout)
	require.NoError(t, err)
	t.Log(output)

	attempts, answered := probe.Stop(), 0

	for _, attempt := range attempts {
		assert.True(t, attempt.Connected, "at %s: %v", attempt.Began, attempt.Err)

		if attempt.Err == nil {
			answered++
		} else {
			t.Logf("at %s: %v", attempt.Began, attempt.Err)
		}
	}

	// Those that are under way as the address moves are reset.
	t.Logf("%d of %d requests were answered, in %s", answered, len(attempts), time.Since(began).Round(time.Second))
	assert.Greater(t, answered, len(attempts)*98/100)
	assert.Contains(t, lab.must("etcd", "list", ha), "ha-before-v1-34-3")
}

func (s *upgrading) worker(t *testing.T, lab lab) {
	const patch = "/etc/kubernetes/patches/kubeletconfiguration9.yaml"

	worker := lab.hostsOf(ha, "workers")[0]
	assert.Contains(t, lab.kubectl(ha, "get", "node", worker), oldRelease)

	lab.on(worker, "echo '{ not: [yaml' >"+patch)
	lab.refuses("could not convert patch to JSON", "cluster", "upgrade", ha, "--yes", "--timeout", upgradeTimeout)
	assert.Contains(t, lab.must("cluster", "show", ha), "The upgrade of "+worker+" has failed")

	lab.on(worker, "rm "+patch)
	t.Log(lab.must("cluster", "upgrade", ha, "--yes"))
}

func (s *upgrading) check(t *testing.T, lab lab) {
	assert.Equal(t, s.before, lab.identityOf(ha))
	lab.assertRuns(ha, newRelease)
	lab.assertData()

	for host := range s.before.nodes {
		assert.Equal(t, host, lab.on(host, "cat "+localFile))
	}

	// The settings that the cluster keeps fit a new member too.
	members := lab.members(3)
	lab.must("kubectl", "delete", "machine", lab.machineOn(members[0]))
	assert.Equal(t, members, lab.members(3))
	lab.assertRuns(ha, newRelease)
}

func TestAClusterOfOneIsUpgradedInPlace(t *testing.T) {
	lab := startLab(t, 1)

	lab.addBundle(oldRelease)
	lab.addBundle(newRelease)
	lab.must("cluster", "create", ha, "--version", oldRelease, "--yes")
	lab.writeData()

	before := lab.identityOf(ha)

	lab.must("kubectl", "patch", "controlplane", haControlPlane, "--type", "merge", "--patch", `{"spec": {"version": "`+newRelease+`"}}`)
	lab.until("etcd.yaml", "lab", "exec", "host-1", "--", "ls", "/etc/kubernetes/tmp/before-upgrade")
	lab.until("kube-apiserver:"+newRelease, "lab", "exec", "host-1", "--", "cat", "/etc/kubernetes/manifests/kube-apiserver.yaml")
	lab.on("host-1", "systemctl kill --signal KILL hostler-agent")

	output, err := lab.Run(t.Context(), "cluster", "upgrade", ha, "--yes", "--timeout", upgradeTimeout)
	require.NoError(t, err)
	t.Log(output)

	assert.Equal(t, before, lab.identityOf(ha))
	lab.assertRuns(ha, newRelease)
	lab.assertData()
}
