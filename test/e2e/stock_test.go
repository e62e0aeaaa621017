//go:build e2e

package e2e_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle/source"
	"hostler.dev/hostler/test/stock"
)

// ownDirectives has what users of the kubeadm providers commonly add.
const ownDirectives = `{"spec": {"template": {"spec": {
	"files": [
		{"path": "/etc/site/motd", "content": "aGVsbG8K", "encoding": "base64", "owner": "daemon:daemon", "permissions": "0640"},
		{"path": "/etc/issue", "content": "of the site\n", "append": true}
	],
	"preKubeadmCommands": ["echo before {{ ds.meta_data.hostname }} > /srv/order"],
	"postKubeadmCommands": ["echo after >> /srv/order"]
}}}}`

// guestOfStock is a pivot beside upstream's controllers.
type guestOfStock struct {
	*pivot

	before fingerprints
}

func TestHostlerIsAProviderOfStockClusterAPI(t *testing.T) {
	lab, moving := startPivot(t, 5)
	story, there := &guestOfStock{pivot: moving}, moving.there(lab)
	story.before = fingerprints{"host-3": lab.fingerprint("host-3"), "host-4": lab.fingerprint("host-4")}

	lab.addBundle(oldRelease)
	lab.addBundle(newRelease)
	lab.step("clusterctl installs it beside upstream's providers", story.install)
	lab.step("clusterctl moves the cluster and the agents follow, with no node touched", story.move)
	there.step("the API takes what clusterctl generates from its templates", story.otherTemplates)
	there.step("upstream's kubeadm providers make a cluster on its hosts", story.kubeadmCluster)
	there.step("their users get accounts, keys and sudo", story.users)
	there.step("a directive that it cannot run is named", story.unknownDirective)
	there.step("that cluster leaves its hosts as they were", story.deleteKubeadmCluster)
	there.step("its ClusterClass makes a cluster", story.classCluster)
	there.step("core calls its hooks to upgrade a pool in place", story.upgradePool)
	there.step("killing the leader during a scale-up claims nothing twice", story.killLeader)
}

func (s *guestOfStock) install(t *testing.T, lab lab) {
	require.NoError(t, s.there(lab).Apply(t.Context(), lab.must("server", "components", "--lasting")))
	require.NoError(t, s.repository.Init(t.Context(), s.outside, s.inside, "HOSTLER_IMAGE="+s.image, "HOSTLER_ADVERTISE="+guestURL,
		"CLUSTER_TOPOLOGY=true", "EXP_RUNTIME_SDK=true", "EXP_IN_PLACE_UPDATES=true"))

	there := s.there(lab)
	there.must("kubectl", "wait", "--for=condition=Available", "deployments", "--all", "--all-namespaces", "--timeout=4m")
	s.awaitReplicas(there)
	there.refuses("has a Cluster API of its own", "server", "--kubeconfig", s.outside, "--with-core", "--listen", "127.0.0.1:0")
}

// generate returns the manifest of a cluster of one control plane host, host-3, and of workers on host-4.
func (s *guestOfStock) generate(t *testing.T, there lab, name, flavour, version, workers string) string {
	there.must("host", "label", "host-3", "role=own-control")
	there.must("host", "label", "host-4", "role=own-work")

	variables := []string{
		"HOSTLER_CONTROL_PLANE_HOSTS=role: own-control", "HOSTLER_WORKER_HOSTS=role: own-work",
		"CONTROL_PLANE_ENDPOINT_HOST=10.77.0.13", "AWS_REGION=eu-west-1",
	}

	manifest, err := s.repository.Clusterctl(t.Context(), variables, "generate", "cluster", name, "--kubeconfig", s.inside, "--flavor", flavour,
		"--kubernetes-version", version, "--control-plane-machine-count", "1", "--worker-machine-count", workers)
	require.NoError(t, err)

	return manifest
}

func (s *guestOfStock) otherTemplates(t *testing.T, there lab) {
	for flavour, kind := range map[string]string{"": "hostcluster", "aws": "ec2cluster"} {
		manifest := s.generate(t, there, "trial", flavour, source.Version, "2")

		output, err := there.Feed(t.Context(), manifest, "kubectl", "apply", "--dry-run=server", "-f", "-")
		require.NoError(t, err)
		assert.Contains(t, output, kind+".hostler.dev/trial created")
	}
}

func (l lab) untilRunning(cluster string, machines int) {
	l.t.Helper()
	l.until("["+strings.Repeat("Running", machines)+"]", "kubectl", "get", "machines", "-l", "cluster.x-k8s.io/cluster-name="+cluster,
		"-o", "jsonpath=[{range .items[*]}{.status.phase}{end}]")
}

