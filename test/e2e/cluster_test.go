//go:build e2e

package e2e_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

// story is what the steps of the test know of those before.
type story struct {
	before       map[string][]string
	controlPlane string
	workers      []string
}

// The steps share one lab, since each needs what the one before left.
func TestHostsBecomeAClusterAndComeBackAsTheyWere(t *testing.T) {
	lab, story := startLab(t, 3), &story{before: map[string][]string{}}

	for _, host := range []string{"host-1", "host-2", "host-3"} {
		lab.on(host, ownersSetup)
		story.before[host] = lab.fingerprint(host)
	}

	lab.step("the join line is harmless a second time", story.enrolAgain)
	lab.step("one command makes a cluster of Ready nodes", story.create)
	lab.step("the user's settings reach kubeadm", story.checkSettings)
	lab.step("no token is left and no worker has a CA key", story.checkSecrets)
	lab.step("a pod calls a Service by name across nodes", story.callService)
	lab.step("the only control plane cannot be deleted by mistake", story.deleteByMistake)
	lab.step("a killed server does no harm", story.restartServer)
	lab.step("reboots and a new hostname do no harm", story.reboot)
	lab.step("a pool waits for a missing host and grows when it enrols", story.scaleUp)
	lab.step("a pool shrinks and its host is as before", story.scaleDown)
	lab.step("deletion leaves each host as before", story.delete)
	lab.step("the same hosts form a second cluster from YAML", story.secondCluster)
	lab.step("a host that is gone for good is removed by force", story.removeByForce)
	lab.step("a host that was off during the deletion cleans up when it returns", story.deleteWhileOff)
	lab.step("a lone control plane without a pod network takes workloads", story.singleNode)
}

func (s *story) enrolAgain(t *testing.T, lab lab) {
	const identity = "systemctl show --property MainPID hostler-agent; sha256sum /var/lib/hostler/key.pem"

	before := lab.on("host-1", identity)
	lab.on("host-1", lab.must("token", "create"))

	assert.Equal(t, before, lab.on("host-1", identity))
	assert.Len(t, read[v1alpha1.HostList](lab, "kubectl", "get", "hosts").Items, 3)
}

func (s *story) create(t *testing.T, lab lab) {
	output := lab.must("cluster", "create", "demo", "--workers", "2",
		"--san", "api.example.test", "--apiserver-arg", "event-ttl=17m", "--kubelet-arg", "max-pods=77", "--pod-cidr", "10.200.0.0/16")

	assert.Contains(t, output, "Cluster demo is ready")
	assert.Len(t, lab.readyNodes("demo"), 3)

	s.controlPlane, s.workers = lab.hostsOf("demo", "control-plane")[0], lab.hostsOf("demo", "workers")

	assert.Contains(t, lab.must("host", "logs", s.controlPlane), "kubeadm init")
	assert.Contains(t, lab.must("cluster", "kubeconfig", "demo"), "server: https://127.0.0.1:")
	assert.NotEqual(t, s.before[s.workers[0]], lab.fingerprint(s.workers[0]), "the survey does not see a node")
}

func (s *story) checkSettings(t *testing.T, lab lab) {
	node := read[corev1.Node](lab, "cluster", "kubectl", "demo", "get", "node", s.workers[0])

	assert.EqualValues(t, 77, node.Status.Capacity.Pods().Value())
	assert.True(t, strings.HasPrefix(node.Spec.PodCIDR, "10.200."), node.Spec.PodCIDR)
	assert.Contains(t, lab.on(s.controlPlane, "ps -ww -o args= -C kube-apiserver"), "--event-ttl=17m")
	assert.Equal(t, "ok", lab.kubectl("demo", "--tls-server-name", "api.example.test", "get", "--raw", "/readyz"))
}

