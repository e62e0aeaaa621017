package integration_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

const (
	// steering has ESC, the bell, a carriage return, the one-character form of "ESC [", and DEL.
	steering = "\x1b\a\r\u009b\x7f"
	// marked can be recognised in any output by its first word.
	marked = "marked\x1b[2J\x1b]0;title\a\r\u009b2J\x7f"
)

func TestNoCommandLetsAHostsTextSteerTheTerminal(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	worker := tenant.withNode()

	tenant.mustApply(motd("one\n"))
	worker.configure(marked)

	facts := worker.report.GetFacts()
	facts.Hostname, facts.Os, facts.Kernel, worker.report.AgentVersion = marked, marked, marked, marked
	worker.report.Problems = []*wire.Problem{{Reason: "SwapOn", Message: marked}}
	worker.report.Work.Step, worker.report.Work.Failure = marked, marked
	worker.report.AgentFailure = &wire.AgentFailure{Digest: "sha256:0", Message: marked}
	worker.sendLog(marked)
	worker.await(func(c *assert.CollectT, host *v1alpha1.Host) { assert.Equal(c, marked, host.Status.Facts.OS) })

	for _, line := range []string{
		"host show worker", "host show worker -o json", "host show worker -o yaml", "host list -o json", "host logs worker",
		"cluster show demo", "cluster show demo -o yaml", "cluster list -o json", "config status demo", "config status demo -o json",
		"config status demo --wait --timeout 1m", "doctor", "doctor -o json", "doctor -o yaml",
		// The user's own text comes back in errors.
		"host label worker rack=" + marked, "host show " + marked, "cluster show " + marked, "token create --label " + marked, "bundle import " + marked,
	} {
		done := tenant.hostler(strings.Split(line, " ")...)

		assert.Contains(t, done.stdout+done.stderr, "marked", "%q", line)
		assert.False(t, strings.ContainsAny(done.stdout+done.stderr, steering), "%q printed %q", line, done.stdout+done.stderr)
	}

	assert.Equal(t, marked, printed[struct{ Facts v1alpha1.Facts }](tenant, "host", "show", "worker").Facts.OS, "a program gets the text whole")
	assert.False(t, strings.ContainsAny(tenant.log(), steering), "the server's log")
}

func TestAHostnameWithEscapesBecomesAPlainName(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	require.NoError(t, tenant.newMachine(marked).enrol(tenant.token(1, patience)))

	assert.Regexp(t, `^marked[-a-z0-9]+$`, tenant.hosts()[0].Name)
}

func TestTheShellCompletesTheNamesOfHostsAndClusters(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.enrolled("rack-1")
	tenant.enrolled("spare")
	tenant.must("cluster", "create", "demo", "--no-wait")

	for line, offered := range map[string]string{
		"host maintenance start ra": "rack-1\n", "cluster show ": "demo\n", "etcd snapshot ": "demo\n", "pool scale demo ": "",
	} {
		done := tenant.run(t, "", strings.Split("__complete -n "+tenant.namespace+" "+line, " ")...)

		// The last line tells the shell to offer no files.
		assert.Equal(t, offered+":4\n", done.stdout, line)
	}
}
