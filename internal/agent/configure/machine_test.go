package configure_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const (
	done     = wire.ConfigReport_STATE_DONE
	working  = wire.ConfigReport_STATE_WORKING
	degraded = wire.ConfigReport_STATE_DEGRADED
)

func (h *host) expect(state wire.ConfigReport_State, current, content string) {
	h.t.Helper()

	assert.Equal(h.t, state, h.report().GetState(), h.report().String())
	assert.Equal(h.t, current, h.report().GetCurrent())
	assert.Equal(h.t, content, h.files["/file"])
}

func TestAtTheDesiredRevisionNothingHappens(t *testing.T) {
	h := newNode(t)

	for _, event := range []func(){func() {}, h.start, h.boot, func() { h.give("A", "a", reboot) }} {
		event()
		h.pass(time.Minute)
	}

	assert.Equal(t, []wire.ConfigReport_State{done}, h.states)
	assert.Zero(t, h.applies)
	assert.Equal(t, 1, h.boots)
	assert.Equal(t, 1, h.acts, "only the new order's ID is stored")
}

func TestNothingIsChangedBeforeThePermitAndAnOrderCanBeCalledOff(t *testing.T) {
	for needed, effect := range map[wire.Permit]*wire.Effect{wire.Permit_PERMIT_RESTART: restartKubelet, wire.Permit_PERMIT_REBOOT: {Drain: true}} {
		h := newNode(t)
		h.give("B", "b", effect)
		h.order.Permit = needed - 1
		h.pass(time.Hour)
		h.expect(working, "A", "a")
		assert.Equal(t, needed, h.report().GetNeeds())

		h.order = &wire.ConfigOrder{Id: "off"}
		h.pass(time.Second)
		h.expect(done, "A", "a")
		assert.Zero(t, h.applies)
	}
}

func TestBadRevisionRollsBackOnceAndTheNextAppliesUnaided(t *testing.T) {
	for content, reason := range map[string]string{
		unwritable:   "read-only file system",
		killsKubelet: "the kubelet does not answer\nthe log of kubelet.service",
		cutsOff:      "the server cannot be reached",
		failsCheck:   `the check "check" failed`,
	} {
		for _, effect := range []*wire.Effect{restartKubelet, reboot} {
			h := newNode(t)
			h.give("B", content, effect)
			h.pass(time.Hour)

			h.expect(degraded, "A", "a")
			assert.Contains(t, h.report().GetFailure(), reason)
			assert.Equal(t, []wire.ConfigReport_State{working, degraded}, h.states)
			assert.NotEqual(t, content, h.active["/file"])
			assert.Equal(t, map[bool]int{true: 2}[effect == reboot && content != unwritable], h.boots, content)

			h.give("C", "c", nil)
			h.pass(time.Minute)
			h.expect(done, "C", "c")
			assert.Equal(t, []string{"C"}, slices.Collect(maps.Keys(h.shelf)))
		}
	}
}

func TestAgentOrHostMayDieAfterAnyStep(t *testing.T) {
	for _, content := range []string{"b", killsKubelet} {
		for _, effect := range []*wire.Effect{restartKubelet, reboot} {
			whole := newNode(t)
			whole.give("B", content, effect)
			whole.pass(time.Hour)

			for step := range 2 * whole.acts {
				t.Run(fmt.Sprint(content, effect, step), func(t *testing.T) {
					h := newNode(t)
					h.dieAt, h.powerCut = step/2+1, step%2 == 1
					h.give("B", content, effect)
					h.pass(time.Hour)

					h.expect(whole.report().GetState(), whole.report().GetCurrent(), whole.files["/file"])
					assert.Equal(t, h.files, h.active)

					if h.powerCut {
						assert.InDelta(t, whole.boots, h.boots, 1)
					} else {
						assert.Equal(t, whole.boots, h.boots)
					}
				})
			}
		}
	}
}

func TestRebootsAreCapped(t *testing.T) {
	ignored := newNode(t)
	ignored.rebootsIgnored = true
	ignored.give("B", "b", reboot)
	ignored.pass(time.Hour)
	ignored.expect(degraded, "A", "a")
	assert.Contains(t, ignored.report().GetFailure(), "did not reboot")

	crashing := newNode(t)
	crashing.give("B", crashes, reboot)
	crashing.pass(time.Hour)
	crashing.expect(degraded, "A", "a")
	assert.Contains(t, crashing.report().GetFailure(), "keeps rebooting")
	assert.LessOrEqual(t, crashing.boots, 7)
}

