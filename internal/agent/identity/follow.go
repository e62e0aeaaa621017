package identity

import (
	"context"
	"errors"
	"strings"

	"connectrpc.com/connect"

	"hostler.dev/hostler/internal/wire"
)

// Follow goes over to the server that a refusal names, and reports whether it has. That server must have a certificate
// from the same authority, and must know this host: one that was removed, and not moved, stays where it is.
func (k *Keeper) Follow(ctx context.Context, refusal error) bool {
	answer, found := errors.AsType[*connect.Error](refusal)
	if !found {
		return false
	}

	successor := answer.Meta().Get(wire.SuccessorHeader)
	if !strings.HasPrefix(successor, "https://") || successor == k.Current().Server {
		return false
	}

	if err := k.renew(ctx, successor); err != nil {
		k.logger.Warn("The server names a successor, which does not take this host", "successor", successor, "reason", err)

		return false
	}

	k.logger.Info("This host has moved to another server", "server", successor)

	return true
}
