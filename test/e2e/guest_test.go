//go:build e2e

package e2e_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/test/stock"
)

// The Service has a node port in the place of a balancer.
const (
	guestURL = "https://10.77.0.11:30443"
	nodePort = `{"spec": {"ports": [{"port": 7443, "nodePort": 30443}]}}`
)

// sharedVolume puts both replicas on host-1, where one folder serves as shared storage.
const sharedVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: shared}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 20Gi}
  hostPath: {path: /srv/hostler}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [host-1]}]}]
`

const secretConfig = `
apiVersion: v1
kind: Secret
metadata: {name: site}
stringData: {key: "of the site"}
---
apiVersion: hostler.dev/v1alpha1
kind: NodeConfig
metadata: {name: site}
spec:
  clusterName: demo
  files: [{path: /etc/site.key, contentFrom: {secretKeyRef: {name: site, key: key}}}]
`

// pivot is a cluster that the lab's server has made, and that takes over its own management.
type pivot struct {
	repository *stock.Repository
	image      string
	// outside and inside are the cluster's kubeconfigs, for this process and for what runs in the lab.
	outside, inside string
}

func TestHostlerMovesOntoAClusterAndBringsCoreAlong(t *testing.T) {
	lab, story := startPivot(t, 5)

	lab.step("its components run as two replicas", story.installWithCore)
	lab.step("clusterctl moves the cluster and the agents follow, with no node touched", story.move)
	story.there(lab).step("killing the leader during a scale-up claims nothing twice", story.killLeader)
}

func startPivot(t *testing.T, hosts int) (lab, *pivot) {
	t.Helper()

	lab, folder := startLab(t, hosts), t.TempDir()
	story := &pivot{outside: filepath.Join(folder, "outside"), inside: filepath.Join(folder, "inside")}

	images, err := filepath.Glob("../../dist/hostler-*.oci.tar")
	require.NoError(t, err)
	require.Len(t, images, 1, "`make e2e-full` writes it")

	version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(images[0]), "hostler-"), ".oci.tar")
	story.image = "localhost/hostler:" + strings.ReplaceAll(version, "+", "_")
	story.repository, err = stock.Open(t.Context(), lab.Hostler, "../..", folder)
	require.NoError(t, err)

	lab.must("lab", "load", images[0])
	lab.must("host", "label", "host-1", "role=control")
	lab.must("host", "label", "host-2", "role=work")
	require.NoError(t, lab.Apply(t.Context(), secretConfig))
	lab.must("cluster", "create", "demo", "--control-plane-hosts", "role=control", "--hosts", "role=work", "--workers", "1")

	inside, err := base64.StdEncoding.DecodeString(lab.must("kubectl", "get", "secret", "demo-kubeconfig", "-o", "jsonpath={.data.value}"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(story.inside, inside, 0o600))
	require.NoError(t, os.WriteFile(story.outside, []byte(lab.must("cluster", "kubeconfig", "demo")), 0o600))

	lab.on("host-1", "install -d -o 65532 -g 65532 /srv/hostler")
	require.NoError(t, story.there(lab).Apply(t.Context(), sharedVolume))

	t.Cleanup(func() {
		if t.Failed() {
			logGuestWreck(t, story.there(lab).Hostler)
		}
	})

	return lab, story
}

// there addresses the cluster as the management plane.
func (p *pivot) there(lab lab) lab {
	lab.Environment = []string{session.KubeconfigVariable + "=" + p.outside}

	return lab
}

func (l lab) system(arguments ...string) string {
	l.t.Helper()

	return l.must(append([]string{"kubectl", "--namespace", v1alpha1.SystemNamespace}, arguments...)...)
}

func (p *pivot) installWithCore(t *testing.T, lab lab) {
	there := p.there(lab)
	there.refuses("it has no Cluster API", "server", "--kubeconfig", p.outside, "--listen", "127.0.0.1:0")

	_, err := there.Feed(t.Context(), lab.must("server", "components", "--with-core", "--image", p.image, "--advertise", guestURL),
		"kubectl", "apply", "--server-side", "-f", "-")
	require.NoError(t, err)

	p.awaitReplicas(there)
}

func (p *pivot) awaitReplicas(there lab) {
	there.system("patch", "service", "hostler", "--patch", nodePort)
	there.until("[2]", "kubectl", "-n", v1alpha1.SystemNamespace, "get", "deployment", "hostler", "-o", "jsonpath=[{.status.readyReplicas}]")
}

// giveBundles sends the lab's bundles through a pod, as the manual says.
func (p *pivot) giveBundles(t *testing.T, lab lab) {
	for _, stored := range read[[]bundle.Manifest](lab, "bundle", "list") {
		path := filepath.Join(t.TempDir(), "bundle.tar.zst")
		lab.must("bundle", "export", stored.Version, "--output", path)

		content, err := os.ReadFile(path)
		require.NoError(t, err)

		_, err = p.there(lab).Feed(t.Context(), string(content),
			"kubectl", "-n", v1alpha1.SystemNamespace, "exec", "-i", "deployment/hostler", "--", "hostler", "bundle", "import", "-")
		require.NoError(t, err)

		p.there(lab).until(stored.Version, "kubectl", "-n", v1alpha1.SystemNamespace, "get", "bundles")
	}
}

// activity is what would change if a node were touched.
const activity = `systemctl show --property InvocationID kubelet containerd hostler-agent; pgrep -x etcd || true; cat /var/lib/hostler/work.log`

func (p *pivot) move(t *testing.T, lab lab) {
	there, handover := p.there(lab), []string{"server", "handover", "--to-kubeconfig", p.outside, "--yes"}

	lab.refuses("lacks the bundles", handover...)
	p.giveBundles(t, lab)
	assert.Contains(t, lab.must(handover...), "clusterctl move")
	p.awaitReplicas(there)

	nodes, claims := lab.readyNodes("demo"), claimsOf(lab)
	before := map[string]string{"host-1": lab.on("host-1", activity), "host-2": lab.on("host-2", activity)}

	lab.must("lab", "kill", "host-5")

	_, err := p.repository.Clusterctl(t.Context(), nil, "move", "--kubeconfig", lab.Home.LabServer().Kubeconfig(), "--to-kubeconfig", p.inside)
	require.NoError(t, err)

	there.until(`"state": "Ready"`, "cluster", "show", "demo", "-o", "json")
	lab.must("lab", "start", "host-5")
	there.eventually(tick, func(t *assert.CollectT, there tryLab) { assert.NotContains(t, there.must("host", "list"), "Lost") })
	there.must("kubectl", "wait", "--for=condition=Ready", "nodeconfigpools", "--all", "--timeout=2m")

	assert.Equal(t, "[]", lab.must("host", "list", "-o", "json"))
	assert.Equal(t, claims, claimsOf(there))

	// The hosts have to manage without the server that enrolled them.
	lab.must("lab", "kill", "server")

	for host, was := range before {
		assert.Equal(t, was, lab.on(host, activity), host)
	}

	for _, node := range read[corev1.NodeList](there, "kubectl", "get", "nodes").Items {
		assert.Equal(t, nodes[node.Name], string(node.UID))
	}
}

// claimsOf has every host, with the ID of its claim if it has one.
func claimsOf(lab lab) map[string]string {
	claims := map[string]string{}

	for _, host := range read[v1alpha1.HostList](lab, "kubectl", "get", "hosts").Items {
		if claims[host.Name] = ""; host.Spec.Claim != nil {
			claims[host.Name] = host.Spec.Claim.ID
		}
	}

	return claims
}

func leaderOf(there lab) string {
	return *read[coordinationv1.Lease](there, "kubectl", "-n", v1alpha1.SystemNamespace, "get", "lease", "leader").Spec.HolderIdentity
}

// killPod ends a pod's process with no warning. Its hostname is its name.
const killPod = `for pid in $(pgrep -x hostler); do if grep -qz '^HOSTNAME=%s$' /proc/$pid/environ; then kill -KILL $pid; echo killed; fi; done`

func (p *pivot) killLeader(t *testing.T, there lab) {
	const workLog = "cat /var/lib/hostler/work.log 2>&1 || true"

	spare := map[string]string{}

	for _, host := range []string{"host-3", "host-4", "host-5"} {
		there.must("host", "label", host, "role=work")
		spare[host] = there.on(host, workLog)
	}

	// The leader's log goes with it.
	assertWithinRights(t, there)

	leader := leaderOf(there)
	pod, _, _ := strings.Cut(leader, "-7443_")

	there.must("pool", "scale", "demo", "workers", "3", "--no-wait")
	there.eventually(tick/10, func(t *assert.CollectT, there tryLab) {
		assert.Greater(t, strings.Count(there.must("host", "list"), " Claimed "), 2)
	})
	require.Equal(t, "killed", there.on("host-1", fmt.Sprintf(killPod, pod)))

	there.until("[3] [3]", "kubectl", "get", "machinedeployment", "demo-workers", "-o", "jsonpath=[{.status.replicas}] [{.status.readyReplicas}]")
	assert.NotEqual(t, leader, leaderOf(there))

	var held []string

	for _, host := range read[v1alpha1.HostList](there, "kubectl", "get", "hosts", "-l", "role=work").Items {
		if host.Spec.Claim != nil {
			held = append(held, host.Spec.Claim.ProviderID)

			assert.Equal(t, "of the site", there.on(host.Name, "cat /etc/site.key"))
		} else {
			assert.Equal(t, spare[host.Name], there.on(host.Name, workLog), "%s was claimed for nothing", host.Name)
		}
	}

	var wanted []string
	for _, machine := range read[clusterv1.MachineList](there, "kubectl", "get", "machines", "-l", clusterv1.MachineDeploymentNameLabel).Items {
		wanted = append(wanted, machine.Spec.ProviderID)
	}

	assert.ElementsMatch(t, wanted, held)
	p.awaitReplicas(there)
	assertWithinRights(t, there)
	there.until("", "doctor")
}

func assertWithinRights(t *testing.T, there lab) {
	t.Helper()

	logs := there.system("logs", "--selector", "app.kubernetes.io/name=hostler", "--tail", "-1")
	assert.Contains(t, logs, "Hostler is ready")
	assert.NotContains(t, logs, "is forbidden")
}
