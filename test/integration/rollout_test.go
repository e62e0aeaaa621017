package integration_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/wire"
)

func (n tenant) diff(manifest string, flags ...string) result {
	n.t.Helper()

	return n.run(n.t, manifest, slices.Concat([]string{"config", "diff", "-n", n.namespace, "-f", "-"}, flags)...)
}

// configure waits for a new order of configuration, and reports it done, or rolled back after a failure.
func (l *link) configure(failure string) string {
	l.t.Helper()

	node := l.awaitAssignment(func(assignment *wire.Assignment) bool {
		return !slices.Contains([]string{"", l.report.GetConfig().GetOrderId()}, assignment.GetNode().GetConfig().GetId())
	}).GetNode()

	order := node.GetConfig()
	report := &wire.ConfigReport{
		ClaimId: node.GetClaimId(), OrderId: order.GetId(), State: wire.ConfigReport_STATE_DONE,
		Current: order.GetRevision(), Desired: order.GetRevision(), Rebooted: order.GetReboot(),
	}

	if failure != "" {
		report.State, report.Current, report.Failure = wire.ConfigReport_STATE_DEGRADED, l.report.GetConfig().GetCurrent(), failure
	}

	l.report.Config = report
	l.send()
	l.await(func(c *assert.CollectT, host *v1alpha1.Host) {
		assert.Equal(c, order.GetId(), host.ConfigReport().OrderID)
	})

	return configview.Short(order.GetRevision())
}

// withNode returns a worker that calls itself joined. Its cluster has no API, so it can take only changes that disturb no pod.
func (n tenant) withNode() *link {
	n.t.Helper()

	worker := n.withWorker()
	worker.report.Work.Phase = wire.Work_PHASE_BOOTSTRAPPED
	worker.configure("")

	return worker
}

func TestDiffSaysWhatWouldHappenToWhichNodeAndWritesNothing(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	worker := tenant.withNode()

	tenant.mustApply(motd("one\n"))
	current := worker.configure("")
	tenant.must("config", "status", "demo", "--wait")

	before := tenant.must("kubectl", "get", "nodeconfigs,nodeconfigrevisions,nodeconfigpools", "-o", "yaml")
	heading := "Pool workers of demo:\n  worker (now at " + current + "): "

	assert.Equal(t, result{stdout: heading + "no change\n"}, tenant.diff(motd("one\n")))
	assert.Equal(t, result{stdout: heading + "no restart, no drain\n    change file /etc/motd\n      @@ -1 +1 @@\n      -one\n      +two\n"},
		tenant.diff(motd("two\n")))
	assert.Contains(t, tenant.diff(motd("two\n")+"  onChange: {reboot: true}\n").stdout, heading+"drain and reboot\n")
	assert.Contains(t, tenant.diff(motd("one\n"), "--delete").stdout, "remove file /etc/motd")

	moved := tenant.diff(strings.Replace(motd("one\n"), "workers", "control-plane", 1)).stdout
	assert.Regexp(t, `(?s)^Pool control-plane .*add file /etc/motd.*Pool workers .*remove file /etc/motd`, moved)

	moved = tenant.diff(strings.Replace(motd("one\n"), "demo", "other", 1)).stdout
	assert.Regexp(t, `(?s)^Pool workers .*remove file /etc/motd.*until there is a cluster other`, moved)
	assert.Equal(t, before, tenant.must("kubectl", "get", "nodeconfigs,nodeconfigrevisions,nodeconfigpools", "-o", "yaml"))

	tenant.must("config", "pause", "demo", "workers")
	tenant.mustApply(motd("two\n"))
	assert.Regexp(t, `(?s)The pool is paused.*-one\n +\+three`, tenant.diff(motd("three\n")).stdout, "from what the node has")
}

func TestARolloutIsFollowedAndSteeredFromTheCommandLine(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	worker := tenant.withNode()
	first := configview.Short(worker.report.GetConfig().GetCurrent())
	waitFails := func(cause string, flags ...string) {
		done := tenant.hostler(append([]string{"config", "status", "demo", "--wait"}, flags...)...)

		assert.Equal(t, 1, done.code, done.stdout)
		assert.Contains(t, done.stderr, cause)
	}

	tenant.must("config", "pause", "demo", "workers")
	tenant.mustApply(motd("a"))
	waitFails("hostler config resume demo workers")
	tenant.refuses("is paused", "pool", "reboot", "demo", "workers", "--yes")

	tenant.must("config", "resume", "demo", "workers", "--no-wait")
	waitFails("still under way", "--timeout", "1s")

	second := worker.configure("the check failed\nits last words")

	waitFails("its last words")
	assert.Regexp(t, `(?s)workers +`+second+` +0/1 +RolloutHalted.*worker +workers +Degraded +`+first+` +`+second+`.*its last words`,
		tenant.must("config", "status", "demo"))
	assert.Contains(t, tenant.must("cluster", "show", "demo"), "Node configuration (RolloutHalted)")
	assert.Regexp(t, `(?s)Configuration: +Degraded, at demo-workers-`+first+`.*its last words`, tenant.must("host", "show", "worker"))
	tenant.refuses("has halted on worker", "pool", "reboot", "demo", "workers", "--yes")

	tenant.must("config", "retry", "demo", "workers", "--no-wait")
	require.Equal(t, second, worker.configure(""))
	assert.Equal(t, configview.Updated, printed[configview.Cluster](tenant, "config", "status", "demo", "--wait").Pools[1].State)
	tenant.refuses("nothing to retry", "config", "retry", "demo", "workers")

	tenant.refuses("see `hostler config history demo workers`", "config", "pin", "demo", "workers", "nothing")
	tenant.must("config", "pin", "demo", "workers", first, "--no-wait")
	require.Equal(t, first, worker.configure(""))
	assert.Contains(t, tenant.must("config", "status", "demo", "--wait"), "The pool workers is pinned")
	assert.Regexp(t, first+` +\w+ +1 +pinned,target,stable +none\nworkers +`+second+` +\w+ +0 +latest +site`, tenant.must("config", "history", "demo"))

	tenant.must("config", "unpin", "demo", "workers", "--no-wait")
	require.Equal(t, second, worker.configure(""))
}

func TestAPoolTakesOneRebootRequestAtATime(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	worker := tenant.withNode()

	tenant.refuses("pass --yes", "pool", "reboot", "demo", "workers")
	tenant.must("pool", "reboot", "demo", "workers", "--yes", "--no-wait")
	tenant.refuses("follow that with `hostler config status demo --wait`", "pool", "reboot", "demo", "workers", "--yes")

	worker.configure("")

	done := make(chan struct{})
	command := tenant.command(bounded(t), "pool", "reboot", "demo", "workers", "--yes", "-n", tenant.namespace)

	go func() {
		defer close(done)

		output, err := command.CombinedOutput()
		assert.NoError(t, err)
		assert.Contains(t, string(output), "Pool workers is rebooted.")
	}()

	worker.configure("")
	receive(t, done, "the end of the command")
}

func TestDiffTakesTheKubeconfigsNamespaceWhenGivenNone(t *testing.T) {
	t.Parallel()

	said := newTenant(t).run(t, motd("one\n"), "config", "diff", "--delete", "-f", "-")

	assert.Zero(t, said.code, said.stderr)
	assert.Contains(t, said.stdout, "in the namespace default to delete")
}
