package integration_test

import (
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

// named is what the rows of all lists have in common.
type named struct {
	Name string `json:"name"`
}

// withWorker returns the only host of the cluster demo, whose control plane finds none.
func (n tenant) withWorker() *link {
	n.t.Helper()

	worker := n.connected("worker")
	n.must("cluster", "create", "demo", "--workers", "1", "--control-plane-hosts", "absent", "--no-wait")
	worker.install()

	return worker
}

func TestDestructiveCommandsRefuseWithoutATerminalUnlessToldYes(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	worker := tenant.withWorker()

	for _, line := range []string{"cluster delete demo", "pool remove demo workers", "host release worker", "host remove worker --force"} {
		done := tenant.run(t, "y\n", strings.Fields(line+" -n "+tenant.namespace)...)

		assert.Equal(t, 1, done.code, line)
		assert.Contains(t, done.stderr, "pass --yes", line)
	}

	for name, object := range map[string]client.Object{
		"demo": &clusterv1.Cluster{}, "demo-workers": &clusterv1.MachineDeployment{},
		"worker": &v1alpha1.Host{}, worker.host().Spec.Claim.MachineName: &clusterv1.Machine{},
	} {
		require.NoError(t, tenant.api.Get(t.Context(), tenant.key(name), object))
		assert.Nil(t, object.GetDeletionTimestamp(), name)
	}

	tenant.must("pool", "remove", "demo", "workers", "--yes", "--no-wait")
	worker.cleanUp()
	worker.awaitState(v1alpha1.HostFree)
}

func TestTheVerbsOfKubectlWork(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")
	host.awaitState(v1alpha1.HostFree)

	for _, line := range []string{"get hosts", "get host host", "host get"} {
		assert.Regexp(t, `^NAME +STATE .*\nhost +Free +- +`+host.address.String()+` +4 +8.0 GiB `, tenant.must(strings.Fields(line)...), line)
	}

	assert.Regexp(t, `Boot ID: +`+host.report.GetFacts().GetBootId(), tenant.must("describe", "host", "host"))
	tenant.must("delete", "host", "host", "--yes")
	assert.Empty(t, tenant.hosts())

	tenant.must("cluster", "create", "demo", "--no-wait")
	assert.Regexp(t, `\ndemo +Starting +`+bundleVersion, tenant.must("get", "clusters"))
	assert.Regexp(t, `\ndemo +Starting +`+bundleVersion, tenant.must("describe", "cluster", "demo"))
	assert.Contains(t, tenant.must("delete", "cluster", "demo", "--yes"), "Cluster demo is deleted")
}

func TestListsPrintJSONAndYAML(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	assert.Equal(t, "[]\n", tenant.must("cluster", "list", "-o", "json"))

	tenant.enrolled("host")
	tenant.must("cluster", "create", "demo", "--no-wait")

	for line, wanted := range map[string][]named{
		"host list": {{"host"}}, "cluster list": {{"demo"}}, "pool list demo": {{"control-plane"}, {"workers"}},
	} {
		assert.Equal(t, wanted, printed[[]named](tenant, strings.Fields(line)...), line)

		var rows []named

		output := tenant.must(strings.Fields(line + " -o yaml")...)
		require.NoError(t, yaml.Unmarshal([]byte(output), &rows))
		assert.Equal(t, wanted, rows, line)
		assert.True(t, strings.HasPrefix(output, "- "), output)
	}

	tenant.refuses("use json or yaml", "host", "list", "-o", "xml")
}

func TestHostLabelSetsAndRemovesLabels(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")
	tenant.enrolled("other")

	tenant.must("host", "label", "host", "rack=a", "spare=true", "site=lyon")
	tenant.must("host", "label", "host", "rack=b", "spare-")
	tenant.refuses("not a label", "host", "label", "host", "site=paris", "rack=a b")
	tenant.refuses(`no host "absent"`, "host", "label", "absent", "rack=a")

	host.report.Problems = []*wire.Problem{{Reason: "SwapOn", Message: swapMessage}}
	host.send()

	assert.Equal(t, map[string]string{"rack": "b", "site": "lyon"}, host.awaitState(v1alpha1.HostUnfit).Labels, "a report leaves them alone")
	assert.Equal(t, []named{{"host"}}, printed[[]named](tenant, "host", "list", "-l", "rack=b"))
}

func TestHostLogsShowsWhatTheAgentRan(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")
	assert.Equal(t, result{stderr: "The agent on host has run nothing yet.\n"}, tenant.hostler("host", "logs", "host"))

	host.sendLog("$ kubeadm join\n100%\x1b[2J\x00\n")

	host.report.Log = nil
	host.send()
	host.hangUp()
	host.awaitState(v1alpha1.HostLost)

	assert.Equal(t, "$ kubeadm join\n100%\uFFFD[2J\uFFFD\n", tenant.must("host", "logs", "host"),
		"it outlasts the connection, and cannot steer a terminal")

	tenant.must("host", "remove", "host", "--yes")
	tenant.awaitOnly("Secret/enrolment-token-")
}

func TestRemovingAClaimedHostTakesForce(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	worker := tenant.withWorker()
	machineName := worker.host().Spec.Claim.MachineName

	tenant.refuses("pass --force", "host", "remove", "worker", "--yes")
	require.NoError(t, worker.renew())

	assert.Contains(t, tenant.must("host", "remove", "worker", "--force", "--yes"), "its machine deleted")
	assert.True(t, apierrors.IsNotFound(tenant.api.Get(t.Context(), tenant.key(machineName), &clusterv1.Machine{})))
	tenant.refused(worker.ended(), connect.CodeUnauthenticated, "was removed")

	assert.False(t, tenant.connected("successor").install().GetControlPlane(), "the pool goes on with another host")
}
