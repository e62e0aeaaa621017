//go:build e2e

package e2e_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/internal/lab/cloud"
	"hostler.dev/hostler/internal/lab/cloud/moto"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/test/driver"
)

// spill needs a worker for each pod.
const spill = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: spill}
spec:
  replicas: 2
  selector: {matchLabels: {app: spill}}
  template:
    metadata: {labels: {app: spill}}
    spec:
      terminationGracePeriodSeconds: 0
      nodeSelector: {kind: spill}
      tolerations: [{key: spill, operator: Exists}]
      containers:
        - {name: a, image: lab.test/busybox, command: [sleep, 1d], ports: [{containerPort: 80, hostPort: 80}]}
`

func TestClustersAndPoolsOnEmulatedEC2(t *testing.T) {
	whole := startLab(t, 2, "--aws")

	whole.step("a cluster on EC2 reaches Ready", createOnEC2)
	whole.step("its member is replaced under a probe", replaceUnderProbe)
	whole.step("it deletes to nothing", func(_ *testing.T, lab lab) {
		lab.must("cluster", "delete", "cloud", "--yes")
		lab.assertAccountEmpty()
	})
	whole.step("own hosts run out, and pods burst to EC2", burstToEC2)
	whole.step("an instance that never registers is terminated", neverRegisters)
	whole.step("it shrinks back", shrinkFromEC2)
}

func (l lab) account() cloud.Inventory { return read[cloud.Inventory](l, "lab", "aws") }

func (l lab) assertAccountEmpty() {
	l.t.Helper()

	assert.Empty(l.t, l.account().Resources)
	assert.NotContains(l.t, l.must("host", "list"), "hostler.dev/market", "an instance's Host goes with it")
}

// addEC2Pool adds an autoscaled one to the cluster demo.
func (l lab) addEC2Pool(name string, flags ...string) {
	l.t.Helper()

	place := read[control.AWS](l, "lab", "aws")

	l.must(append([]string{
		"pool", "add", "demo", name, "--min", "0", "--max", "2", "--instance-types", "m5.large", "--aws-region", place.Region, "--aws-subnet", place.Subnet,
	}, flags...)...)
}

func (l lab) awaitEmptyPool(pool string) {
	l.t.Helper()

	l.eventually(tick, func(t *assert.CollectT, l tryLab) {
		assert.NotContains(t, l.must("kubectl", "get", "machines"), "demo-"+pool)
	})
}

func createOnEC2(t *testing.T, lab lab) {
	lab.must("cluster", "create", "cloud", "--aws-region", cloud.Region, "--workers", "1", "--spot")

	instances, nodes := lab.account().Instances, read[corev1.NodeList](lab, "cluster", "kubectl", "cloud", "get", "nodes").Items
	require.Len(t, instances, 2)
	require.Len(t, lab.readyNodes("cloud"), 2)

	for _, instance := range instances {
		index := slices.IndexFunc(nodes, func(node corev1.Node) bool { return node.Spec.ProviderID == "aws:///"+instance.Zone+"/"+instance.ID })
		require.GreaterOrEqual(t, index, 0, "%s has a Node", instance.ID)

		assert.Subset(t, nodes[index].Labels, map[string]string{
			corev1.LabelTopologyRegion: cloud.Region, corev1.LabelTopologyZone: instance.Zone, corev1.LabelInstanceTypeStable: instance.Type,
		})
		assert.Equal(t, strings.Contains(nodes[index].Name, "workers"), instance.Spot)
		assert.Contains(t, lab.on(instance.ID, "cloud-init status --wait"), "done")
	}

	assert.Equal(t, 2, strings.Count(lab.must("host", "list"), "Free"), "the own hosts are not touched")
}

func replaceUnderProbe(t *testing.T, lab lab) {
	before := read[overview.Cluster](lab, "cluster", "show", "cloud")
	old := before.Machines[0]

	endpoint, err := url.Parse(before.Endpoint)
	require.NoError(t, err)

	assert.Equal(t, "ok", lab.on(old.Instance.ID, "curl -sSk "+before.Endpoint+"/readyz"), "the only target dials its own balancer")

	address, _, _ := strings.Cut(lab.on("host-1", "getent hosts "+endpoint.Hostname()), " ")

	probe, err := lab.Probe(t.Context(), "host-1", address+":"+endpoint.Port())
	require.NoError(t, err)

	lab.must("kubectl", "patch", "controlplane", "cloud-control-plane", "--type", "merge", "--patch",
		`{"spec": {"kubeadm": {"apiServer": {"extraArgs": [{"name": "event-ttl", "value": "23m"}]}}}}`)
	lab.must("kubectl", "wait", "--for=delete", "--timeout=5m", "machine/"+old.Name)

	// Behind a balancer, a connection that its target refuses is one that is closed before it has answered.
	attempts := probe.Stop()
	dropped := slices.DeleteFunc(slices.Clone(attempts), func(attempt driver.Attempt) bool {
		return attempt.Connected && (attempt.Err == nil || !strings.Contains(attempt.Err.Error(), "EOF") && !strings.Contains(attempt.Err.Error(), "reset"))
	})

	t.Logf("%d of %d connections were refused or dropped", len(dropped), len(attempts))
	assert.Empty(t, dropped)
	assert.NotEmpty(t, attempts)

	assert.NotContains(t, lab.must("lab", "aws"), old.Instance.ID)
	assert.NotContains(t, lab.must("lab", "list"), old.Instance.ID)
	assert.Len(t, lab.readyNodes("cloud"), 2)
}

func burstToEC2(t *testing.T, lab lab) {
	alike := []string{"--scale-down-after", "10s", "--node-label", "kind=spill", "--taint", "spill=true:NoSchedule"}

	lab.must("cluster", "create", "demo")
	lab.must(append([]string{"pool", "add", "demo", "own", "--min", "0", "--max", "2", "--priority", "1"}, alike...)...)
	lab.addEC2Pool("burst", alike...)

	_, err := lab.Feed(t.Context(), spill, "cluster", "kubectl", "demo", "apply", "-f", "-")
	require.NoError(t, err)
	lab.kubectl("demo", "rollout", "status", "deployment/spill")

	assert.Len(t, lab.hostsOf("demo", "own"), 1)
	assert.Len(t, lab.hostsOf("demo", "burst"), 1)

	pods := read[corev1.PodList](lab, "cluster", "kubectl", "demo", "get", "pods").Items
	require.Len(t, pods, 2)
	lab.until("1 packets received", "cluster", "kubectl", "demo", "exec", pods[0].Name, "--", "ping", "-c", "1", "-W", "2", pods[1].Status.PodIP)
}

func neverRegisters(t *testing.T, lab lab) {
	lab.addEC2Pool("broken", "--aws-image", moto.DeadImage, "--node-label", "kind=broken")
	lab.must("kubectl", "annotate", "machinedeployment", "demo-broken", "hostler.dev/register-within=10s")
	lab.kubectl("demo", "run", "lonely", "--image", "lab.test/busybox", "--overrides", `{"spec": {"nodeSelector": {"kind": "broken"}}}`)

	lab.until("RegistrationFailed", "kubectl", "get", "events")
	lab.awaitEmptyPool("broken")

	var states []string

	for _, instance := range lab.account().Instances {
		if instance.Image == moto.DeadImage {
			states = append(states, instance.State)
		}
	}

	assert.Equal(t, []string{"terminated"}, states)
	assert.Contains(t, lab.must("pool", "list", "demo"), "does not grow until")
}

func shrinkFromEC2(t *testing.T, lab lab) {
	lab.kubectl("demo", "delete", "deployment", "spill")

	lab.awaitEmptyPool("burst")
	lab.awaitEmptyPool("own")

	lab.assertAccountEmpty()
	assert.Len(t, lab.readyNodes("demo"), 1)
}
