package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/agent/enrol"
	"hostler.dev/hostler/internal/agent/state"
)

func TestUninstallLeavesNothingOfTheAgentAndCanBeRepeated(t *testing.T) {
	m := newMachine(t)
	mustEnrol(t, enrolment(m, newGateway(t)))

	for range 2 {
		notes, err := enrol.Removal{Disk: m.disk, System: m}.Run(t.Context())
		require.NoError(t, err)
		require.Empty(t, notes)
		require.NotContains(t, m.list("unit "), "hostler-agent.service")

		for name := range m.files("/") {
			require.NotContains(t, name, "hostler")
		}
	}
}

func TestUninstallOnANodeIsRefusedUnlessTheNodeIsToStay(t *testing.T) {
	r := newRig(t)
	mustEnrol(t, enrolment(r.machine, newGateway(t)))
	r.give(joinOrder(1, "a"))

	before := r.snapshot()

	for cause, removal := range map[string]enrol.Removal{
		"pass --keep-node":            {Disk: r.disk, System: r.machine},
		"is for a control plane host": {Disk: r.disk, System: r.machine, KeepNode: true, KeepAddress: true},
	} {
		_, err := removal.Run(t.Context())
		require.ErrorContains(t, err, cause)
		require.Equal(t, before, r.snapshot())
	}

	notes, err := enrol.Removal{Disk: r.disk, System: r.machine, KeepNode: true}.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, notes, 1)
	require.Equal(t, []string{"originals", "originals.json"}, r.disk.List(state.Path), "the owner's files stay, and the key goes")
	require.ElementsMatch(t, []string{"containerd.service", "kubelet.service"}, r.list("unit "))
}

func TestAHostWithTooLittleDiskIsUnfit(t *testing.T) {
	r := newRig(t)
	r.mountDisk("/var/lib/containerd")
	require.NoError(t, unix.Mount("", r.disk.Path("/var/lib/containerd"), "", unix.MS_REMOUNT, "size=1m"))

	problems := r.inspector().Problems(nil)
	require.Len(t, problems, 1)
	require.Contains(t, problems[0].GetMessage(), "less than 4 GiB is free for /var/lib/containerd")
}

func TestANodeWhoseAddressIsGoneSaysSo(t *testing.T) {
	r, order := newRig(t), installOrder(1, "a")
	order.GetNode().GetInstall().NodeAddress = "198.51.100.7"

	r.give(order)
	require.Contains(t, r.status().GetFailure(), "lost its address 198.51.100.7")
}