func (s *story) checkSecrets(t *testing.T, lab lab) {
	for _, secret := range read[corev1.SecretList](lab, "cluster", "kubectl", "demo", "-n", "kube-system", "get", "secrets").Items {
		assert.NotContains(t, string(secret.Data["description"]), "Hostler", secret.Name)
	}

	for _, secret := range read[corev1.SecretList](lab, "kubectl", "get", "secrets", "-l", v1alpha1.PurposeLabel+" in (bootstrap,assignment)").Items {
		assert.NotContains(t, string(secret.Data[v1alpha1.ValueKey]), "PRIVATE KEY", secret.Name)
		assert.NotContains(t, string(secret.Data[v1alpha1.ValueKey]), "token", secret.Name)
	}

	assert.Equal(t, "ca.crt", lab.on(s.workers[0], "ls /etc/kubernetes/pki"))
}

// runPod starts busybox on a node, with the host's /srv/data at /data.
func runPod(lab lab, cluster, name, node, script string) {
	lab.t.Helper()

	overrides, err := json.Marshal(corev1.Pod{Spec: corev1.PodSpec{
		NodeSelector:                  map[string]string{corev1.LabelHostname: node},
		TerminationGracePeriodSeconds: new(int64(0)),
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: "/srv/data", Type: new(corev1.HostPathDirectoryOrCreate)},
		}}},
		Containers: []corev1.Container{{
			Name: name, Image: "lab.test/busybox", Command: []string{"sh", "-c", script},
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}},
		}},
	}})
	require.NoError(lab.t, err)

	// A new cluster needs a moment to make the default ServiceAccount.
	lab.until("created", "cluster", "kubectl", cluster, "run", name, "--image", "lab.test/busybox", "--overrides", string(overrides))
	lab.kubectl(cluster, "wait", "--for=condition=Ready", "pod/"+name, "--timeout", patience.String())
}

func assertServiceAcross(lab lab, cluster, from, to string) {
	lab.t.Helper()

	runPod(lab, cluster, "web", to, "echo hello from "+to+" > /data/index.html; httpd -f -p 8080 -h /data")
	runPod(lab, cluster, "client", from, "sleep 100000")
	lab.kubectl(cluster, "expose", "pod", "web", "--port", "80", "--target-port", "8080")
	assertAnswers(lab, cluster, to)
}

func assertAnswers(lab lab, cluster, server string) {
	lab.t.Helper()

	lab.until("hello from "+server, "cluster", "kubectl", cluster, "exec", "client", "--", "timeout", "5", "wget", "-qO-", "http://web")
}

func (s *story) callService(_ *testing.T, lab lab) {
	assertServiceAcross(lab, "demo", s.workers[0], s.workers[1])
}

func (s *story) deleteByMistake(t *testing.T, lab lab) {
	_, err := lab.Run(t.Context(), "kubectl", "delete", "cluster", "demo")
	require.ErrorContains(t, err, "is protected")

	lab.must("kubectl", "annotate", "cluster", "demo", v1alpha1.ProtectedAnnotation+"-")

	for _, kind := range []string{"controlplanes", "machines", "hostmachines"} {
		_, err := lab.Run(t.Context(), "kubectl", "delete", kind, "--wait=false", "-l", v1alpha1.PoolLabel+"="+v1alpha1.ControlPlanePool)
		assert.ErrorContains(t, err, "goes only with it", kind)
	}
}

// identities are what any harm would change: a machine, a claim, an assignment or a run of kubeadm more.
func (s *story) identities(lab lab) []string {
	identities := []string{
		lab.must("kubectl", "get", "machines", "-o", "jsonpath={.items[*].metadata.uid}"),
		lab.must("kubectl", "get", "hosts", "-o", "jsonpath={.items[*].spec}"),
		lab.kubectl("demo", "get", "nodes", "-o", "jsonpath={.items[*].metadata.uid}"),
	}

	for _, host := range append([]string{s.controlPlane}, s.workers...) {
		identities = append(identities, lab.on(host, "grep 'bin/kubeadm' /var/lib/hostler/work.log"))
	}

	return identities
}

