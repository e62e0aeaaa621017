package agent_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/agent"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

func agentOn(m *machine) agent.Agent {
	return agent.Agent{Disk: m.disk, System: m, Logger: slog.New(slog.DiscardHandler)}
}

func keeperOn(t *testing.T, m *machine) *identity.Keeper {
	t.Helper()

	folder, err := state.Open(m.disk.Path(state.Path))
	require.NoError(t, err)

	keeper, err := identity.NewKeeper(folder, agentOn(m).Logger)
	require.NoError(t, err)

	return keeper
}

func start(t *testing.T, m *machine) (stop func()) {
	t.Helper()

	return background(t, func(ctx context.Context) { assert.NoError(t, agentOn(m).Run(ctx)) })
}

// awaitReport returns the first report that fits, from the one numbered since.
func awaitReport(t *testing.T, g *gateway, since int, fits func(*wire.Report) bool) *wire.Report {
	t.Helper()
	eventually(t, "a report", func() bool { return slices.ContainsFunc(g.traffic().reports[since:], fits) })

	reports := g.traffic().reports[since:]

	return reports[slices.IndexFunc(reports, fits)]
}

func bootstrapped(report *wire.Report) bool {
	return report.GetWork().GetPhase() == wire.Work_PHASE_BOOTSTRAPPED
}

func TestAgentMakesANodeAndReleasesItOverItsConnection(t *testing.T) {
	m, g := newMachine(t), newGateway(t)
	mustEnrol(t, enrolment(m, g))
	before := m.snapshot()

	start(t, m)

	first := awaitReport(t, g, 0, func(*wire.Report) bool { return true })
	require.Equal(t, "rack-1", first.GetFacts().GetHostname())
	require.Equal(t, []string{"192.0.2.1"}, first.GetFacts().GetAddresses())
	require.Nil(t, first.GetWork())

	g.orders <- initOrder(1, "a")

	require.Contains(t, awaitReport(t, g, 0, bootstrapped).GetLog(), "$ /usr/local/bin/kubeadm init")

	g.orders <- releaseOrder(2, "a")

	released := awaitReport(t, g, 0, func(report *wire.Report) bool { return report.GetReleasedClaimId() == "a" })
	require.Nil(t, released.GetWork())
	require.Equal(t, before, m.snapshot())

	for _, report := range g.traffic().reports {
		require.Empty(t, report.GetProblems(), "what the claim installs is never a problem")
		require.NotContains(t, report.String(), joinToken)
		require.NotContains(t, report.String(), caKeyBody)
	}
}

func TestSettledAgentReportsTheSameAfterALostConnectionOrARestart(t *testing.T) {
	r, g := newRig(t), newGateway(t)
	mustEnrol(t, enrolment(r.machine, g))
	r.give(joinOrder(1, "a"))
	effects := r.count("")

	stop := start(t, r.machine)
	first := proto.CloneOf(awaitReport(t, g, 0, bootstrapped))
	first.SentAt = nil

	for _, disturb := range []func(){g.CloseClientConnections, func() { stop(); start(t, r.machine) }} {
		since := len(g.traffic().reports)
		g.orders <- joinOrder(1, "a")

		disturb()

		next := proto.CloneOf(awaitReport(t, g, since, bootstrapped))
		next.SentAt = nil
		require.True(t, proto.Equal(first, next), "%v\n%v", first, next)
	}

	require.Equal(t, effects, r.count(""))
}

func TestRevokedAgentLeavesItsNodeRunning(t *testing.T) {
	r, g := newRig(t), newGateway(t)
	mustEnrol(t, enrolment(r.machine, g))
	r.give(joinOrder(1, "a"))
	running := r.snapshot()

	g.revoke()

	stop := start(t, r.machine)
	eventually(t, "a refused call", func() bool { return len(g.traffic().callers) > 0 })
	stop()

	require.Equal(t, running, r.snapshot())
}

func TestAgentDoesNotStartUnenrolledTwiceOrOnANewerJournal(t *testing.T) {
	m, g := newMachine(t), newGateway(t)
	require.ErrorIs(t, agentOn(m).Run(t.Context()), identity.ErrNotEnrolled)

	mustEnrol(t, enrolment(m, g))

	stop := start(t, m)
	awaitReport(t, g, 0, func(*wire.Report) bool { return true })
	require.ErrorIs(t, agentOn(m).Run(t.Context()), state.ErrLocked)
	stop()

	m.write(state.Path+"/journal.json", `{"version": 2}`)
	require.ErrorContains(t, agentOn(m).Run(t.Context()), "install a newer hostler-agent")
	require.JSONEq(t, `{"version": 2}`, m.disk.Text(state.Path+"/journal.json"))
}
