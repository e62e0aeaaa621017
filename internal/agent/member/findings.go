package member

import (
	"cmp"
	"slices"
	"time"

	"hostler.dev/hostler/internal/wire"
)

// findings is what the looks under one claim add up to.
type findings struct {
	claimID string

	api    damper
	quorum damper
	health map[uint64]damper
	// etcd is from the last look that succeeded. It is replaced and never edited, since reports share it.
	etcd     *wire.Etcd
	revision int64

	removal progress
}

// progress is how far one Removal has come.
type progress struct {
	id   string
	done bool
	// attempts hides the refusals that pass by themselves, as when another agent was a moment quicker.
	attempts damper
}

func (f *findings) noteLook(view View, err error, now time.Time) {
	if err != nil {
		f.quorum.fail(err.Error(), now)

		return
	}

	f.quorum.pass()

	etcd := &wire.Etcd{
		Leader:        cmp.Or(view.Leader, f.etcd.GetLeader()),
		Alarms:        slices.Compact(slices.Sorted(slices.Values(view.Alarms))),
		DatabaseBytes: followSize(f.etcd.GetDatabaseBytes(), view.DatabaseBytes),
	}
	health := make(map[uint64]damper, len(view.Peers))

	for _, peer := range byID(view.Peers) {
		state := f.health[peer.ID]
		state.note(peer.Healthy, now)
		health[peer.ID] = state

		etcd.Members = append(etcd.Members, &wire.EtcdMember{
			Id: peer.ID, Name: peer.Name, PeerUrl: peer.PeerURL, Learner: peer.Learner, Healthy: state.good,
		})
	}

	f.etcd, f.health = etcd, health
}

func (f *findings) report() *wire.MemberReport {
	report := &wire.MemberReport{
		ClaimId: f.claimID, ApiReady: f.api.good, EtcdFailure: f.quorum.reason, RemovalFailure: f.removal.attempts.reason,
		Revision: f.revision,
	}

	if f.quorum.good {
		report.Etcd = f.etcd
	}

	if f.removal.done {
		report.ConfirmedRemoval = f.removal.id
	}

	return report
}

// leastSizeStep is more than a new cluster's database grows by while it is idle.
const leastSizeStep = 32 << 20

func followSize(shown, size uint64) uint64 {
	if shown > 0 && max(shown, size)-min(shown, size) < max(shown/10, leastSizeStep) {
		return shown
	}

	return size
}
