package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/wire"
)

const successFile = "/run/cluster-api/bootstrap-success.complete"

func scriptOrder(script *wire.Script) *wire.Assignment {
	order := installOrder(1, "a")
	order.GetNode().Bootstrap = &wire.Bootstrap{ClaimId: "a", Action: wire.Bootstrap_ACTION_SCRIPT, Script: script}

	return order
}

func siteScript() *wire.Script {
	return &wire.Script{ProviderId: "hostler:///default/host/a", Commands: "kubeadm join --token " + joinToken + "\n", Files: []*wire.ScriptFile{
		{File: &wire.ManagedFile{Path: "/etc/site/new", Mode: 0o600, Content: []byte("new\n")}},
		{File: &wire.ManagedFile{Path: "/etc/site.list", Mode: 0o644, Content: []byte("added\n")}, Append: true},
	}}
}

func rigWithSiteList(t *testing.T) *rig {
	t.Helper()

	r := newRig(t)
	r.write("/etc/site.list", "own\n")
	r.before = r.snapshot()

	return r
}

func TestAScriptsFilesAreWrittenAndAReleasePutsBackTheOriginals(t *testing.T) {
	r := rigWithSiteList(t)

	r.give(scriptOrder(siteScript()))
	require.Equal(t, wire.Work_PHASE_BOOTSTRAPPED, r.status().GetPhase(), r.log.String())
	require.Equal(t, "own\nadded", r.disk.Text("/etc/site.list"))
	require.Contains(t, r.disk.Text("/etc/systemd/system/kubelet.service.d/11-hostler-identity.conf"), "--provider-id=hostler:///default/host/a")

	for name, content := range r.files("/") {
		require.NotContains(t, content, joinToken, name)
	}

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestAScriptThatLeavesNoSuccessFileFailsAndAppendsOnlyOnce(t *testing.T) {
	r, script := rigWithSiteList(t), siteScript()
	script.SuccessFile = successFile

	r.retry(r.give(scriptOrder(script)))
	require.Contains(t, r.status().GetFailure(), "kubeadm has not succeeded")
	require.EqualValues(t, 2, r.status().GetFailedAttempts())
	require.Equal(t, "own\nadded", r.disk.Text("/etc/site.list"))

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestARefusedScriptRunsNothingAndSaysWhy(t *testing.T) {
	r := newRig(t)

	r.give(scriptOrder(&wire.Script{Refusal: "the directive ntp is not supported", Commands: "true\n"}))
	require.Contains(t, r.status().GetFailure(), "the directive ntp is not supported")
	require.Zero(t, r.count("sh "))
}

func TestHostReleasedAfterDeathAtAnyStepOfAScriptIsAsBefore(t *testing.T) {
	atEveryEffect(t, nothing, giving(scriptOrder(siteScript())), func(r *rig) {
		r.restart()
		r.give(releaseOrder(2, "a"))
		r.requireReleased("a")
	})
}
