package gateway

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"connectrpc.com/connect"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

var errNotAwaited = refuse(connect.CodeFailedPrecondition, "the server awaits no such snapshot from this host")

// upload is one host's snapshot for one attempt.
type upload struct {
	*Gateway

	host *v1alpha1.Host
	// order names the EtcdSnapshot and the attempt.
	order *wire.SnapshotOrder
}

// PutSnapshot implements the protocol. What becomes of an upload is written on its EtcdSnapshot.
func (s *service) PutSnapshot(ctx context.Context, pieces *connect.ClientStream[wire.SnapshotPiece]) (*wire.SnapshotReceipt, error) {
	host, _, err := s.authenticate(ctx)
	if err != nil {
		return nil, err
	}

	if !pieces.Receive() {
		return nil, errors.Join(errNotAwaited, pieces.Err())
	}

	upload := upload{Gateway: s.Gateway, host: host, order: pieces.Msg().GetOrder()}

	// Two uploads would write one file. The second means that the first was cut off, and the next attempt has a name of its own.
	snapshot, err := upload.record(ctx, func(spec *v1alpha1.EtcdSnapshotSpec) {
		if spec.Attempt.Receiving {
			spec.Attempt.Failure = "the upload was interrupted"
		}

		spec.Attempt.Receiving = true
	})
	if err != nil || snapshot.Awaited() == nil {
		return nil, cmp.Or(err, errNotAwaited)
	}

	stored, failure := upload.receive(ctx, snapshot, pieces)

	// The outcome is recorded even if the host has hung up.
	_, err = upload.record(s.running, func(spec *v1alpha1.EtcdSnapshotSpec) {
		if failure == nil {
			spec.Stored = stored
		} else {
			spec.Attempt.Failure = strings.ToValidUTF8(failure.Error()[:min(len(failure.Error()), wire.MaxTextBytes)], "")
		}
	})

	// The controller has given the attempt up, and may have looked for its file too early.
	if errors.Is(err, errNotAwaited) && upload.givenUp(s.running) {
		if err := s.Vault.Discard(s.running, snapshot); err != nil {
			log.FromContext(ctx).Error(err, "Cannot remove a snapshot that came too late", "snapshot", snapshot.Name)
		}
	}

	return &wire.SnapshotReceipt{}, err
}

func (u upload) receive(
	ctx context.Context, snapshot *v1alpha1.EtcdSnapshot, pieces *connect.ClientStream[wire.SnapshotPiece],
) (*v1alpha1.StoredSnapshot, error) {
	intake, err := u.Vault.Receive()
	if err != nil {
		return nil, err
	}
	defer intake.Close()

	for pieces.Receive() {
		if failure := pieces.Msg().GetFailure(); failure != "" {
			return nil, errors.New(failure)
		}

		if _, err := intake.Write(pieces.Msg().GetData()); err != nil {
			return nil, err
		}
	}

	if pieces.Err() != nil {
		return nil, errors.New("the upload was interrupted")
	}

	return u.Vault.Keep(ctx, snapshot, intake)
}

// record changes the snapshot by compare-and-swap, for as long as it awaits this attempt from this host.
func (u upload) record(ctx context.Context, change func(*v1alpha1.EtcdSnapshotSpec)) (*v1alpha1.EtcdSnapshot, error) {
	for {
		snapshot, err := reconcile.Find[v1alpha1.EtcdSnapshot](ctx, u.Live, u.host.Namespace, u.order.GetName())
		if err != nil {
			return nil, unavailable(ctx, err)
		}

		if snapshot == nil || !u.fulfils(snapshot.Awaited()) {
			return nil, errNotAwaited
		}

		switch err := reconcile.Patch(ctx, u.Client, snapshot, func(snapshot *v1alpha1.EtcdSnapshot) { change(&snapshot.Spec) }); {
		case err == nil:
			return snapshot, nil
		case !apierrors.IsConflict(err):
			return nil, unavailable(ctx, err)
		}
	}
}

// givenUp is false in doubt. An attempt is not awaited either once it is stored, as by a write that landed and was sent again.
func (u upload) givenUp(ctx context.Context) bool {
	snapshot, err := reconcile.Find[v1alpha1.EtcdSnapshot](ctx, u.Live, u.host.Namespace, u.order.GetName())

	return err == nil && (snapshot == nil || snapshot.Spec.Stored == nil || !u.fulfils(snapshot.Spec.Attempt))
}

func (u upload) fulfils(attempt *v1alpha1.SnapshotAttempt) bool {
	claim := u.host.Spec.Claim

	return attempt != nil && attempt.ID == u.order.GetId() && attempt.HostName == u.host.Name && claim != nil && attempt.ClaimID == claim.ID
}
