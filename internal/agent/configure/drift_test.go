package configure_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

var driftOfFile = []string{"file /file has other content"}

func settledAt(t *testing.T, effect *wire.Effect) *host {
	h := newHost(t, journal.Claim{Phase: journal.Bootstrapped})
	h.give("A", "a", effect)
	h.pass(time.Minute)
	h.acts, h.applies, h.restarts, h.states = 0, 0, 0, nil

	return h
}

func TestDriftIsRepairedWithinSecondsWithItsRestartWhereverTheAgentDies(t *testing.T) {
	for dieAt := range 5 {
		h := settledAt(t, restartUnit)
		h.files["/file"], h.active["/file"], h.dieAt = "mine", "mine", dieAt
		h.pass(7 * time.Second)

		h.expect(done, "A", "a")
		assert.Equal(t, "a", h.active["/file"])
		assert.Equal(t, driftOfFile, h.report().GetRepaired(), dieAt)
	}
}

func TestDriftIsOnlyReportedByThatPolicyEvenAcrossARestart(t *testing.T) {
	h := settledAt(t, nil)
	h.order.OnlyReportDrift, h.files["/file"] = true, "mine"
	h.pass(5 * time.Second)
	h.start()
	h.pass(time.Minute)

	h.expect(degraded, "A", "mine")
	assert.Equal(t, driftOfFile, h.report().GetDrift())
	assert.Equal(t, []wire.ConfigReport_State{done, degraded}, h.states)

	h.files["/file"] = "a"
	h.pass(5 * time.Second)
	h.expect(done, "A", "a")
}

func TestFileThatEveryBootRewritesIsReportedAndCausesNoReboot(t *testing.T) {
	h := newNode(t)
	h.atBoot = func() { h.files["/file"] = "rewritten" }
	h.give("B", "b", reboot)
	h.pass(time.Hour)

	h.expect(done, "B", "b")
	assert.Equal(t, driftOfFile, h.report().GetRepaired())

	h.boot()
	h.pass(time.Hour)
	h.expect(done, "B", "b")
	assert.Equal(t, 2, h.boots)
}

func TestFightWithAnotherProgramSlowsDownAndShows(t *testing.T) {
	h := settledAt(t, restartUnit)

	for range 3600 {
		h.files["/file"] = "theirs"
		h.pass(time.Second)
	}

	assert.Less(t, h.restarts, 60)
	assert.Contains(t, h.states, degraded)
}

func TestRepairThatFailsShows(t *testing.T) {
	h := settledAt(t, restartUnit)
	h.files["/file"], h.failsUntil = "mine", h.now.Add(time.Hour)
	h.pass(10 * time.Second)
	h.files["/file"] = "a"
	h.pass(30 * time.Minute)

	h.expect(degraded, "A", "a")
	assert.Equal(t, []string{"the repair failed: /file: read-only file system"}, h.report().GetDrift())
}

func TestOrderThatOverwritesDriftMakesItsRestart(t *testing.T) {
	h := settledAt(t, restartUnit)
	h.order.OnlyReportDrift, h.files["/file"], h.active["/file"] = true, "mine", "mine"
	h.pass(time.Minute)
	h.give("other", "a", restartUnit)
	h.pass(time.Minute)

	h.expect(done, "other", "a")
	assert.Equal(t, "a", h.active["/file"])
}
