package installation

import (
	"context"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/reconcile"
)

// SuccessorNote holds the Successor. It is empty on a server that has handed nothing over.
const SuccessorNote = Note[Successor]("successor")

// Successor is the server that has the same ID and keys, and to which hosts are moved.
type Successor struct {
	// URL is that of its gateway.
	URL string `json:"url,omitempty"`
}

// Bequeath gives another server this one's ID and keys, in an epoch of its own. So its assignments are newer than any from here,
// and neither server takes the other's instances for strays.
func Bequeath(ctx context.Context, from client.Reader, to client.Client, now time.Time) error {
	var ours, theirs corev1.Secret

	if err := from.Get(ctx, secretKey, &ours); err != nil {
		return err
	}

	if err := to.Get(ctx, secretKey, &theirs); err != nil {
		return err
	}

	given, err := parse(ours.Data)
	if err != nil {
		return err
	}

	return reconcile.Patch(ctx, to, &theirs, func(theirs *corev1.Secret) {
		theirs.Data = maps.Clone(ours.Data)
		theirs.Data["epoch"] = strconv.AppendInt(nil, max(given.Epoch+1, now.Unix()), 10)
	})
}
