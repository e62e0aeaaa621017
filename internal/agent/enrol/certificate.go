package enrol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"connectrpc.com/connect"

	"hostler.dev/hostler/internal/agent/attach"
	"hostler.dev/hostler/internal/agent/identity"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

const (
	patience     = 90 * time.Second
	callTimeout  = 30 * time.Second
	firstBackOff = 250 * time.Millisecond
	maxBackOff   = 5 * time.Second
)

// obtain renews the stored certificate if the gateway still takes it, and else spends the token.
func (e Enrolment) obtain(
	ctx context.Context, folder state.Folder, target, stored identity.Identity,
) (issued identity.Identity, already bool, err error) {
	if stored.Certificate != "" {
		holder := target
		holder.Certificate = stored.Certificate

		issued, err = persist(ctx, holder.Renew)
		if !identity.Rejected(err) {
			return issued, true, e.explain(err)
		}
	}

	if e.Token == "" {
		return issued, false, errors.New("no token on standard input: run the whole line that `hostler token create` prints")
	}

	proof, err := target.CertificateRequest()
	if err != nil {
		return issued, false, err
	}

	inspector := inspect.Inspector{Disk: e.Disk, Network: e.System}

	name, err := e.chooseName(folder, stored.Name)
	if err != nil {
		return issued, false, err
	}

	request := &wire.EnrolRequest{
		Protocol:           wire.Protocol,
		Token:              e.Token,
		CertificateRequest: proof,
		Name:               cmp.Or(name, inspector.Hostname()),
		Hardware:           inspector.Hardware(),
	}
	attach.TrimHardware(request.GetHardware())

	issued, err = persist(ctx, func(ctx context.Context) (identity.Identity, error) { return call(ctx, target, request) })

	return issued, false, e.explain(err)
}

// chooseName keeps the name that the host had, whatever its hostname is now, unless the user gave another.
func (e Enrolment) chooseName(folder state.Folder, stored string) (string, error) {
	store, err := journal.Open(folder, func() {})
	if err != nil {
		return "", err
	}

	// A node cannot change the name under which it runs.
	if store.Read().Claim != nil {
		return cmp.Or(stored, e.Name), nil
	}

	return cmp.Or(e.Name, stored), nil
}

func call(ctx context.Context, target identity.Identity, request *wire.EnrolRequest) (identity.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	client := target.Client()
	defer client.CloseIdleConnections()

	issued, err := target.Gateway(client).Enrol(ctx, request)
	if err != nil {
		return identity.Identity{}, err
	}

	return target.With(issued, time.Now())
}

// persist repeats a call while the gateway is away or busy, for a bounded time.
func persist(ctx context.Context, call func(context.Context) (identity.Identity, error)) (identity.Identity, error) {
	deadline := time.Now().Add(patience)

	for backOff := firstBackOff; ; backOff = min(2*backOff, maxBackOff) {
		issued, err := call(ctx)
		if !passing(err) || time.Now().After(deadline) {
			return issued, err
		}

		select {
		case <-ctx.Done():
			return issued, err
		case <-time.After(backOff/2 + rand.N(backOff/2)):
		}
	}
}

func passing(err error) bool {
	if proxy := new(identity.ProxyError); errors.As(err, &proxy) {
		return proxy.Busy
	}

	switch connect.CodeOf(err) {
	case connect.CodeUnavailable, connect.CodeResourceExhausted, connect.CodeDeadlineExceeded:
		return !untrusted(err) && !identity.Rejected(err)
	default:
		return false
	}
}

// explain words a failed call for the person who ran the join line.
func (e Enrolment) explain(err error) error {
	var (
		answer *connect.Error
		proxy  *identity.ProxyError
	)

	switch {
	case errors.As(err, &proxy):
		return proxy
	case untrusted(err) && e.Proxy != "":
		return fmt.Errorf("the certificate of %s is not the server's; exempt it from the proxy's TLS inspection, and check this host's clock: %w",
			e.Server, err)
	case !errors.As(err, &answer):
		return err
	case untrusted(err):
		return fmt.Errorf("%s is not trusted; check this host's clock, the address and any proxy on the way: %w",
			e.Server, answer.Unwrap())
	case connect.IsWireError(err):
		return fmt.Errorf("the server refused this host: %w", answer.Unwrap())
	default:
		return fmt.Errorf("cannot reach %s; check that the server runs and that this host has a route to it: %w",
			e.Server, answer.Unwrap())
	}
}
