package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/wire"
)

func (r *rig) requireQuarantined() {
	r.t.Helper()

	require.Equal(r.t, wire.Work_PHASE_QUARANTINED, r.status().GetPhase(), r.log.String())
	require.Empty(r.t, r.status().GetFailure())
	require.Empty(r.t, r.list("unit "))
	require.Empty(r.t, r.list("cgroup "))
	require.Equal(r.t, "entries", r.disk.Text(etcdData))
	require.Equal(r.t, onDisk[userVolume+"/table"], r.disk.Text(userVolume+"/table"))
	require.Empty(r.t, r.inspector().Problems(r.journal.Read().Claim))
	r.requireNoToken()
}

func TestQuarantinedHostKeepsItsDataAndStaysDownUntilItsRelease(t *testing.T) {
	r := newRig(t)
	r.give(memberOrder(1, "a"))
	r.give(quarantineOrder(2, "a"))
	r.requireQuarantined()

	effects := r.count("systemctl")

	r.reboot()
	r.restart()
	r.give(quarantineOrder(2, "a"))
	r.give(memberOrder(3, "a"))
	r.requireQuarantined()
	require.Equal(t, effects, r.count("systemctl"))

	r.give(releaseOrder(4, "a"))
	r.requireReleased("a")
}

func TestAgentThatDiesAtAnyStepOfQuarantineFinishesItWithoutTheServer(t *testing.T) {
	accept := func(r *rig) {
		r.give(memberOrder(1, "a"))
		require.NoError(r.t, r.worker.Offer(quarantineOrder(2, "a")))
	}

	for name, comeBack := range comebacks {
		t.Run(name, func(t *testing.T) {
			atEveryEffect(t, accept, func(r *rig) { r.work() }, func(r *rig) {
				comeBack(r)
				require.Equal(r.t, wire.Work_PHASE_BOOTSTRAPPED, r.status().GetPhase(), "nothing is confirmed early")

				r.work()
				r.requireQuarantined()
			})
		})
	}
}

func TestFailedQuarantineShowsAndIsRetried(t *testing.T) {
	r := newRig(t)
	r.give(memberOrder(1, "a"))
	r.faults["systemctl stop containerd"] = 1

	wait := r.give(quarantineOrder(2, "a"))
	require.Equal(t, wire.Work_PHASE_BOOTSTRAPPED, r.status().GetPhase())
	require.Contains(t, r.status().GetFailure(), "stopping containers")

	r.retry(wait)
	r.requireQuarantined()
}

func TestQuarantineOvertakesAJoinWhoseLateSuccessDoesNotCount(t *testing.T) {
	r := newRig(t)
	r.meanwhile = func() { require.NoError(t, r.worker.Offer(quarantineOrder(2, "a"))) }

	r.give(memberOrder(1, "a"))
	r.requireQuarantined()
}

func TestQuarantineOfAnotherClaimStopsNothing(t *testing.T) {
	r := newRig(t)
	r.give(joinOrder(1, "a"))
	r.give(quarantineOrder(2, "b"))
	r.requireNode()
}

func TestQuarantineOfAClaimThatNeverArrivedIsConfirmedAndStopsNothing(t *testing.T) {
	r := newRig(t)
	r.startContainerd()
	r.before = r.snapshot()

	r.give(quarantineOrder(1, "a"))
	require.Equal(t, wire.Work_PHASE_QUARANTINED, r.status().GetPhase())
	require.Equal(t, r.before, r.snapshot())

	r.give(releaseOrder(2, "a"))
	r.give(quarantineOrder(3, "a"))
	r.requireReleased("a")
}
