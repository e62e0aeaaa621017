package agent_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/wire"
)

// atEveryEffect lets the agent die at each effect of doomed in turn, on a new machine, and then calls after.
func atEveryEffect(t *testing.T, prepare, doomed, after func(*rig)) {
	t.Helper()

	rehearsal := newRig(t)
	prepare(rehearsal)
	first := len(rehearsal.effects)
	doomed(rehearsal)
	require.Greater(t, len(rehearsal.effects), first+10)

	for index := first; index < len(rehearsal.effects); index++ {
		t.Run(fmt.Sprintf("%d %.50s", index-first, rehearsal.effects[index]), func(t *testing.T) {
			r := newRig(t)
			prepare(r)

			r.dieAt = index + 1
			doomed(r)
			require.True(t, r.dead)

			after(r)
		})
	}
}

// comebacks are the ways in which a dead agent returns.
var comebacks = map[string]func(*rig){
	"restart": (*rig).restart,
	"reboot":  func(r *rig) { r.reboot(); r.restart() },
}

func nothing(*rig) {}

func giving(assignment *wire.Assignment) func(*rig) {
	return func(r *rig) { r.give(assignment) }
}

func TestAgentThatDiesAtAnyStepOfInstallOrBootstrapStillMakesANode(t *testing.T) {
	for name, order := range map[string]*wire.Assignment{"restart": joinOrder(1, "a"), "reboot": initOrder(1, "a")} {
		t.Run(name, func(t *testing.T) {
			atEveryEffect(t, nothing, giving(order), func(r *rig) {
				comebacks[name](r)
				r.retry(r.give(order))
				r.requireNode()

				r.give(releaseOrder(2, "a"))
				r.requireReleased("a")
			})
		})
	}
}

func TestHostReleasedAfterDeathAtAnyStepOfInstallOrBootstrapIsAsBefore(t *testing.T) {
	atEveryEffect(t, nothing, giving(initOrder(1, "a")), func(r *rig) {
		r.restart()
		r.give(releaseOrder(2, "a"))
		r.requireReleased("a")
	})
}

func TestAgentThatDiesAtAnyStepOfCleaningUpAFailedInitStillMakesANode(t *testing.T) {
	failInit := func(r *rig) {
		r.faults["kubeadm wait"] = 1
		r.give(installOrder(1, "a"))
		require.NoError(r.t, r.worker.Offer(initOrder(2, "a")))

		_, err := r.worker.Step(r.t.Context())
		require.NoError(r.t, err)
	}

	atEveryEffect(t, failInit, func(r *rig) { r.work() }, func(r *rig) {
		r.restart()
		r.retry(r.give(initOrder(2, "a")))
		r.requireNode()
	})
}

func TestAgentThatDiesAtAnyStepOfReleaseFinishesItWithoutTheServer(t *testing.T) {
	accept := func(r *rig) {
		r.give(initOrder(1, "a"))
		require.NoError(r.t, r.worker.Offer(releaseOrder(2, "a")))
	}

	for name, comeBack := range comebacks {
		t.Run(name, func(t *testing.T) {
			atEveryEffect(t, accept, func(r *rig) { r.work() }, func(r *rig) {
				comeBack(r)
				require.Empty(r.t, r.journal.Read().LastReleased(), "nothing is confirmed early")

				r.work()
				r.requireReleased("a")
			})
		})
	}
}
