//go:build e2e

package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
)

// burst needs a node for each pod, in the zone two.
const burst = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: burst}
spec:
  replicas: 2
  selector: {matchLabels: {app: burst}}
  template:
    metadata: {labels: {app: burst}}
    spec:
      terminationGracePeriodSeconds: 0
      nodeSelector: {kind: burst, topology.kubernetes.io/zone: two}
      tolerations: [{key: burst, operator: Exists}]
      containers:
        - {name: a, image: lab.test/busybox, command: [sleep, 1d], ports: [{containerPort: 80, hostPort: 80}]}
`

func TestAPoolGrowsFromZeroAndReturnsToIt(t *testing.T) {
	lab := startLab(t, 4)
	before := fingerprints{"host-3": lab.fingerprint("host-3"), "host-4": lab.fingerprint("host-4")}

	lab.must("host", "label", "host-1", "role=control")
	lab.must("host", "label", "host-2", corev1.LabelTopologyZone+"=one")
	lab.must("host", "label", "host-3", corev1.LabelTopologyZone+"=two")
	lab.must("host", "label", "host-4", corev1.LabelTopologyZone+"=two")
	lab.must("cluster", "create", "demo", "--control-plane-hosts", "role=control")
	lab.must("pool", "add", "demo", "burst", "--min", "0", "--max", "3", "--scale-down-after", "10s",
		"--node-label", "kind=burst", "--taint", "burst=true:NoSchedule", "--kubelet-arg", "system-reserved=cpu=100m,memory=1Gi")

	lab.step("it grows on the hosts that fit, and the pods run", growFromZero)
	lab.step("a pod that fits nowhere is told why", explainRefusal)
	lab.step("the idle node goes and the other stays", removeOne)
	lab.step("it returns to zero and its hosts are free", before.returnToZero)
}

// fingerprints are by host.
type fingerprints map[string][]string

func growFromZero(t *testing.T, lab lab) {
	_, err := lab.Feed(t.Context(), burst, "cluster", "kubectl", "demo", "apply", "-f", "-")
	require.NoError(t, err)
	lab.kubectl("demo", "rollout", "status", "deployment/burst")

	assert.ElementsMatch(t, []string{"host-3", "host-4"}, lab.hostsOf("demo", "burst"))
	assert.Contains(t, lab.kubectl("demo", "get", "events"), "The pool demo-burst grows")
	assert.Contains(t, lab.must("kubectl", "get", "events"), "ScaledUp")

	host := read[v1alpha1.Host](lab, "kubectl", "get", "host", "host-3")
	bootstrap := read[v1alpha1.NodeBootstrapTemplate](lab, "kubectl", "get", "nodebootstraptemplate", "demo-burst")
	pool := read[clusterv1.MachineDeployment](lab, "kubectl", "get", "machinedeployment", "demo-burst")
	template := nodeshape.Template{Pool: &pool, Bootstrap: bootstrap.Spec.Template.Spec}
	foreseen, node := template.Node(&host), read[corev1.Node](lab, "cluster", "kubectl", "demo", "get", "node", "host-3")

	assert.Subset(t, node.Labels, foreseen.Labels)
	assert.Equal(t, foreseen.Spec.Taints, slices.DeleteFunc(node.Spec.Taints, nodeshape.IsStartupTaint))

	for name, amount := range foreseen.Status.Allocatable {
		assert.InEpsilon(t, node.Status.Allocatable.Name(name, "").MilliValue(), amount.MilliValue(), 0.01, name)
	}
}

func explainRefusal(_ *testing.T, lab lab) {
	lab.kubectl("demo", "scale", "deployment", "burst", "--replicas", "3")
	lab.until("demo-burst: node(s) didn't match Pod's node affinity/selector", "cluster", "kubectl", "demo", "get", "events")
	lab.kubectl("demo", "scale", "deployment", "burst", "--replicas", "2")
}

func removeOne(t *testing.T, lab lab) {
	lab.until("fits on no other node", "pool", "list", "demo")
	lab.kubectl("demo", "scale", "deployment", "burst", "--replicas", "1")
	lab.until("[1] [1]", "kubectl", "get", "machinedeployment", "demo-burst", "-o", "jsonpath=[{.spec.replicas}] [{.status.replicas}]")

	pods := read[corev1.PodList](lab, "cluster", "kubectl", "demo", "get", "pods").Items
	require.Len(t, pods, 1)
	assert.Equal(t, []string{pods[0].Spec.NodeName}, lab.hostsOf("demo", "burst"))
	assert.Equal(t, corev1.PodRunning, pods[0].Status.Phase)
}

func (f fingerprints) returnToZero(t *testing.T, lab lab) {
	lab.kubectl("demo", "delete", "deployment", "burst")
	lab.until("[0]", "kubectl", "get", "machinedeployment", "demo-burst", "-o", "jsonpath=[{.spec.replicas}]")

	for host, was := range f {
		lab.until("Free", "host", "list", host)
		lab.assertAsBefore(host, was)
	}

	assert.Empty(t, lab.hostsOf("demo", "burst"))
	assert.NotContains(t, lab.must("host", "logs", "host-2"), "installing")
	assert.Equal(t, 2, strings.Count(lab.must("kubectl", "get", "events", "--field-selector", "reason=SuccessfulCreate"), "Created Machine "),
		"no machine was made that had to be removed again")
}
