package upkeep

import (
	"context"
	"errors"
	"io"
	"time"

	"connectrpc.com/connect"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const (
	// leastGain is what a defragmentation has to free, beside half of the database.
	leastGain = 64 << 20
	// defragmentPause keeps one that fails, or frees nothing, from taking every turn.
	defragmentPause = time.Hour

	// handOverLimit is for a member that no other takes the virtual IP from, such as the only one.
	handOverLimit    = 15 * time.Second
	handOverInterval = 500 * time.Millisecond
)

func (u *Upkeep) defragment(ctx context.Context, claim *journal.Claim, order string, found *findings) {
	// A member that does not answer for a moment is as it was.
	if total, used, err := u.config.Etcd.Sizes(ctx); err == nil {
		found.fragmented = used > 0 && used <= total/2 && total-used >= leastGain && !u.config.Now().Before(found.defragmentAfter)
	}

	ordered := order != "" && order != found.defragmented
	wanted := ordered && found.fragmented && u.config.MayStop(ctx, claim) == nil

	// The holder renews its Lease through its own member, which is about to stand still.
	if !u.handOver(claim, wanted, found) {
		return
	}

	if wanted {
		u.config.Print("defragmenting etcd")

		if err := u.config.Etcd.Defragment(ctx); err != nil {
			u.config.Print("cannot defragment etcd: " + err.Error())
		}

		found.fragmented, found.defragmentAfter = false, u.config.Now().Add(defragmentPause)
		u.handOver(claim, false, found)
	}

	if ordered && !found.fragmented {
		found.defragmented = order
	}
}

// handOver has the host offer the virtual IP, or stop that. It reports whether there is no more to wait for.
func (u *Upkeep) handOver(claim *journal.Claim, offer bool, found *findings) bool {
	if err := u.note(claim.ID, func(member *journal.Member) { member.Defragmenting = offer }); err != nil {
		u.config.Print(err.Error())

		return false
	}

	if !offer {
		found.handOverUntil = time.Time{}

		return true
	}

	if found.handOverUntil.IsZero() {
		found.handOverUntil = u.config.Now().Add(handOverLimit)
	}

	return !u.config.HoldsAddress(claim) || !u.config.Now().Before(found.handOverUntil)
}

// send tries again until the gateway has answered, whatever it says. It is the gateway that records a failure.
func (u *Upkeep) send(ctx context.Context, order *wire.SnapshotOrder, found *findings) {
	if order == nil || order.GetId() == found.sent {
		return
	}

	u.config.Print("sending the snapshot " + order.GetName())

	err := u.upload(ctx, order)
	if err != nil {
		u.config.Print("the snapshot was not taken: " + err.Error())
	}

	if err == nil || connect.CodeOf(err) == connect.CodeFailedPrecondition {
		found.sent = order.GetId()
	}
}

func (u *Upkeep) upload(ctx context.Context, order *wire.SnapshotOrder) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()

	pieces, err := u.config.Gateway.PutSnapshot(ctx)
	if err != nil {
		return err
	}

	if err = pieces.Send(&wire.SnapshotPiece{Order: order}); err == nil {
		err = u.config.Etcd.Snapshot(ctx, func(data []byte) error { return pieces.Send(&wire.SnapshotPiece{Data: data}) })
	}

	// A send fails so when the gateway has answered, and that answer says why.
	if err != nil && !errors.Is(err, io.EOF) {
		_ = pieces.Send(&wire.SnapshotPiece{Failure: err.Error()})
	}

	_, err = pieces.CloseAndReceive()

	return err
}
