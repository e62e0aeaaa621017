package agent_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/wire"
)

func TestHostInstallsAtOnceAndWaitsForItsCluster(t *testing.T) {
	r := newRig(t)

	r.give(installOrder(1, "a"))
	require.Equal(t, wire.Work_PHASE_INSTALLED, r.status().GetPhase())
	require.Equal(t, "waiting for the cluster to be ready for this node", r.status().GetStep())
	require.Contains(t, r.disk.Text("/etc/containerd/config.toml"), `sandbox = "example.test/pause:1"`)
	require.Contains(t, r.disk.Text("/etc/containerd/cni.template"), `"mtu": 1450`)
	require.Zero(t, r.count("kubeadm"))

	r.give(joinOrder(2, "a"))
	r.requireNode()
}

func TestReleaseAfterTheFirstInstallStepFailedUndoesOnlyWhatBegan(t *testing.T) {
	r := newRig(t)
	r.faults["write /usr/local/bin/kubelet"] = 1

	r.give(joinOrder(1, "a"))
	require.Contains(t, r.status().GetFailure(), "installing programs")
	require.True(t, r.disk.Exists("/usr/local/bin/kubeadm"))

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")

	for _, effect := range []string{"systemctl", "modprobe", "set", "unmount", "remove link", "remove chain"} {
		require.Zero(t, r.count(effect), effect)
	}
}

func TestHostWithAnotherRuntimeIsNeitherInstalledNorStoppedAtRelease(t *testing.T) {
	r := newRig(t)
	r.startContainerd()
	r.before = r.snapshot()

	r.give(joinOrder(1, "a"))
	require.Contains(t, r.status().GetFailure(), "another container runtime is here")
	require.Equal(t, r.before, r.snapshot())

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
}

func TestJoinThatFailsHalfWayIsCleanedUpCheckedAgainAndRetriedWithBackOff(t *testing.T) {
	r := newRig(t)
	r.faults["kubeadm wait"] = 2

	wait := r.give(joinOrder(1, "a"))
	require.Equal(t, time.Second, wait.After)
	require.Equal(t, wire.Work_PHASE_BOOTSTRAPPING, r.status().GetPhase())
	require.Equal(t, "waiting to try again", r.status().GetStep())
	require.Contains(t, r.status().GetFailure(), "running kubeadm join: kubeadm: exit status 1\n")
	require.Contains(t, r.status().GetFailure(), "error in phase wait")

	require.False(t, r.disk.Exists("/etc/kubernetes/kubelet.conf"))
	require.Equal(t, []string{"/var/lib/etcd"}, r.mountPoints())
	require.Equal(t, r.before["present"], r.snapshot()["present"])

	r.work()
	require.Equal(t, 1, r.count("kubeadm preflight"), "nothing is tried during the back-off")

	r.write("/proc/swaps", "Filename\n/swapfile\n")
	wait = r.retry(wait)
	require.Equal(t, 2*time.Second, wait.After)
	require.Contains(t, r.status().GetFailure(), "swapoff")
	require.Equal(t, 1, r.count("kubeadm preflight"), "kubeadm does not run on an unfit host")

	r.write("/proc/swaps", "Filename\n")
	r.setKernel(forwarding, "0")
	r.remove("/usr/local/bin/kubelet")
	wait = r.retry(wait)
	require.Equal(t, 4*time.Second, wait.After)
	require.EqualValues(t, 3, r.status().GetFailedAttempts())

	r.retry(wait)
	r.requireNode()
}

func TestReleaseAfterARetriedJoinRestoresTheFirstOriginals(t *testing.T) {
	r := newRig(t)
	r.faults["kubeadm wait"] = 2

	r.retry(r.retry(r.give(joinOrder(1, "a"))))
	r.requireNode()
	require.Equal(t, "1", r.disk.Text(overcommit))

	r.give(releaseOrder(2, "a"))
	r.requireReleased("a")
	require.Equal(t, "0", r.disk.Text(forwarding))
	require.Equal(t, "0", r.disk.Text(overcommit))
	require.Equal(t, "1", r.disk.Text("/proc/sys/net/ipv4/conf/eth1/forwarding"))
	require.Equal(t, "the owner's settings", r.disk.Text("/etc/containerd/config.toml"))
}

func TestMachineDeletedWhileItsAgentIsOfflineIsCleanedUpFromTheJournalOnce(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(1, "a"))
	r.reboot()
	r.restart()
	r.remove(state.Path + "/cache")

	served := r.blobs.served

	r.give(releaseOrder(5, "a"))
	r.requireReleased("a")
	require.Equal(t, served, r.blobs.served, "a release needs nothing from the server")

	effects := r.count("")

	r.give(releaseOrder(5, "a"))
	r.restart()
	r.give(releaseOrder(5, "a"))
	require.Equal(t, effects, r.count(""))
	r.requireReleased("a")
}