func (s *story) restartServer(t *testing.T, lab lab) {
	const gateways = "jsonpath={.items[*].status.connection.gateway}"

	before, first := s.identities(lab), strings.Fields(lab.must("kubectl", "get", "hosts", "-o", gateways))[0]
	service := lab.kubectl("demo", "get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")

	lab.must("lab", "kill", "server")
	assert.Equal(t, "ok", lab.on(s.workers[0], "curl -fsSk --max-time 20 https://"+s.controlPlane+":6443/readyz"))
	assert.Equal(t, "hello from "+s.workers[1], lab.on(s.workers[0], "curl -fsS --max-time 20 http://"+service))
	lab.must("lab", "start", "server")

	second := lab.must("kubectl", "-n", v1alpha1.SystemNamespace, "get", "lease", "gateway-embedded", "-o", "jsonpath={.spec.holderIdentity}")
	require.NotEqual(t, first, second)

	lab.until(fmt.Sprintf("%[1]s %[1]s %[1]s", second), "kubectl", "get", "hosts", "-o", gateways)
	lab.until(`"state": "Ready"`, "cluster", "show", "demo", "-o", "json")
	assertAnswers(lab, "demo", s.workers[1])
	assert.Equal(t, before, s.identities(lab))
}

func (s *story) reboot(t *testing.T, lab lab) {
	before, renamed := s.identities(lab), s.workers[1]

	lab.on(renamed, "echo another-name > /etc/hostname")
	lab.reboot(renamed)
	lab.reboot(s.controlPlane)
	require.Equal(t, "another-name", lab.on(renamed, "hostname"))

	assertAnswers(lab, "demo", renamed)
	lab.until(`"state": "Ready"`, "cluster", "show", "demo", "-o", "json")
	assert.Equal(t, before, s.identities(lab))

	lab.on(renamed, "echo "+renamed+" > /etc/hostname; hostname "+renamed)
}

func (s *story) scaleUp(t *testing.T, lab lab) {
	lab.must("pool", "scale", "demo", "workers", "3", "--no-wait")
	lab.until("1 host is missing", "cluster", "show", "demo")
	assert.Contains(t, lab.must("cluster", "show", "demo"), "host-1, host-2 and host-3 are already claimed")

	lab.must("lab", "add", "host-4", "--no-enrol")

	// While it has another Kubernetes the host is unfit, which leaves time to survey it.
	lab.on("host-4", ownersSetup+"touch /usr/local/bin/k3s; chmod +x /usr/local/bin/k3s")
	lab.on("host-4", lab.must("token", "create"))
	lab.until("host-4 is unfit", "cluster", "show", "demo")

	s.before["host-4"] = slices.DeleteFunc(lab.fingerprint("host-4"), func(line string) bool { return strings.Contains(line, "/usr/local/bin/k3s") })

	lab.on("host-4", "rm /usr/local/bin/k3s")
	lab.must("pool", "scale", "demo", "workers", "3")
	assert.Len(t, lab.readyNodes("demo"), 4)
}

func (s *story) scaleDown(t *testing.T, lab lab) {
	lab.must("pool", "scale", "demo", "workers", "2")

	nodes := lab.readyNodes("demo")
	require.Len(t, nodes, 3)

	for host, before := range s.before {
		if _, remains := nodes[host]; !remains {
			lab.until("Free", "host", "list", host)
			lab.assertAsBefore(host, before)
		}
	}
}

func (s *story) delete(t *testing.T, lab lab) {
	lab.must("cluster", "delete", "demo", "--yes")

	assert.Equal(t, 4, strings.Count(lab.must("host", "list"), " Free "))

	for host, before := range s.before {
		lab.assertAsBefore(host, before)
	}

	assert.Equal(t, "hello from "+s.workers[1], lab.on(s.workers[1], "cat /srv/data/index.html"), "what a workload stored is not Hostler's to remove")
	assert.NotContains(t, lab.must("kubectl", "get", "cluster-api,secrets", "-o", "name"), "demo")
}
