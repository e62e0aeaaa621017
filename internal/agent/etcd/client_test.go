package etcd_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/etcd"
	"hostler.dev/hostler/internal/agent/member"
)

func peerOf(view member.View, id uint64) member.Peer {
	return view.Peers[slices.IndexFunc(view.Peers, func(peer member.Peer) bool { return peer.ID == id })]
}

func TestLookShowsMembersLeaderSizeAndAlarmsAndWritesNothing(t *testing.T) {
	t.Parallel()

	nodes := newCluster(t, newCredentials(t), 3)
	server := nodes[0].server.Server

	_, err := server.Alarm(t.Context(), &etcdserverpb.AlarmRequest{
		Action: etcdserverpb.AlarmRequest_ACTIVATE, MemberID: nodes[1].id(), Alarm: etcdserverpb.AlarmType_NOSPACE,
	})
	require.NoError(t, err)

	committed := server.CommittedIndex()
	view := nodes[0].await(t, "a view", func(view member.View) bool { return healthy(view) == 3 })

	require.Equal(t, committed, server.CommittedIndex())
	require.Equal(t, nodes[0].id(), view.Self)
	require.EqualValues(t, server.Leader(), view.Leader)
	require.Positive(t, view.DatabaseBytes)
	require.Equal(t, []string{"NOSPACE"}, view.Alarms)
	require.Equal(t, member.Peer{
		ID: nodes[1].id(), Name: "host-1", PeerURL: nodes[1].peerURL(), ClientURL: nodes[1].config.ListenClientUrls[0].String(), Healthy: true,
	}, peerOf(view, nodes[1].id()))
}

func TestLookFindsADeadMemberAndFailsWithoutAQuorum(t *testing.T) {
	t.Parallel()

	nodes := newCluster(t, newCredentials(t), 3)

	nodes[2].stop()
	view := nodes[0].await(t, "two healthy members", func(view member.View) bool { return healthy(view) == 2 })
	require.False(t, peerOf(view, nodes[2].id()).Healthy)

	_, err := nodes[2].Look(t.Context())
	require.EqualError(t, err, "etcd is not running: its port refuses connections")

	nodes[1].stop()

	for range 2 {
		_, err = nodes[0].Look(t.Context())
		require.EqualError(t, err, "etcd does not answer in time: it has no quorum, or is starting or overloaded")
	}
}

func TestLeaderHandsOverAndRemovesItselfAndARepeatIsHarmless(t *testing.T) {
	t.Parallel()

	nodes := newCluster(t, newCredentials(t), 3)
	view := nodes[0].await(t, "a leader", func(view member.View) bool { return view.Leader != 0 })
	index := slices.IndexFunc(nodes, func(n *node) bool { return n.id() == view.Leader })
	leader, successor, third := nodes[index], nodes[(index+1)%3], nodes[(index+2)%3]

	require.NoError(t, third.MoveLeader(t.Context(), peerOf(view, leader.id()), successor.id()))
	third.await(t, "the new leader", func(view member.View) bool { return view.Leader == successor.id() })
	require.EqualError(t, third.MoveLeader(t.Context(), peerOf(view, leader.id()), successor.id()), "etcdserver: not leader")

	// A member that removes itself may stop before it has answered.
	eventually(t, "the removal", func() bool {
		_ = leader.Remove(t.Context(), leader.id())

		return len(successor.server.Server.Cluster().Members()) == 2
	})
	third.await(t, "two members", func(view member.View) bool { return len(view.Peers) == 2 })
	eventually(t, "a repeat", func() bool { return third.Remove(t.Context(), leader.id()) == nil })

	_, err := leader.Look(t.Context())
	require.Error(t, err)
}

func TestLearnerIsListedBeforeItStartsAndCanBeRemoved(t *testing.T) {
	t.Parallel()

	files := newCredentials(t)
	first, learner := newCluster(t, files, 1)[0], newNode(t, files, "learner")

	entry := membership.NewMemberAsLearner("", learner.config.ListenPeerUrls, "", nil)
	_, err := first.server.Server.AddMember(t.Context(), *entry)
	require.NoError(t, err)

	view := first.await(t, "two members", func(view member.View) bool { return len(view.Peers) == 2 })
	require.Equal(t, member.Peer{ID: uint64(entry.ID), PeerURL: learner.peerURL(), Learner: true}, peerOf(view, uint64(entry.ID)))

	learner.config.ClusterState = embed.ClusterStateFlagExisting
	learner.start(t, []*node{first, learner})
	first.await(t, "a healthy learner", func(view member.View) bool { return healthy(view) == 2 })

	_, err = learner.Look(t.Context())
	require.EqualError(t, err, "this host's etcd member is still a learner")

	require.NoError(t, first.Remove(t.Context(), learner.id()))
	first.await(t, "one member", func(view member.View) bool { return len(view.Peers) == 1 })
}

func TestMissingOrForeignAuthorityIsNamed(t *testing.T) {
	t.Parallel()

	url := newCluster(t, newCredentials(t), 1)[0].config.ListenClientUrls[0].String()

	_, err := etcd.New(disk.Disk{Root: t.TempDir()}, url).Look(t.Context())
	require.EqualError(t, err, "cannot read /etc/kubernetes/pki/etcd/ca.crt: no such file or directory")

	_, err = etcd.New(newCredentials(t), url).Look(t.Context())
	require.ErrorContains(t, err, "does not fit its address or /etc/kubernetes/pki/etcd/ca.crt")
}
