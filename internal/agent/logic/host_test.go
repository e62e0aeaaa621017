package logic_test

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/configure"
	"hostler.dev/hostler/internal/agent/member"
	"hostler.dev/hostler/internal/agent/virtualip"
	"hostler.dev/hostler/internal/wire"
)

var errDown = errors.New("no answer")

// emptyShelf is that of a host that is given no configuration.
type emptyShelf struct{ configure.Shelf }

func (emptyShelf) Keep(...string) error { return nil }

// The methods here are all that the logic sees of a host.

func (h *host) Read(string) ([]byte, error) {
	if h.stored == nil {
		return nil, fs.ErrNotExist
	}

	return h.stored, nil
}

func (h *host) Write(_ string, content []byte) error {
	h.stored = content

	return nil
}

func (*host) Print(string) {}
func (*host) Step() string { return "" }
func (*host) End()         {}

func (*host) Install(context.Context) error         { return nil }
func (*host) Abandon(context.Context) (bool, error) { return true, nil }
func (h *host) CleanUp(context.Context) error       { return h.stop() }
func (h *host) Quarantine(context.Context) error    { return h.stop() }
func (h *host) Release(context.Context) error       { return h.stop() }

func (h *host) stop() error {
	require.False(h.t, h.holds(), "the address goes first")
	h.stopped = true

	return nil
}

func (h *host) Bootstrap(ctx context.Context, _ *wire.Bootstrap) error {
	h.kubeadmRuns++

	if h.duringKubeadm != nil {
		h.duringKubeadm()
	}

	return ctx.Err()
}

func (h *host) healthy() bool {
	return !h.stopped && !h.cutOff
}

func (h *host) inQuorum() bool {
	healthy := slices.DeleteFunc(slices.Clone(h.voters), func(voter *host) bool { return !voter.healthy() })

	return slices.Contains(healthy, h) && len(healthy) > len(h.voters)/2
}

func (h *host) Look(context.Context) (member.View, error) {
	if !h.inQuorum() {
		return member.View{}, errDown
	}

	view := member.View{Self: h.id, Leader: h.leader, DatabaseBytes: h.databaseBytes}
	for _, voter := range slices.Backward(h.voters) {
		view.Peers = append(view.Peers, member.Peer{ID: voter.id, Name: voter.name(), PeerURL: voter.peerURL(), Healthy: voter.healthy()})
	}

	if h.duringLook != nil {
		h.duringLook()
	}

	return view, nil
}

func (*host) Revision(context.Context) (int64, error) { return 1, nil }

func (h *host) MoveLeader(_ context.Context, leader member.Peer, successor uint64) error {
	require.Equal(h.t, h.leader, leader.ID)
	h.leader = successor

	return nil
}

func (h *host) Remove(_ context.Context, id uint64) error {
	require.NotEqual(h.t, h.leader, id, "the leadership goes first")
	h.voters = slices.DeleteFunc(h.voters, func(voter *host) bool { return voter.id == id })

	return nil
}

func (h *host) Ready(context.Context) bool {
	return h.inQuorum() && !h.unready
}

func (h *host) ReadLease(context.Context) (virtualip.Lease, error) {
	if !h.inQuorum() {
		return virtualip.Lease{}, errDown
	}

	return h.lease, nil
}

func (h *host) WriteLease(_ context.Context, lease virtualip.Lease) (virtualip.Lease, error) {
	if !h.inQuorum() || lease.Version != h.lease.Version {
		return virtualip.Lease{}, errDown
	}

	if h.writesRefused != nil {
		return virtualip.Lease{}, h.writesRefused
	}

	h.leaseWrites++
	lease.Version = strconv.Itoa(h.leaseWrites)
	h.lease = lease
	h.now = h.now.Add(h.replyDelay)

	return lease, nil
}

func (h *host) holds() bool {
	return h.now.Before(h.addressUntil)
}

func (h *host) Holds(netip.Addr) (bool, error) { return h.holds(), h.misfit }

func (h *host) Hold(_ netip.Addr, lifetime time.Duration) error {
	if h.holdFails {
		return errors.New("the kernel refuses")
	}

	h.addressUntil = h.now.Add(lifetime)

	return nil
}

func (h *host) Announce(netip.Addr) error {
	h.announcements++
	h.cached = h

	return nil
}

func (h *host) Drop(netip.Addr) error {
	h.addressUntil = time.Time{}

	return nil
}
