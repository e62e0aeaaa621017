// Package attach keeps the stream to the gateway open: reports go up and assignments come down.
// Nothing that happens to the stream changes the host.
package attach

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"connectrpc.com/connect"

	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/wire"
)

const (
	firstBackOff   = 200 * time.Millisecond
	maxBackOff     = 3 * time.Second
	refusedBackOff = 30 * time.Second
)

// Reporter describes the host.
type Reporter interface {
	// Report returns the whole state. With fresh set it looks at the host again first.
	Report(fresh bool) *wire.Report
}

// Connection is the agent's end of Attach.
type Connection struct {
	Identity *identity.Keeper
	Reporter Reporter
	// Changed says that a report may now differ from the last.
	Changed <-chan struct{}
	// Offer takes each assignment. If it fails, the stream starts over and brings the assignment again.
	Offer  func(*wire.Assignment) error
	Logger *slog.Logger
}

// Run connects again and again until ctx ends.
func (c *Connection) Run(ctx context.Context) {
	backOff, lastReason := firstBackOff, ""

	for {
		began := time.Now()

		served, err := c.attach(ctx)
		if ctx.Err() != nil {
			return
		}

		if served {
			lastReason = ""
		}

		if c.Identity.Follow(ctx, err) {
			continue
		}

		// A stream that dies right after its first message must not reset the back-off.
		if time.Since(began) > maxBackOff {
			backOff = firstBackOff
		}

		wait, message := backOff, "Not connected to the gateway"

		// A stream that was served may only have outlived the certificate with which it began.
		if refused(err) && !served {
			wait, message = refusedBackOff, "The gateway refuses this host; nothing on it is changed"
		}

		if err.Error() != lastReason {
			c.Logger.Warn(message, "reason", err)
			lastReason = err.Error()
		}

		select {
		case <-ctx.Done():
			return
		case <-time.After(wait/2 + rand.N(wait/2)):
		}

		backOff = min(2*backOff, maxBackOff)
	}
}

// attach runs one stream to its end, on a new connection so that it shows the newest certificate.
func (c *Connection) attach(ctx context.Context) (served bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	current := c.Identity.Current()

	client := current.Client()
	defer client.CloseIdleConnections()

	stream, err := current.Gateway(client).Attach(ctx)
	if err != nil {
		return false, err
	}

	var sending sync.WaitGroup

	sending.Go(func() {
		// io.EOF means that the gateway ended the stream, and Receive is about to say why.
		if err := c.sendReports(ctx, stream.Send); !errors.Is(err, io.EOF) && ctx.Err() == nil {
			c.Logger.Debug("Cannot send a report", "error", err)
		}

		// This also wakes a Receive that waits on a stream whose context has ended.
		_ = stream.CloseRequest()
	})

	defer func() {
		cancel()

		// Closing frees a Send that is blocked. The stream has already failed, so its errors add nothing.
		_, _ = stream.CloseRequest(), stream.CloseResponse()

		sending.Wait()
	}()

	for {
		assignment, err := stream.Receive()
		if err != nil {
			return served, err
		}

		if !served {
			c.Logger.Info("Connected to the gateway", "server", current.Server, "host", current.Name)

			served = true
		}

		if err := c.Offer(assignment); err != nil {
			return served, err
		}
	}
}

// refused reports whether the host is revoked or taken for a clone, which only a person can mend.
func refused(err error) bool {
	code := connect.CodeOf(err)

	return identity.Rejected(err) || code == connect.CodePermissionDenied || code == connect.CodeFailedPrecondition
}
