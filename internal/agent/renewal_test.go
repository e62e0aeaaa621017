package agent_test

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

// enrolledAgo returns the state of a host that got its certificate that long ago.
func enrolledAgo(t *testing.T, g *gateway, age time.Duration) (state.Folder, *identity.Keeper) {
	t.Helper()

	m := newMachine(t)
	mustEnrol(t, enrolment(m, g))

	folder, err := state.Open(m.disk.Path(state.Path))
	require.NoError(t, err)

	stored, err := identity.Load(folder)
	require.NoError(t, err)

	stored.ReceivedAt = stored.ReceivedAt.Add(-age)
	require.NoError(t, stored.Save(folder))

	keeper, err := identity.NewKeeper(folder, slog.New(slog.DiscardHandler))
	require.NoError(t, err)

	return folder, keeper
}

// download returns how the gateway saw one request of the keeper's.
func download(t *testing.T, g *gateway, keeper *identity.Keeper) caller {
	t.Helper()

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.URL+wire.BlobPath+digestOf("ctr"), http.NoBody)
	require.NoError(t, err)

	response, err := keeper.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	return g.traffic().lastCaller()
}

// background runs until the returned function is called, or the test ends.
func background(t *testing.T, run func(context.Context)) (stop func()) {
	t.Helper()

	ctx, cancel := context.WithCancel(t.Context())

	var running sync.WaitGroup

	running.Go(func() { run(ctx) })

	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)

	return stop
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, 2*time.Millisecond, what)
}

func TestCertificateRenewsWithTheCertificateItHas(t *testing.T) {
	g := newGateway(t)
	folder, keeper := enrolledAgo(t, g, 50*time.Minute)
	old := keeper.Current()
	before := download(t, g, keeper)

	stop := background(t, keeper.Run)
	eventually(t, "a new certificate", func() bool { return keeper.Current().Certificate != old.Certificate })
	stop()

	seen := g.traffic()
	require.Len(t, seen.enrolments, 1)
	require.Equal(t, 1, seen.renewals)
	require.Equal(t, old.Certificate, string(toPEM(seen.lastCaller().certificate)))

	stored, err := identity.Load(folder)
	require.NoError(t, err)
	require.Equal(t, keeper.Current().Certificate, stored.Certificate)
	require.Equal(t, old.Key, stored.Key)

	after := download(t, g, keeper)
	require.NotEqual(t, before.address, after.address, "the connection with the old certificate is dropped")
	require.Equal(t, stored.Certificate, string(toPEM(after.certificate)))
}

func TestRenewalIsDueAfterAThirdOfTheLifetimeOrWhenTheClockWasSetBack(t *testing.T) {
	_, keeper := enrolledAgo(t, newGateway(t), 0)
	current := keeper.Current()

	require.InDelta(t, 20, current.RenewalIn(current.ReceivedAt).Minutes(), 0.5)
	require.Zero(t, current.RenewalIn(current.ReceivedAt.Add(21*time.Minute)))
	require.Zero(t, current.RenewalIn(current.ReceivedAt.Add(-time.Hour)))
}

func TestConnectionIsDroppedAfterAnUnauthenticatedAnswer(t *testing.T) {
	g := newGateway(t)
	_, keeper := enrolledAgo(t, g, 0)
	first := download(t, g, keeper)

	g.revoke()
	require.Equal(t, first.address, download(t, g, keeper).address, "until then it is kept")
	require.NotEqual(t, first.address, download(t, g, keeper).address)
}
