package identity

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

const (
	callTimeout = 30 * time.Second
	// minRenewalAge keeps any mix of clocks and lifetimes from causing a hot loop.
	minRenewalAge = 10 * time.Second
	// checkInterval bounds each wait, since timers notice neither a suspend nor a clock that is set.
	checkInterval = time.Minute
)

// Renew trades the certificate for a fresh one. It stores nothing.
func (i Identity) Renew(ctx context.Context) (Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	client := i.Client()
	defer client.CloseIdleConnections()

	issued, err := i.Gateway(client).Renew(ctx, &wire.RenewRequest{})
	if err != nil {
		return Identity{}, err
	}

	return i.With(issued, time.Now())
}

// RenewalIn returns the time left of the first third of the certificate's life.
// Age is measured on the host's clock alone, so that skew against the server does not matter.
func (i Identity) RenewalIn(now time.Time) time.Duration {
	pair, err := i.keyPair()
	if err != nil || now.Before(i.ReceivedAt) {
		return 0
	}

	// Certificates are backdated, so one may have had less life left on arrival than its dates span.
	lifetime := pair.Leaf.NotAfter.Sub(pair.Leaf.NotBefore)
	if left := pair.Leaf.NotAfter.Sub(i.ReceivedAt); left > 0 {
		lifetime = min(lifetime, left)
	}

	return max(0, max(lifetime/3, minRenewalAge)-now.Sub(i.ReceivedAt))
}

// Keeper holds the identity of a running agent, and keeps it fresh.
type Keeper struct {
	folder  state.Folder
	logger  *slog.Logger
	current atomic.Pointer[Identity]
	client  atomic.Pointer[http.Client]
	// renewing keeps an answer of the old server from being stored after that of the new one.
	renewing sync.Mutex
}

// NewKeeper loads the stored identity.
func NewKeeper(folder state.Folder, logger *slog.Logger) (*Keeper, error) {
	identity, err := Load(folder)
	if err != nil {
		return nil, err
	}

	if _, err := identity.keyPair(); err != nil {
		return nil, err
	}

	keeper := &Keeper{folder: folder, logger: logger}
	keeper.current.Store(&identity)
	keeper.client.Store(identity.Client())

	return keeper, nil
}

// Current returns the identity with its newest certificate.
func (k *Keeper) Current() Identity {
	return *k.current.Load()
}

// Do sends a request with the newest certificate, to the server that has the host now.
func (k *Keeper) Do(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host, request.Host = strings.TrimPrefix(k.Current().Server, "https://"), ""

	response, err := k.client.Load().Do(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		k.redial()
	}

	return response, err
}

// redial retires the open connections, since each shows for good the certificate of its handshake.
// Requests that are under way finish on them.
func (k *Keeper) redial() {
	k.client.Swap(k.Current().Client()).CloseIdleConnections()
}

// Run renews the certificate whenever it is due, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for retry := time.Second; ; {
		wait := k.Current().RenewalIn(time.Now())

		if wait == 0 {
			if err := k.renew(ctx, ""); err == nil {
				wait, retry = minRenewalAge, time.Second
			} else if ctx.Err() == nil {
				k.logger.Warn("Cannot renew the certificate", "error", err)
				wait, retry = retry, min(2*retry, checkInterval)
			}
		}

		select {
		case <-ctx.Done():
			return
		case <-time.After(min(wait, checkInterval)):
		}
	}
}

// renew stores a new certificate, with the server that gave it. That is the current one unless another is named.
func (k *Keeper) renew(ctx context.Context, server string) error {
	k.renewing.Lock()
	defer k.renewing.Unlock()

	asking := k.Current()
	asking.Server = cmp.Or(server, asking.Server)

	renewed, err := asking.Renew(ctx)
	if err != nil {
		return err
	}

	if err := renewed.Save(k.folder); err != nil {
		return err
	}

	k.current.Store(&renewed)
	k.redial()
	k.logger.Info("Renewed the certificate")

	return nil
}