func (s *guestOfStock) kubeadmCluster(t *testing.T, there lab) {
	name := v1alpha1.BundleName(source.Version, runtime.GOARCH)
	built := read[v1alpha1.Bundle](there, "kubectl", "-n", v1alpha1.SystemNamespace, "get", "bundle", name)
	require.NoError(t, there.Apply(t.Context(), stock.ForLab(s.generate(t, there, "stock", "kubeadm", source.Version, "0"), &built)))
	there.must("kubectl", "patch", "kubeadmconfigtemplate", "stock-workers", "--type", "merge", "--patch", ownDirectives)
	there.must("kubectl", "scale", "machinedeployment", "stock-workers", "--replicas", "1")
	there.untilRunning("stock", 2)

	there.on("host-3", ownNetwork)
	there.on("host-4", ownNetwork)
	there.must("kubectl", "wait", "--for=condition=Available", "cluster/stock", "--timeout=2m")
	there.until("before host-4\nafter", "lab", "exec", "host-4", "--", "cat", "/srv/order")
	assert.Equal(t, "daemon 640\nhello", there.on("host-4", "stat -c '%U %a' /etc/site/motd; cat /etc/site/motd"))
	assert.Regexp(t, `(?s)^Debian.*\nof the site$`, there.on("host-4", "cat /etc/issue"))

	described, err := s.repository.Clusterctl(t.Context(), nil, "describe", "cluster", "stock", "--kubeconfig", s.inside, "--echo")
	require.NoError(t, err)
	assert.Contains(t, described, "KubeadmControlPlane default/stock-control-plane")
	assert.Contains(t, described, "HostMachine default/")
	assert.Contains(t, there.must("cluster", "show", "stock"), "host-4")
	there.refuses("is the only control plane", "host", "release", "host-3", "--yes")
}

// users takes host-5, since accounts outlast a release.
func (s *guestOfStock) users(t *testing.T, there lab) {
	there.must("kubectl", "patch", "kubeadmconfigtemplate", "stock-workers", "--type", "merge", "--patch", `{"spec": {"template": {"spec": {"users": [
		{"name": "operator1", "groups": "adm, site", "sudo": "ALL=(ALL) NOPASSWD:ALL", "sshAuthorizedKeys": ["ssh-ed25519 AAAA it's a key"]}]}}}}`)
	there.must("host", "label", "host-5", "role=own-work")
	there.must("kubectl", "scale", "machinedeployment", "stock-workers", "--replicas", "2")
	there.untilRunning("stock", 3)

	assert.Equal(t, "operator1 adm site\nssh-ed25519 AAAA it's a key\noperator1 ALL=(ALL) NOPASSWD:ALL",
		there.on("host-5", "id -nG operator1; cat ~operator1/.ssh/authorized_keys /etc/sudoers.d/90-hostler-users"))
}

func (s *guestOfStock) unknownDirective(t *testing.T, there lab) {
	there.must("kubectl", "patch", "kubeadmconfigtemplate", "stock-workers", "--type", "merge", "--patch",
		`{"spec": {"template": {"spec": {"ntp": {"enabled": true, "servers": ["ntp.lab.test"]}}}}}`)
	there.on("host-5", "rm -f /srv/order")
	there.must("kubectl", "delete", "machine", there.must("kubectl", "get", "host", "host-5", "-o", "jsonpath={.spec.claim.machineName}"))

	there.until("the directive ntp is not supported", "kubectl", "get", "hostmachines", "-o", "jsonpath={.items[*].status.conditions[*].message}")
	assert.NotContains(t, there.on("host-5", "ls /srv"), "order", "nothing of the script was to run")
}

func (s *guestOfStock) deleteKubeadmCluster(_ *testing.T, there lab) {
	there.must("kubectl", "delete", "cluster", "stock", "--timeout=4m")
	there.until("Free", "host", "list", "host-5")
	there.must("host", "label", "host-5", "role=spare")

	for host, was := range s.before {
		there.until("Free", "host", "list", host)
		there.assertAsBefore(host, was)
	}
}

func (s *guestOfStock) classCluster(t *testing.T, there lab) {
	require.NoError(t, there.Apply(t.Context(), s.generate(t, there, "classy", "topology", newRelease, "1")))
	there.until(`"state": "Ready"`, "cluster", "show", "classy", "-o", "json")
	there.untilRunning("classy", 2)
	there.must("kubectl", "wait", "--for=condition=TopologyReconciled", "cluster/classy", "--timeout=1m")
}

func (s *guestOfStock) upgradePool(t *testing.T, there lab) {
	machine := func(field string) []string {
		return []string{"kubectl", "get", "machines", "-l", "cluster.x-k8s.io/deployment-name=classy-old", "-o", "jsonpath={.items[*]." + field + "}"}
	}

	there.must("pool", "add", "classy", "old", "--hosts", "role=spare", "--version", oldRelease)
	before := there.must(machine("metadata.uid")...)

	there.must("cluster", "upgrade", "classy", "--pool", "old", "--version", newRelease, "--yes")
	there.until(newRelease, machine("status.nodeInfo.kubeletVersion")...)
	assert.Equal(t, before, there.must(machine("metadata.uid")...))

	there.must("cluster", "delete", "classy", "--yes")
}
