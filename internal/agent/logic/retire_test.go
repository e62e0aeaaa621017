package logic_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var endings = map[string]func(*host){"release": func(h *host) { h.release(false) }, "quarantine": (*host).quarantine}

func TestHostThatStillVotesLeavesEtcdAndTheAddressBeforeItStops(t *testing.T) {
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 2)

			end(c.hosts[0])
			c.pass(time.Second)
			require.True(t, c.hosts[0].stopped)
			require.Nil(t, c.hosts[0].member())
			require.Len(t, c.voters, 1)
			require.Equal(t, []uint64{2}, c.holders())
		})
	}
}

func TestHostWaitsWithAReasonWhileItsVoteIsNeeded(t *testing.T) {
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 3)
			h := c.hosts[0]
			c.hosts[2].cutOff = true

			end(h)
			c.pass(time.Minute)
			require.False(t, h.stopped)
			require.Contains(t, h.describe().GetWork().GetStep(), "repair or remove host-3 (3) first")
			require.Zero(t, h.describe().GetWork().GetFailedAttempts())

			c.hosts[2].cutOff = false
			c.pass(2 * time.Second)
			require.True(t, h.stopped)
			require.Len(t, c.voters, 2)
		})
	}
}

func TestEndOfTheClusterEndsTheWait(t *testing.T) {
	c := newCluster(t, 3)
	c.hosts[2].cutOff = true

	c.hosts[0].release(false)
	c.pass(5 * time.Second)
	c.hosts[0].release(true)
	c.pass(tick)
	require.True(t, c.hosts[0].stopped)
	require.Len(t, c.voters, 3)
}

func TestLastVoterOrOneWithoutAQuorumStopsAtOnce(t *testing.T) {
	for _, count := range []int{1, 3} {
		c := newCluster(t, count)
		c.hosts[0].cutOff = count > 1

		c.hosts[0].release(false)
		c.pass(tick)
		require.True(t, c.hosts[0].stopped)
		require.Len(t, c.voters, count)
	}
}
