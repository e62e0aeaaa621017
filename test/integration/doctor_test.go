package integration_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/doctorcmd"
	"hostler.dev/hostler/internal/server/roles"
	"hostler.dev/hostler/internal/wire"
)

// diagnosis returns what the doctor finds, as "SEVERITY NAME CHECK", and checks that it fails just when there is a problem.
func (n tenant) diagnosis() (found []string) {
	n.t.Helper()

	var report doctorcmd.Report

	done := n.hostler("doctor", "-o", "json")
	require.NoError(n.t, json.Unmarshal([]byte(done.stdout), &report), done.stderr)
	assert.Equal(n.t, min(report.Problems, 1), done.code, done.stderr)

	for _, finding := range report.Findings {
		found = append(found, string(finding.Severity)+" "+finding.Subject.Name+" "+finding.Check)
	}

	return found
}

func TestTheDoctorTellsAViewerWhatIsWrongAndFailsOnlyForAProblem(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	viewer := tenant.colleague(roles.Viewer)
	unfit, lost := tenant.connected("unfit"), tenant.connected("lost")

	assert.Regexp(t, `(?s)Its agent is v0.1.0, and the server \S+\..* 2 hosts and 0 clusters .*: 0 problems and 3 warnings`, viewer.must("doctor"))

	unfit.report.Problems = []*wire.Problem{{Reason: "SwapOn", Message: swapMessage}}
	unfit.send()
	unfit.awaitState(v1alpha1.HostUnfit)
	lost.hangUp()
	lost.awaitState(v1alpha1.HostLost)
	tenant.must("cluster", "create", "demo", "--no-wait")

	found := []string{
		"Problem lost HostLost", "Problem unfit HostUnfit", "Warning  LoopbackAddress", "Warning demo ClusterStarting", "Warning unfit AgentOutdated",
	}
	assert.Equal(t, found, viewer.diagnosis())
	assert.ElementsMatch(t, append(found, "Warning  NoBackups"), tenant.diagnosis(), "an administrator also sees the server's own records")

	tenant.must("kubectl", "patch", "cluster", "demo", "--type", "merge", "-p", `{"spec":{"paused":true}}`)
	assert.Contains(t, viewer.diagnosis(), "Warning demo ClusterPaused")
	assert.Contains(t, tenant.hostler("doctor").stdout, "`hostler -n "+tenant.namespace+" host remove lost --force`")

	viewer.refuses("hostler-viewer", "doctor", "--all-namespaces")
	assert.Contains(t, tenant.hostler("doctor", "-A", "-o", "yaml").stdout, "name: unfit\n    namespace: "+tenant.namespace)

	// This server was never started.
	viewer.environment = []string{"HOSTLER_KUBECONFIG=" + filepath.Join(string(viewer.dir), "kubeconfig")}
	assert.Equal(t, []string{"Problem  ServerUnreachable"}, viewer.diagnosis())
}
