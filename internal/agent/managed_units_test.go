package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

func siteUnit(content string) *wire.Revision {
	return revisionOf(unitFileItem("site.service", content), unitItem("site.service", new(true)))
}

func TestEnabledUnitRunsOnceAndAgainOnlyAtBoot(t *testing.T) {
	for name, test := range map[string]struct {
		content string
		starts  int
	}{
		"a service":           {service + install, 1},
		"no install section":  {service, 1},
		"a oneshot":           {service + "Type=oneshot\n" + install, 1},
		"a condition not met": {"[Unit]\nConditionPathExists=/none\n" + service + install, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r, revision := newNode(t), siteUnit(test.content)

			r.mustMove(nil, revision)
			r.mustMove(revision, revision)
			require.Equal(t, 1, r.count("systemctl start -- site")+r.count("systemctl restart -- site"))
			require.Equal(t, test.starts, r.units.starts["site.service"])

			r.reboot()
			r.restart()
			require.Empty(t, r.drift(revision))

			r.mustMove(revision, nil)
			require.False(t, r.disk.Exists(wantedUnits+"site.service") || r.present["unit site.service"])
		})
	}
}

func TestUnitThatNoFragmentEnablesAnyMoreGoesBackThoughItsFileStays(t *testing.T) {
	r, enabled := newNode(t), siteUnit(service+install)
	unset := revisionOf(enabled.GetItems()[0], unitItem("site.service", nil))

	r.mustMove(nil, enabled)
	r.mustMove(enabled, unset)
	require.False(t, r.disk.Exists(wantedUnits+"site.service") || r.present["unit site.service"])

	require.NoError(t, r.manage("start", []string{"site.service"}))
	r.mustMove(unset, unset)
	require.True(t, r.present["unit site.service"], "unset leaves it as it is")

	r.mustMove(unset, nil)
	require.False(t, r.present["unit site.service"])
}

func TestKubeletDoesNotGoBackToHowItWasBeforeTheJoin(t *testing.T) {
	r, revision := newRig(t), revisionOf(unitItem("kubelet.service", new(true)))
	r.give(configured(joinOrder(1, "a"), "first", revision))

	r.mustMove(revision, nil)
	r.requireNode()
}

func TestUnitThatABadRevisionBrokeRunsAgainWhereverTheRollbackIsCutOff(t *testing.T) {
	bad := revisionOf(unitFileItem(chrony, "[Service]\nExecStart=/bin/false\n"+install))

	for cut := 1; ; cut++ {
		r := newNode(t)
		bare := r.snapshot()

		require.EqualError(t, r.move(nil, bad), "cannot restart chrony.service: systemctl: exit status 1\nwhat the unit logged")
		require.EqualError(t, r.managed.Running(t.Context(), chrony), "chrony.service has failed")

		r.dieAt = len(r.effects) + cut
		_ = r.move(bad, nil)
		died := r.dead

		r.restart()
		r.mustMove(bad, nil)
		r.requireBare(bare)

		if !died {
			return
		}
	}
}

func TestOnlyARestartNeedsItsUnitAndStartsOneAtRest(t *testing.T) {
	r := newNode(t)
	names := []string{chrony, ownersBackup, "none.service"}

	require.NoError(t, r.managed.Apply(t.Context(), nil, configplan.Actions{TryRestart: names}))
	require.NoError(t, r.managed.Apply(t.Context(), nil, configplan.Actions{Reload: names}))
	require.Equal(t, "systemctl reload-or-restart -- "+chrony, r.effects[len(r.effects)-1])
	require.Equal(t, 2, r.units.starts[chrony])
	require.Zero(t, r.units.starts[ownersBackup])

	err := r.managed.Apply(t.Context(), nil, configplan.Actions{Restart: names})
	require.EqualError(t, err, "cannot restart none.service: the host has no such unit")
	require.NoError(t, r.managed.Apply(t.Context(), nil, configplan.Actions{Restart: names[:2]}))
	require.Equal(t, 1, r.units.starts[ownersBackup])
}

func TestBeforeARebootNothingIsStartedAndAModuleMayWaitForIt(t *testing.T) {
	r, revision := newNode(t), everything()
	r.write("/var/lib/kubelet/cpu_manager_state", "pinned")
	r.faults["modprobe sctp"] = 2

	require.ErrorContains(t, r.move(nil, revision), "cannot load the module sctp")

	actions := configplan.For(configplan.Changes(nil, revision)).And(configplan.Actions{Reboot: true, ResetKubelet: true})
	require.NoError(t, r.managed.Apply(t.Context(), revision, actions))
	require.Equal(t, []string{"containerd.service"}, r.list("unit "))
	require.True(t, r.disk.Exists(wantedUnits+"site.service"))
	require.False(t, r.disk.Exists("/var/lib/kubelet/cpu_manager_state"))
	require.EqualError(t, r.managed.KubeletHealthy(t.Context()), "the kubelet is not healthy")

	actions.Reboot = false
	require.NoError(t, r.managed.Apply(t.Context(), revision, actions))
	require.NoError(t, r.managed.KubeletHealthy(t.Context()))
}

func TestModuleThatIsLoadedOrBuiltInNeedsNoModprobeAndAnAliasIsNoDrift(t *testing.T) {
	r := newNode(t)
	r.write("/proc/sys/kernel/osrelease", "6.1\n")
	r.write("/lib/modules/6.1/modules.builtin", "kernel/drivers/md/dm-mod.ko\n")
	before := r.count("modprobe")

	present := revisionOf(moduleItem("loop"), moduleItem("overlay"), moduleItem("br_netfilter"), moduleItem("dm_mod"))
	r.mustMove(nil, present)
	r.mustMove(present, nil)
	require.Equal(t, before, r.count("modprobe"))

	r.mustMove(nil, revisionOf(moduleItem("fs_nfs")))
}

func TestSysctlThatTheKernelSpellsOtherwiseIsNoDrift(t *testing.T) {
	const buffers = "/proc/sys/net/ipv4/tcp_rmem"

	r, revision := newNode(t), revisionOf(sysctlItem(overcommit, "0x2"), sysctlItem(buffers, "1 2  3"))
	r.write(buffers, "1\t2\t3\n")

	r.mustMove(nil, revision)
	r.restart()
	r.mustMove(revision, revision)
	require.Equal(t, 1, r.count("set "+overcommit)+r.count("set "+buffers))
}

func TestSysctlThatAnotherResetsIsSetAgainAndOneThatIsRefusedIsNamed(t *testing.T) {
	r := newNode(t)
	r.mustMove(nil, revisionOf(sysctlItem(redirects, "0"), sysctlItem(forwarding, "0")))

	r.faults["set "+overcommit] = 1
	require.ErrorContains(t, r.move(nil, revisionOf(sysctlItem(overcommit, "2"))), `cannot set the sysctl vm.overcommit_memory to "2"`)
}

func TestDirtyBytesGoBackThroughTheRatio(t *testing.T) {
	r, revision := newNode(t), revisionOf(sysctlItem("vm/dirty_bytes", "65536"))
	r.write("/proc/sys/vm/dirty_bytes", "0\n")
	r.write("/proc/sys/vm/dirty_ratio", "20\n")

	r.mustMove(nil, revision)
	r.write("/proc/sys/vm/dirty_ratio", "0\n")

	r.mustMove(revision, nil)
	require.Equal(t, "20", r.disk.Text("/proc/sys/vm/dirty_ratio"))
}
