package logic_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/wire"
)

func removalOf(target *host) *wire.Member {
	return &wire.Member{Removal: &wire.Removal{Id: "first", PeerUrl: target.peerURL(), MemberId: target.id}}
}

func TestSettledMemberReportsNothingNewThroughBriefFaultsAndSlowGrowth(t *testing.T) {
	c := newCluster(t, 3)
	watcher := c.hosts[1]
	reports, writes := watcher.reports, c.leaseWrites

	require.True(t, watcher.member().GetApiReady())
	require.Len(t, watcher.member().GetEtcd().GetMembers(), 3)

	for _, h := range c.hosts[1:] {
		h.cutOff = true
		c.pass(1500 * time.Millisecond)

		h.cutOff, c.databaseBytes = false, c.databaseBytes+10<<20
		c.pass(10 * time.Second)
	}

	require.Equal(t, reports, watcher.reports)
	require.InDelta(t, 23, c.leaseWrites-writes, 1, "one renewal a second")

	c.databaseBytes = 40 << 20
	c.pass(time.Second)
	require.EqualValues(t, 40<<20, watcher.member().GetEtcd().GetDatabaseBytes())
}

func TestLastingLossIsReportedOnceAndRecoveryAtTheNextLook(t *testing.T) {
	c := newCluster(t, 3)
	watcher, lost := c.hosts[1], c.hosts[2]
	reports := lost.reports

	lost.cutOff = true
	c.pass(time.Minute)
	require.False(t, watcher.member().GetEtcd().GetMembers()[2].GetHealthy())
	require.Nil(t, lost.member().GetEtcd())
	require.False(t, lost.member().GetApiReady())
	require.Equal(t, errDown.Error(), lost.member().GetEtcdFailure())
	require.Equal(t, reports+1, lost.reports)

	lost.cutOff = false
	c.pass(time.Second)
	require.True(t, watcher.member().GetEtcd().GetMembers()[2].GetHealthy())
	require.Empty(t, lost.member().GetEtcdFailure())
}

func TestSurvivorsRemoveTheLeaderAfterMovingItsLeadershipAndConfirm(t *testing.T) {
	c := newCluster(t, 3)

	for _, h := range c.hosts[1:] {
		h.tell(removalOf(c.hosts[0]))
	}

	c.pass(300 * time.Millisecond)

	for _, h := range c.hosts[1:] {
		require.Equal(t, "first", h.member().GetConfirmedRemoval())
		require.Len(t, h.member().GetEtcd().GetMembers(), 2)

		h.tell(&wire.Member{})
		require.Empty(t, h.describe().GetMember().GetConfirmedRemoval())
	}
}

func TestRemovalGoesByAFreshLookAndNotByTheDampedReport(t *testing.T) {
	c := newCluster(t, 3)
	survivor := c.hosts[0]

	c.hosts[2].cutOff = true
	survivor.tell(removalOf(c.hosts[1]))
	c.pass(10 * time.Second)
	require.Len(t, c.voters, 3)
	require.Contains(t, survivor.member().GetRemovalFailure(), "repair or remove host-3 (3) first")

	c.hosts[2].cutOff = false
	c.pass(time.Second)
	require.Equal(t, "first", survivor.member().GetConfirmedRemoval())
	require.Empty(t, survivor.member().GetRemovalFailure())
}

func TestDoubtfulMatchRemovesNothingAndSaysWhy(t *testing.T) {
	for reason, spoil := range map[string]func(*wire.Removal){
		"names no member":  func(removal *wire.Removal) { removal.MemberId = 0 },
		"and not 2a":       func(removal *wire.Removal) { removal.MemberId = 42 },
		"and not at https": func(removal *wire.Removal) { removal.PeerUrl = "https://192.0.2.9:2380" },
	} {
		c := newCluster(t, 3)
		order := removalOf(c.hosts[2])
		spoil(order.GetRemoval())

		c.hosts[0].tell(order)
		c.pass(5 * time.Second)
		require.Len(t, c.voters, 3)
		require.Empty(t, c.hosts[0].member().GetConfirmedRemoval())
		require.Contains(t, c.hosts[0].member().GetRemovalFailure(), reason)
	}
}

func TestLookThatBeganBeforeARemovalArrivedDoesNotConfirmIt(t *testing.T) {
	c := newCluster(t, 3)
	survivor, late := c.hosts[0], c.hosts[2]
	c.voters = c.voters[:2]

	survivor.duringLook = func() {
		survivor.duringLook, c.voters = nil, append(c.voters, late)
		survivor.tell(&wire.Member{Removal: &wire.Removal{Id: "first", PeerUrl: late.peerURL()}})
	}
	c.always = func() { require.Empty(t, survivor.member().GetConfirmedRemoval()) }

	c.pass(5 * time.Second)
	require.NotEmpty(t, survivor.member().GetRemovalFailure())
}

func TestLeavingIsReportedOnlyOnceKubeadmHasStopped(t *testing.T) {
	c := newHosts(t, 1)
	h := c.hosts[0]
	h.duringKubeadm = func() {
		h.tell(&wire.Member{Leaving: true})
		require.False(t, h.describe().GetMember().GetLeaving())
	}

	h.tell(&wire.Member{})
	c.pass(2 * time.Minute)
	require.True(t, h.member().GetLeaving())
	require.True(t, h.report.GetWork().GetStuck())
	require.Equal(t, 1, h.kubeadmRuns)
	require.False(t, h.stopped)
}

func TestHostThatNeverRanKubeadmReportsLeavingAndTouchesNoEtcd(t *testing.T) {
	c := newHosts(t, 3)
	h := c.hosts[0]
	h.duringLook = func() { require.Fail(t, "this etcd is someone else's") }

	h.tell(&wire.Member{Leaving: true})
	c.pass(time.Second)
	require.True(t, h.member().GetLeaving())

	h.release(false)
	c.pass(time.Second)
	require.Equal(t, h.claimID(), h.report.GetReleasedClaimId())
	require.Zero(t, h.kubeadmRuns)
}
