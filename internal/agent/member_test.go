package agent_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/state"
)

const kubeletRestart = "systemctl try-restart kubelet.service"

func (r *rig) requireNoToken() {
	r.t.Helper()

	for name, content := range r.files("/") {
		require.NotContains(r.t, content, joinToken, name)
	}
}

// requireStuck checks that a join is left as it was, with its etcd running.
func (r *rig) requireStuck() {
	r.t.Helper()

	require.True(r.t, r.status().GetStuck(), r.log.String())
	require.Equal(r.t, 1, r.count("kubeadm preflight"))
	require.Zero(r.t, r.count("systemctl stop"))
	require.Contains(r.t, r.list("unit "), "kubelet.service")
	require.True(r.t, r.disk.Exists(etcdManifest) && r.disk.Exists(etcdData))
	require.Empty(r.t, r.inspector().Problems(r.journal.Read().Claim))
	r.requireNoToken()
}

func TestJoinThatFailsAfterEtcdStartedIsLeftRunningUntilItsRelease(t *testing.T) {
	r := newRig(t)
	r.faults["kubeadm wait"] = 1

	require.Zero(t, r.give(memberOrder(1, "a")).After)
	require.Contains(t, r.status().GetFailure(), "error in phase wait")
	r.requireStuck()

	for _, comeBack := range comebacks {
		comeBack(r)
		r.give(memberOrder(1, "a"))
		r.requireStuck()
	}

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestAgentThatDiesAtAnyStepOfAMembersJoinRetriesOnlyIfEtcdHadNotStarted(t *testing.T) {
	install := memberOrder(1, "a")
	install.GetNode().Bootstrap = nil

	atEveryEffect(t, giving(install), giving(memberOrder(2, "a")), func(r *rig) {
		started := r.disk.Exists(etcdManifest)

		r.restart()
		r.retry(r.give(memberOrder(2, "a")))

		if started {
			r.requireStuck()
		} else {
			r.requireNode()
		}
	})
}

func TestLeavingDuringAJoinStopsNoEtcd(t *testing.T) {
	r := newRig(t)
	r.faults["kubeadm wait"] = 1

	leave := memberOrder(2, "a")
	leave.GetNode().GetMember().Leaving = true
	r.meanwhile = func() { require.NoError(t, r.worker.Offer(leave)) }

	r.give(memberOrder(1, "a"))
	require.Contains(t, r.status().GetFailure(), "this member is to leave")
	r.requireStuck()
}

func TestJoiningMembersKubeletIsRestartedOnceWhenItsAPIServerIsReady(t *testing.T) {
	r := newRig(t)
	r.apiReady = true
	r.meanwhile = func() { eventually(t, "a restart", func() bool { return r.count(kubeletRestart) > 0 }) }

	r.give(memberOrder(1, "a"))
	r.requireNode()
	require.Equal(t, 1, r.count(kubeletRestart))
}

func TestKubeletIsRestartedAfterAJoinDuringWhichItWasNot(t *testing.T) {
	r := newRig(t)

	r.give(memberOrder(1, "a"))
	r.requireNode()
	require.Equal(t, 1, r.count(kubeletRestart))
}

func TestInitWritesNothingWhileTheVirtualIPIsInUse(t *testing.T) {
	r := newRig(t)
	r.occupied = errors.New("192.0.2.200 is in use")

	order := initOrder(1, "a")
	order.GetNode().GetBootstrap().VacantAddress = "192.0.2.200"

	wait := r.give(order)
	require.Contains(t, r.status().GetFailure(), "192.0.2.200 is in use")
	require.Zero(t, r.count("kubeadm")+r.count("write /etc/kubernetes"))

	r.occupied = nil
	r.retry(wait)
	r.requireNode()
}

func TestKubeconfigsForTheHostsOwnAPIServerAreMadeBeforeInitAndLeaveNoFile(t *testing.T) {
	order := initOrder(1, "a")
	order.GetNode().GetBootstrap().LocalKubeadmConfig = []byte("local settings")

	r := newRig(t)
	r.faults["kubeadm kubeconfig"] = 1

	wait := r.give(order)
	require.Zero(t, r.count("kubeadm preflight"))

	r.retry(wait)
	r.requireNode()
	require.Contains(t, r.disk.Text("/etc/kubernetes/admin.conf"), "signed by -----BEGIN")
	require.Contains(t, r.disk.Text("/etc/kubernetes/admin.conf"), "local settings")
	require.NotContains(t, r.disk.List(state.Path), "kubeadm-local.yaml")
}
