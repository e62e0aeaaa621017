package work_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/wire"
)

// model is a host, its storage, its log and its clock.
type model struct {
	stored      []byte
	journal     *journal.Store
	now         time.Time
	etcdStarted bool
	// act stands for each action on the host.
	act func(ctx context.Context, action work.Action) error
}

func (m *model) Read(string) ([]byte, error) {
	if m.stored == nil {
		return nil, fs.ErrNotExist
	}

	return m.stored, nil
}

func (m *model) Write(_ string, content []byte) error {
	m.stored = content

	return nil
}

func (m *model) Install(ctx context.Context) error { return m.act(ctx, work.Install) }
func (m *model) CleanUp(ctx context.Context) error { return m.act(ctx, work.CleanUp) }
func (m *model) Release(ctx context.Context) error { return m.act(ctx, work.Release) }

func (m *model) Quarantine(ctx context.Context) error  { return m.act(ctx, work.Quarantine) }
func (m *model) Abandon(context.Context) (bool, error) { return m.etcdStarted, nil }

func (m *model) Bootstrap(ctx context.Context, _ *wire.Bootstrap) error {
	return m.act(ctx, work.Bootstrap)
}

func (*model) Undo(context.Context) error { return nil }

// unconfigured is a Configurer that has nothing to do.
type unconfigured struct{ *model }

func (unconfigured) Step(context.Context, *wire.ConfigOrder) (configure.Result, error) {
	return configure.Result{}, nil
}

func (*model) Print(string) {}
func (*model) Step() string { return "" }
func (*model) End()         {}

func (m *model) start(t *testing.T, hostID string) *work.Worker {
	t.Helper()

	var err error

	m.journal, err = journal.Open(m, func() {})
	require.NoError(t, err)

	return work.New(work.Config{
		HostID: hostID, BootID: "boot", Journal: m.journal, Host: m, Configurer: unconfigured{m}, Log: m,
		Now:    func() time.Time { return m.now },
		Retire: func(context.Context, *journal.Claim) error { return nil },
	})
}

func (m *model) step(t *testing.T, worker *work.Worker) work.Action {
	t.Helper()

	decision, err := worker.Step(t.Context())
	require.NoError(t, err)

	m.now = m.now.Add(decision.After)

	return decision.Action
}

// order counts through the life of a host: claim-0 is a node, then released, then claim-1 is a node, and so on.
func order(counter int) *wire.Assignment {
	id := fmt.Sprint("claim-", counter/2)
	assignment := &wire.Assignment{Counter: uint64(counter)}

	if counter%2 == 0 {
		node := &wire.Node{ClaimId: id, Install: &wire.Install{}, Bootstrap: &wire.Bootstrap{ClaimId: id}}
		assignment.Order = &wire.Assignment_Node{Node: node}
	} else {
		assignment.Order = &wire.Assignment_Release{Release: &wire.Release{ClaimId: id}}
	}

	return assignment
}

func TestNoClaimIsBootstrappedOrReleasedTwiceUnderStaleOrdersFailuresAndRestarts(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		host := &model{now: time.Unix(1e9, 0)}
		done, dirty := map[string]work.Action{}, false

		host.act = func(_ context.Context, action work.Action) error {
			id := host.journal.Read().Claim.ID
			require.NotEqual(t, work.Release, done[id], "seed %d: %s after the release", seed, action)
			require.True(t, action == work.Release || done[id] != work.Bootstrap, "seed %d: %s on a node", seed, action)
			require.False(t, action == work.Bootstrap && dirty, "seed %d: no clean-up between attempts", seed)

			if random.IntN(3) == 0 {
				dirty = dirty || action == work.Bootstrap

				return errors.New("a planted fault")
			}

			done[id], dirty = action, dirty && action == work.Install

			return nil
		}

		worker, newest := host.start(t, "host"), 0

		for range 150 {
			switch random.IntN(8) {
			case 0:
				worker = host.start(t, "host")
			case 1:
				require.NoError(t, worker.Offer(order(random.IntN(newest+1))))
			case 2:
				// The server gives a host to the next claim only once the release is confirmed.
				if newest%2 == 0 || host.journal.Read().LastReleased() == order(newest).GetRelease().GetClaimId() {
					newest++
				}

				require.NoError(t, worker.Offer(order(newest)))
			default:
				host.step(t, worker)
			}
		}

		require.NoError(t, worker.Offer(order(newest|1)))

		for range 40 {
			host.step(t, worker)
		}

		require.Nil(t, host.journal.Read().Claim, "seed %d", seed)
		require.Equal(t, order(newest|1).GetRelease().GetClaimId(), host.journal.Read().LastReleased())
	}
}

func TestReleaseInterruptsKubeadmWhoseLateSuccessDoesNotCount(t *testing.T) {
	host := &model{}
	worker := host.start(t, "host")

	host.act = func(ctx context.Context, action work.Action) error {
		if action == work.Bootstrap {
			require.NoError(t, worker.Offer(order(1)))
			require.Error(t, ctx.Err())
		}

		return nil
	}

	require.NoError(t, worker.Offer(order(0)))
	require.Equal(t, work.Install, host.step(t, worker))
	require.Equal(t, work.Bootstrap, host.step(t, worker))
	require.Equal(t, journal.Releasing, host.journal.Read().Claim.Phase)
	require.Equal(t, work.Release, host.step(t, worker))
}

func TestHostEnrolledAgainCountsAssignmentsAfreshButRevivesNoReleasedClaim(t *testing.T) {
	host := &model{}
	require.NoError(t, host.start(t, "old").Offer(order(9)))

	worker := host.start(t, "new")
	require.NoError(t, worker.Offer(order(8)))
	require.Nil(t, host.journal.Read().Claim)

	require.NoError(t, host.start(t, "newer").Offer(order(0)))
	require.Equal(t, "claim-0", host.journal.Read().Claim.ID)
}

func TestBackOffDoublesUpToAMinuteAndEndsIfTheClockIsSetBack(t *testing.T) {
	failedAt := time.Unix(1e9, 0)
	after := func(attempts uint32, now time.Time) work.Decision {
		claim := &journal.Claim{Phase: journal.Releasing, Failure: journal.Failure{Attempts: attempts, At: failedAt}}

		return work.Decide(work.Snapshot{Claim: claim}, now)
	}

	require.Equal(t, 4*time.Second, after(3, failedAt).After)
	require.Equal(t, time.Minute, after(1000, failedAt).After)
	require.Equal(t, work.Release, after(1000, failedAt.Add(-time.Hour)).Action)
}