func TestRebootRequestIsFulfilledOnce(t *testing.T) {
	h := newNode(t)

	for range 2 {
		h.give("A", "a", nil)
		h.order.Reboot = "patch day"
		h.pass(time.Hour)
		h.expect(done, "A", "a")
		assert.Equal(t, 1, h.boots)
	}
}

func TestMemberWaitsForEtcdAndThenBrieflyForTheVirtualIP(t *testing.T) {
	h := newHost(t, journal.Claim{Phase: journal.Bootstrapped, ControlPlane: true})
	h.quorumAtRisk, h.holdsAddress = true, true
	h.give("B", "b", reboot)
	h.pass(10 * time.Minute)
	assert.Zero(t, h.applies)
	assert.Contains(t, h.report().GetStep(), "another member is down")

	h.quorumAtRisk = false
	h.pass(4 * time.Second)
	assert.True(t, h.journal.Read().Claim.Config.AboutToReboot())
	assert.Zero(t, h.boots)

	h.pass(time.Minute)
	assert.Equal(t, 1, h.boots)
}

func TestOrderThatEtcdCannotSpareGivesItsTurnUp(t *testing.T) {
	h := newHost(t, journal.Claim{Phase: journal.Bootstrapped, ControlPlane: true})
	h.quorumAtRisk = true
	h.give("B", "b", reboot)
	h.pass(time.Hour)

	h.expect(degraded, "", "")
	assert.Equal(t, "another member is down", h.report().GetFailure())
}

func TestProbeThatFailsForAMomentIsNotWaived(t *testing.T) {
	h := newNode(t)
	h.unwellUntil = h.now.Add(10 * time.Second)
	h.give("B", killsKubelet, restartKubelet)
	h.pass(time.Hour)
	h.expect(degraded, "A", "a")
}

func TestRollbackThatFailsForLongIsStillMadeInTheEnd(t *testing.T) {
	h := newHost(t, journal.Claim{Phase: journal.Bootstrapped})
	h.give("B", cutsOff, nil)
	h.order.OnlyReportDrift = true
	h.pass(10 * time.Second)
	h.failsUntil = h.now.Add(20 * time.Minute)
	h.pass(time.Hour)

	h.expect(degraded, "", "")
}

func TestWhatWasBrokenBeforeIsNotBlamedOnTheChange(t *testing.T) {
	h := newNode(t)
	h.active["/other"] = killsKubelet
	h.give("C", "c", nil)
	h.pass(time.Hour)
	h.expect(done, "C", "c")
}

func TestNewMachineGetsItsRevisionBeforeTheJoinAndIsCheckedAfter(t *testing.T) {
	for effect, boots := range map[*wire.Effect]int{reboot: 0, {RebootBeforeJoin: true}: 1} {
		h := newHost(t, journal.Claim{Phase: journal.Installed})
		h.give("first", unwritable, effect)
		h.pass(time.Hour)
		h.expect(degraded, "", "")
		require.False(t, h.journal.Read().Claim.Config.ReadyToJoin(h.order.GetId()))

		h.give("A", "a", effect)
		h.order.Permit, h.order.Reboot = wire.Permit_PERMIT_UNSPECIFIED, "an earlier request"
		h.pass(time.Minute)
		h.expect(working, "", "a")
		require.True(t, h.journal.Read().Claim.Config.ReadyToJoin(h.order.GetId()))

		require.NoError(t, h.journal.Update(func(record *journal.Journal) { record.Claim.Phase = journal.Bootstrapped }))
		h.pass(time.Minute)
		h.expect(done, "A", "a")
		assert.Equal(t, boots, h.boots)
	}
}

func TestUndoLeavesNothing(t *testing.T) {
	h := newNode(t)
	require.NoError(t, h.machine.Undo(t.Context()))

	assert.Empty(t, h.files)
	assert.Empty(t, h.shelf)
	assert.Nil(t, h.report())
}
