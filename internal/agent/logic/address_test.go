package logic_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/virtualip"
	"hostler.dev/hostler/internal/wire"
)

func (c *cluster) neverTwoHolders() {
	c.always = func() { require.LessOrEqual(c.t, len(c.holders()), 1) }
}

func (c *cluster) neverAGap() {
	c.always = func() { require.True(c.t, c.cached.holds(), "the neighbours reach the address") }
}

func TestAddressFailsOverWithinNineSecondsAndIsNeverOnTwoHosts(t *testing.T) {
	for name, fault := range map[string]func(*host){
		"a dead host":    func(h *host) { h.logic, h.stopped = nil, true },
		"a frozen agent": func(h *host) { h.logic = nil },
		"a partition":    func(h *host) { h.cutOff = true },
	} {
		t.Run(name, func(t *testing.T) {
			for offset := time.Duration(0); offset < time.Second; offset += 130 * time.Millisecond {
				c := newCluster(t, 3)
				c.neverTwoHolders()
				c.pass(offset)

				fault(c.hosts[0])
				c.within(8600*time.Millisecond, "a successor", func() bool { return c.cached != c.hosts[0] })
				c.pass(10 * time.Second)
				require.Equal(t, []uint64{c.cached.id}, c.holders())
			}
		})
	}
}

func TestLifetimeCountsFromTheStartOfTheRenewal(t *testing.T) {
	for _, delay := range []time.Duration{1500 * time.Millisecond, 6 * time.Second} {
		c := newCluster(t, 1)
		holder, writes := c.hosts[0], c.leaseWrites
		holder.replyDelay = delay

		var began time.Time

		c.within(10*time.Second, "a renewal", func() bool {
			if c.leaseWrites == writes {
				began = c.now
			}

			return c.leaseWrites > writes
		})
		require.LessOrEqual(t, holder.addressUntil.Sub(began), 6500*time.Millisecond)
	}
}

func TestRestartedAgentKeepsTheAddressWithoutTheServer(t *testing.T) {
	c := newCluster(t, 3)
	holder := c.hosts[0]
	c.always = func() { require.Equal(t, []uint64{1}, c.holders()) }

	holder.logic = nil
	c.pass(2 * time.Second)
	holder.start()
	require.True(t, holder.describe().GetMember().GetHoldsVirtualIp(), "even before its first step")
	c.pass(20 * time.Second)
}

func TestElectionRunsAfterARebootOfEveryHostWithoutTheServer(t *testing.T) {
	c := newCluster(t, 3)
	c.neverTwoHolders()

	for _, h := range c.hosts {
		h.addressUntil = time.Time{}
		h.start()
	}

	c.hosts[0].stopped = true
	c.within(9*time.Second, "a holder", func() bool { return len(c.holders()) == 1 })
}

func TestLeavingHolderHandsOverWithoutAGapAndSaysSoOnlyThen(t *testing.T) {
	c := newCluster(t, 3)
	leaver := c.hosts[0]
	c.always = func() {
		require.True(t, c.cached.holds())
		require.Equal(t, leaver.holds(), leaver.member().GetHoldsVirtualIp())
	}

	leaver.tell(&wire.Member{Leaving: true})
	c.within(time.Second, "the hand-over", func() bool { return !leaver.holds() })

	leaver.tell(&wire.Member{})
	c.pass(20 * time.Second)
	require.Len(t, c.holders(), 1)
	require.False(t, leaver.holds())
	require.True(t, leaver.member().GetLeaving(), "leaving cannot be taken back")
}

func TestLeavingHolderKeepsTheAddressUntilAnotherCanServe(t *testing.T) {
	for name, hinder := range map[string]func(*host, bool){
		"not ready":       func(h *host, on bool) { h.unready = on },
		"cannot place it": func(h *host, on bool) { h.holdFails = on },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 2)
			c.neverAGap()
			hinder(c.hosts[1], true)

			c.hosts[0].tell(&wire.Member{Leaving: true})
			c.pass(30 * time.Second)
			require.Equal(t, []uint64{1}, c.holders())

			hinder(c.hosts[1], false)
			c.pass(10 * time.Second)
			require.Equal(t, []uint64{2}, c.holders())
			require.Empty(t, c.hosts[1].member().GetVirtualIpFailure())
		})
	}
}

func TestLeavingMemberTakesTheAddressOnlyAsALastResort(t *testing.T) {
	c := newCluster(t, 3)
	c.hosts[1].tell(&wire.Member{Leaving: true})

	c.hosts[0].unready = true
	c.pass(5 * time.Second)
	require.Equal(t, []uint64{3}, c.holders())

	c.hosts[2].writesRefused = errDown
	c.pass(11 * time.Second)
	require.Equal(t, []uint64{2}, c.holders())

	c.neverAGap()
	c.hosts[0].unready = false
	c.pass(2 * time.Second)
	require.Equal(t, []uint64{1}, c.holders())
}

