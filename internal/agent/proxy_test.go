package agent_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/test/tunnel"
)

func TestTheAgentKeepsToTheProxyOfItsEnrolment(t *testing.T) {
	for _, secure := range []bool{false, true} {
		m, g := newMachine(t), newGateway(t)
		proxy, through := tunnel.New(t, g.Listener.Addr().String(), secure), enrolment(m, g)

		if through.Proxy = proxy.URL; secure {
			through.ProxyCA = proxy.Authority()
		}

		mustEnrol(t, through)
		require.EqualValues(t, 1, proxy.Tunnels.Load())

		folder, err := state.Open(m.disk.Path(state.Path))
		require.NoError(t, err)

		keeper, err := identity.NewKeeper(folder, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		require.NoError(t, keeper.Reach(t.Context()))
		require.EqualValues(t, 2, proxy.Tunnels.Load())
	}
}

func TestAProxyThatDoesNotLeadToTheServerIsNamedAndNothingIsInstalled(t *testing.T) {
	g, impostor := newGateway(t), newGateway(t)

	for cause, proxy := range map[string]string{
		"exempt it from the proxy's TLS inspection": tunnel.New(t, impostor.Listener.Addr().String(), false).URL,
		"with 403 Forbidden":                        tunnel.New(t, "", false).URL,
		"signed by unknown authority":               tunnel.New(t, g.Listener.Addr().String(), true).URL,
		"the proxy 127.0.0.1:1 cannot be reached":   "user:hush@127.0.0.1:1",
		"is not a URL":                              "http://user:hush%@127.0.0.1:1",
	} {
		m := newMachine(t)
		spoilt := enrolment(m, g)
		spoilt.Proxy = proxy
		before := m.snapshot()

		_, err := spoilt.Run(t.Context())
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "hush")
		require.Equal(t, before, m.snapshot())
	}

	require.Empty(t, impostor.traffic().enrolments, "the token went astray")
}
