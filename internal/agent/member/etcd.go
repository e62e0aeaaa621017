package member

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// Etcd is the cluster as reached from this host. The text of an error stays the same for as long as its cause does.
type Etcd interface {
	// Look makes a linearizable read through the host's own member, and then asks every member how it is.
	Look(ctx context.Context) (View, error)
	// Revision is that of the host's own member. It needs no quorum.
	Revision(ctx context.Context) (int64, error)
	// MoveLeader asks the leader to hand over.
	MoveLeader(ctx context.Context, leader Peer, successor uint64) error
	// Remove goes through the host's own member. An ID that is already gone is no error.
	Remove(ctx context.Context, id uint64) error
}

// View is what one look found.
type View struct {
	// Self is the ID of the host's own member.
	Self          uint64
	Leader        uint64
	Peers         []Peer
	Alarms        []string
	DatabaseBytes uint64
}

// Peer is one entry of the member list.
type Peer struct {
	ID uint64
	// Name and ClientURL are empty for a member that has never started.
	Name      string
	ClientURL string
	PeerURL   string
	Learner   bool
	// Healthy says that it answers this host, and has a leader.
	Healthy bool
}

// String names the member for people.
func (p Peer) String() string {
	return fmt.Sprintf("%s (%x)", cmp.Or(p.Name, p.PeerURL), p.ID)
}

func (v View) peer(id uint64) (Peer, bool) {
	return v.find(func(peer Peer) bool { return peer.ID == id })
}

func (v View) find(matches func(Peer) bool) (Peer, bool) {
	if index := slices.IndexFunc(v.Peers, matches); index >= 0 {
		return v.Peers[index], true
	}

	return Peer{}, false
}

func byID(peers []Peer) []Peer {
	return slices.SortedFunc(slices.Values(peers), func(a, b Peer) int { return cmp.Compare(a.ID, b.ID) })
}