func TestTwoLeavingMembersDoNotPassTheAddressAround(t *testing.T) {
	c := newCluster(t, 2)
	c.always = func() { require.Equal(t, []uint64{1}, c.holders()) }

	c.hosts[1].tell(&wire.Member{Leaving: true})
	c.hosts[0].tell(&wire.Member{Leaving: true})
	c.pass(30 * time.Second)
}

func TestHolderWhoseAPIServerIsNotReadyGivesTheAddressUp(t *testing.T) {
	c := newCluster(t, 3)

	c.hosts[0].unready = true
	c.within(2500*time.Millisecond, "the address goes", func() bool { return !c.hosts[0].holds() })
	require.Len(t, c.holders(), 1)
}

func TestHolderKeepsTheAddressWhileEveryAPIServerIsSlowAndNoneIsReady(t *testing.T) {
	c := newCluster(t, 3)
	c.always = func() { require.Equal(t, []uint64{1}, c.holders()) }

	for _, h := range c.hosts {
		h.unready, h.replyDelay = true, 2500*time.Millisecond
	}

	c.pass(time.Minute)

	c.neverAGap()
	c.hosts[2].unready, c.hosts[2].replyDelay, c.hosts[0].replyDelay = false, 0, 0
	c.pass(3 * time.Second)
	require.Equal(t, []uint64{3}, c.holders())
}

func TestHolderThatIsAboutToRebootHandsOverWithoutAGap(t *testing.T) {
	c := newCluster(t, 3)
	c.neverAGap()

	holder := c.hosts[0]
	require.NoError(t, holder.journal.Update(func(record *journal.Journal) {
		record.Claim.Config.Operation = &journal.Operation{Stage: journal.Rebooting, Boot: "boot"}
	}))
	c.within(time.Second, "the hand-over", func() bool {
		// Its worker would go on to reboot.
		holder.due[0] = c.now.Add(time.Hour)

		return !holder.holds()
	})
}

func TestMemberMayStopOnlyWhileAllOthersAreHealthy(t *testing.T) {
	c := newCluster(t, 3)
	mayStop := func(h *host) error { return h.logic.Keeper.MayStop(t.Context(), h.journal.Read().Claim) }
	require.NoError(t, mayStop(c.hosts[0]))

	c.hosts[2].cutOff = true
	require.ErrorContains(t, mayStop(c.hosts[0]), "host-3")
	require.Error(t, mayStop(c.hosts[2]), "one failed look may be an election")

	c.pass(10 * time.Second)
	require.NoError(t, mayStop(c.hosts[2]), "it holds no quorum up")

	c.voters = c.voters[:2]
	require.ErrorContains(t, mayStop(c.hosts[0]), "two voters")
}

func TestDeletedLeaseMakesNoSecondHolder(t *testing.T) {
	c := newCluster(t, 3)
	c.neverTwoHolders()

	c.hosts[0].cutOff, c.lease = true, virtualip.Lease{}
	c.pass(10 * time.Second)
	require.Equal(t, []uint64{2}, c.holders())
}

func TestHostOffTheAddressesNetworkSaysSoAndDoesNotStand(t *testing.T) {
	c := newHosts(t, 1)
	c.hosts[0].misfit = errors.New("no interface is on its network")

	c.hosts[0].tell(&wire.Member{VirtualIp: "192.0.2.200"})
	c.pass(10 * time.Second)
	require.Equal(t, "no interface is on its network", c.hosts[0].member().GetVirtualIpFailure())
	require.Zero(t, c.leaseWrites)
}

func TestHolderWhoseWritesAreRefusedSaysWhyUntilTheyAreNot(t *testing.T) {
	c := newCluster(t, 1)

	c.hosts[0].writesRefused = errors.New("database space exceeded")
	c.pass(10 * time.Second)
	require.Empty(t, c.holders())
	require.Contains(t, c.hosts[0].member().GetVirtualIpFailure(), "database space exceeded")

	c.hosts[0].writesRefused = nil
	c.pass(10 * time.Second)
	require.Len(t, c.holders(), 1)
	require.Empty(t, c.hosts[0].member().GetVirtualIpFailure())
}

func TestAddressIsAnnouncedOftenAtFirstAndThenNowAndThen(t *testing.T) {
	c := newCluster(t, 1)
	first := c.hosts[0].announcements
	require.Greater(t, first, 5)

	c.pass(time.Minute)
	require.InDelta(t, 12, c.hosts[0].announcements-first, 2)
}