func TestOlderAssignmentIsIgnored(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(5, "a"))
	r.restart()

	earlierEpoch := releaseOrder(9, "a")
	earlierEpoch.Epoch = 0

	r.give(releaseOrder(4, "a"))
	r.give(earlierEpoch)
	r.requireNode()

	laterEpoch := releaseOrder(1, "a")
	laterEpoch.Epoch = 2

	r.give(laterEpoch)
	r.requireReleased("a")
}

func TestOnlyAReleaseOfThatVeryClaimWipesAnything(t *testing.T) {
	for name, order := range map[string]*wire.Assignment{
		"an empty assignment":     {Epoch: 1, Counter: 2},
		"a release of no claim":   releaseOrder(2, ""),
		"a release of another":    releaseOrder(2, "b"),
		"a node of another claim": joinOrder(2, "b"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.give(joinOrder(1, "a"))
			running := r.snapshot()

			r.give(order)
			require.Equal(t, running, r.snapshot())
			require.Equal(t, "a", r.status().GetClaimId())
		})
	}
}

func TestAtTheDesiredStateNothingHappens(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(1, "a"))
	effects, log := r.count(""), r.log.String()

	r.give(joinOrder(1, "a"))

	for _, comeBack := range comebacks {
		comeBack(r)
		r.work()
		require.Equal(t, work.Decision{Configurable: true}, r.give(joinOrder(1, "a")))
	}

	require.Equal(t, effects, r.count(""))
	require.Equal(t, log, r.log.String())
	r.requireNode()
}

func TestReleasedHostServesTheNextClaimFromItsCache(t *testing.T) {
	r := newRig(t)
	r.give(initOrder(1, "a"))
	served := r.blobs.served

	// The next claim arrives before the release has begun.
	require.NoError(t, r.worker.Offer(releaseOrder(2, "a")))
	r.give(joinOrder(3, "b"))

	r.requireNode()
	require.Equal(t, "b", r.status().GetClaimId())
	require.False(t, r.disk.Exists(caKeyFile))
	require.Equal(t, served, r.blobs.served)
}

func TestFileWithAWrongDigestIsNeverInstalled(t *testing.T) {
	r := newRig(t)
	r.blobs.wrong = "kubelet"

	wait := r.give(joinOrder(1, "a"))
	require.Contains(t, r.status().GetFailure(), "fetch kubelet: its digest is")
	require.Equal(t, r.before, r.snapshot())

	r.blobs.wrong = ""
	r.retry(wait)
	r.requireNode()
}

func TestInstallThatCannotSucceedFollowsACorrectedOrder(t *testing.T) {
	r := newRig(t)

	stale := joinOrder(1, "a")
	stale.GetNode().GetInstall().GetImages()[1].Digest = digestOf("a file that the server has dropped")

	r.give(stale)
	require.Contains(t, r.status().GetFailure(), "404")

	r.retry(r.give(joinOrder(2, "a")))
	r.requireNode()
}

func TestMalformedOrderIsRefusedWithItsCause(t *testing.T) {
	for cause, spoil := range map[string]func(*wire.Node){
		"a node needs exactly":   func(node *wire.Node) { node.Install.Programs[0].Name = "bash" },
		"not a plain file name":  func(node *wire.Node) { node.Install.CniPlugins[0].Name = "../bridge" },
		"not an image reference": func(node *wire.Node) { node.Install.SandboxImage = "two words" },
		"not a plain path":       func(node *wire.Node) { node.Bootstrap.Files[0].Path = "/etc/kubernetes/../motd" },
		"below /etc/kubernetes":  func(node *wire.Node) { node.Bootstrap.Files[0].Path = "/etc/motd" },
		"a newer hostler-agent":  func(node *wire.Node) { node.Bootstrap.Action = 99 },
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t)
			order := joinOrder(1, "a")
			spoil(order.GetNode())

			r.give(order)
			require.Contains(t, r.status().GetFailure(), cause)
			require.Zero(t, r.count("kubeadm"))

			r.give(releaseOrder(2, "a"))
			r.requireReleased("a")
		})
	}
}

func TestSecretsReachNeitherLogNorJournalNorReport(t *testing.T) {
	r := newRig(t)
	r.faults["kubeadm wait"] = 1
	r.give(initOrder(1, "a"))

	texts := r.files(state.Path)
	texts["the report"] = r.status().String() + r.log.String()
	require.Contains(t, r.status().GetFailure(), "[redacted]")

	for name, text := range texts {
		require.NotContains(t, text, joinToken, name)
		require.NotContains(t, text, caKeyBody, name)
	}
}

func TestFailedReleaseIsRetriedAndNotConfirmedMeanwhile(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(1, "a"))
	r.faults["unmount "+podVolume] = 1

	wait := r.give(releaseOrder(2, "a"))
	require.Equal(t, journal.Releasing, phaseOf(r.journal.Read()))
	require.Contains(t, r.status().GetFailure(), "unmounting volumes")
	require.Empty(t, r.journal.Read().LastReleased())

	r.retry(wait)
	r.requireReleased("a")
}
