package agent_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/wire"
)

// handOver returns a gateway with the same keys and host, which this one names from now on as it refuses that host.
func (g *gateway) handOver(t *testing.T) *gateway {
	t.Helper()

	heir := &gateway{key: g.key, authority: g.authority, orders: make(chan *wire.Assignment, 8), seen: traffic{enrolments: g.traffic().enrolments}}
	heir.serve(t)
	g.name(heir)

	return heir
}

func (g *gateway) name(successor *gateway) {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	g.revoked, g.successor = true, successor.URL
}

func TestAgentFollowsItsHostToTheSuccessorAndStaysThere(t *testing.T) {
	m, first := newMachine(t), newGateway(t)
	mustEnrol(t, enrolment(m, first))

	heir := first.handOver(t)
	stop := start(t, m)

	heir.orders <- joinOrder(1, "a")

	awaitReport(t, heir, 0, bootstrapped)
	stop()

	require.False(t, slices.ContainsFunc(first.traffic().callers, func(from caller) bool { return from.path != wire.GatewayAttachProcedure }),
		"the bundle was to come from the successor")

	calls, reports := len(first.traffic().callers), len(heir.traffic().reports)

	start(t, m)
	awaitReport(t, heir, reports, bootstrapped)
	require.Len(t, first.traffic().callers, calls)
}

func TestAgentStaysIfTheSuccessorDoesNotKnowItOrHasOtherKeys(t *testing.T) {
	for name, successor := range map[string]func(*testing.T, *gateway) *gateway{
		"removed, not moved": func(t *testing.T, first *gateway) *gateway { heir := first.handOver(t); heir.revoke(); return heir },
		"other keys":         func(t *testing.T, first *gateway) *gateway { other := newGateway(t); first.name(other); return other },
	} {
		t.Run(name, func(t *testing.T) {
			m, first := newMachine(t), newGateway(t)
			mustEnrol(t, enrolment(m, first))

			other, keeper := successor(t, first), keeperOn(t, m)
			current := keeper.Current()

			_, refusal := current.Renew(t.Context())
			require.ErrorContains(t, refusal, "moved")
			require.False(t, keeper.Follow(t.Context(), refusal))
			require.Equal(t, current, keeperOn(t, m).Current())
			require.Zero(t, other.traffic().renewals)
		})
	}
}
