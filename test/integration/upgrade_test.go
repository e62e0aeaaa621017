package integration_test

import (
	"testing"
)

// behind stands for a node that the upgrade of its pool has yet to reach.
const behind = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: behind
  labels: {cluster.x-k8s.io/deployment-name: demo-workers}
  annotations: {cluster.x-k8s.io/paused: ""}
spec:
  clusterName: demo
  version: v1.20.0
  bootstrap: {dataSecretName: none}
  infrastructureRef: {apiGroup: hostler.dev, kind: HostMachine, name: behind}
`

func TestAPoolKeepsItsSizeWhileItIsUpgradedInPlace(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--workers", "2", "--no-wait")
	tenant.must("kubectl", "scale", "machinedeployment", "demo-workers", "--replicas", "3")

	tenant.refuses("has no bundle of it", "kubectl", "annotate", "machinedeployment", "demo-workers", "hostler.dev/next-version=v1.99.0")

	tenant.mustApply(behind)
	tenant.must("kubectl", "patch", "machine", "behind", "--subresource", "status", "--type", "merge", "--patch",
		`{"status": {"nodeRef": {"name": "a"}}}`)

	tenant.refuses("is being upgraded in place", "kubectl", "scale", "machinedeployment", "demo-workers", "--replicas", "2")
	tenant.refuses("is being upgraded in place", "pool", "scale", "demo", "workers", "4", "--no-wait")

	tenant.refuses(`supported values: "in-place", "replace"`, "kubectl", "annotate", "machinedeployment", "demo-workers", "hostler.dev/upgrade=inplace")
	tenant.must("kubectl", "annotate", "machinedeployment", "demo-workers", "hostler.dev/upgrade=replace")
	tenant.must("kubectl", "scale", "machinedeployment", "demo-workers", "--replicas", "2")
}

func TestAClusterThatHasNotStartedIsNeitherUpgradedNorRebuilt(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")

	tenant.refuses("has not started yet", "cluster", "upgrade", "demo", "--yes")
	tenant.refuses("has not started yet", "etcd", "recover", "demo", "--yes")
	tenant.refuses("has no stored snapshot", "etcd", "restore", "demo", "--yes")

	tenant.must("kubectl", "patch", "cluster", "demo", "--type", "merge", "--patch", `{"spec": {"paused": true}}`)
	tenant.refuses("the cluster is paused", "etcd", "restore", "demo", "--snapshot", "any", "--yes")
}
