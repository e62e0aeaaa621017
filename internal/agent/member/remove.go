package member

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const retireLooks = 5

// Retire removes the host's own member if it is one of several voters with a quorum. The error is the reason to wait.
func (k *Keeper) Retire(ctx context.Context, claim *journal.Claim) error {
	if !hasMember(claim) || claim.Member.ClusterEnds {
		return nil
	}

	// One failed look may be only an election.
	view, err := k.config.Etcd.Look(ctx)
	for looks := 1; err != nil && looks < retireLooks; looks++ {
		view, err = k.config.Etcd.Look(ctx)
	}

	if err != nil {
		return nil //nolint:nilerr // A member that is part of no quorum holds none up.
	}

	self, listed := view.peer(view.Self)
	if healthy, unhealthy := otherVoters(view.Peers, self); !listed || self.Learner || len(healthy)+len(unhealthy) == 0 {
		return nil
	}

	return k.remove(ctx, view, self)
}

// MayStop returns why etcd cannot spare the host's own member for a while. One that is part of no quorum holds none up.
func (k *Keeper) MayStop(ctx context.Context, claim *journal.Claim) error {
	if !hasMember(claim) {
		return nil
	}

	view, err := k.config.Etcd.Look(ctx)
	if err != nil {
		// The published look is damped, so this is a member that has only just failed, as in an election.
		if k.Status(claim).GetEtcdFailure() == "" {
			return fmt.Errorf("etcd does not answer: %w", err)
		}

		return nil
	}

	self, _ := view.peer(view.Self)

	switch healthy, unhealthy := otherVoters(view.Peers, self); {
	case len(unhealthy) > 0:
		return fmt.Errorf("%s is not healthy, so etcd cannot spare this member", unhealthy[0])
	// The only voter may be rebooting to reach the server again, which alone could remove a learner that never started.
	case len(healthy) == 0 && !slices.ContainsFunc(view.Peers, func(peer Peer) bool { return peer.Learner && peer.Name != "" }):
		return nil
	case len(healthy)+1 < len(view.Peers):
		return errors.New("a member is joining, so etcd cannot spare this one")
	case len(healthy) == 1:
		return errors.New("etcd has two voters, and can spare neither")
	default:
		return nil
	}
}

// carryOut reports whether the view shows the removal done, and otherwise works towards that.
func (k *Keeper) carryOut(ctx context.Context, view View, removal *wire.Removal) (done bool, err error) {
	target, listed := view.peer(removal.GetMemberId())
	occupant, occupied := view.find(func(peer Peer) bool { return peer.PeerURL == removal.GetPeerUrl() })

	switch {
	case !listed && !occupied:
		return true, nil
	case removal.GetMemberId() == 0:
		return false, fmt.Errorf("%s is at %s, and the order names no member to remove", occupant, occupant.PeerURL)
	case !listed:
		return false, fmt.Errorf("the member at %s is %s and not %x, so it stays", occupant.PeerURL, occupant, removal.GetMemberId())
	case target.PeerURL != removal.GetPeerUrl():
		return false, fmt.Errorf("%s is at %s and not at %s, so it stays", target, target.PeerURL, removal.GetPeerUrl())
	default:
		return false, k.remove(ctx, view, target)
	}
}

// remove must be given a view that was made for it just now.
func (k *Keeper) remove(ctx context.Context, view View, target Peer) error {
	if err := CheckRemoval(view.Peers, target); err != nil {
		return err
	}

	// Every agent picks the same successor, so that they do not pass the leadership around.
	if healthy, _ := otherVoters(view.Peers, target); view.Leader == target.ID && len(healthy) > 0 {
		if err := k.config.Etcd.MoveLeader(ctx, target, healthy[0].ID); err != nil {
			return fmt.Errorf("move etcd's leadership away from %s: %w", target, err)
		}
	}

	if err := k.config.Etcd.Remove(ctx, target.ID); err != nil {
		return fmt.Errorf("remove %s from etcd: %w", target, err)
	}

	k.config.Print(fmt.Sprintf("removed %s from etcd", target))

	return nil
}
