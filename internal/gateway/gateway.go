// Package gateway is the server's side of the agent protocol: it enrols hosts, relays assignments
// and reports, and serves downloads. It decides nothing about what a host should do.
//
// A caller is the Host that its certificate names, and only while a Host with that ID and key
// exists. The gateway alone writes a Host's connection, facts, problems and work, and it writes
// only when they change.
package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"connectrpc.com/connect"
	"k8s.io/utils/clock"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/internal/wire"
)

const (
	requestTimeout    = 10 * time.Second
	idleTimeout       = 2 * time.Minute
	maxHeaderBytes    = 16 << 10
	maxStreamsPerHost = 32
	enrolmentLocks    = 64
)

// Options configure a Gateway.
type Options struct {
	// Client reads from the cache that Informers fill; Live reads from the API server.
	Client    client.Client
	Live      client.Reader
	Informers cache.Informers
	Clock     clock.WithTicker

	Installation *installation.Installation
	Address      installation.Address
	Listener     net.Listener

	// Replica names this gateway's Lease. It stays the same across restarts.
	Replica string
	// CertificateLifetime is that of a host's certificate, and of the gateway's.
	CertificateLifetime time.Duration
	// OpenBlob opens an artifact of a bundle, or a build of the agent.
	OpenBlob func(digest string) (*os.File, error)
	// Vault keeps the snapshots that hosts send.
	Vault *vault.Vault
	// AgentFolder holds the agent's binaries.
	AgentFolder string
	// Stranger, if set, is told of each caller whose certificate is good, and whose Host is missing.
	Stranger func(context.Context, client.ObjectKey)
	// Routes are served beside the gateway's own, by pattern. Each checks its callers itself.
	Routes map[string]http.Handler
}

// Gateway serves agents.
type Gateway struct {
	Options

	// id is new at every start, which is how connections from before it are told apart.
	id        string
	sessions  sessions
	limiter   *limiter
	enrolling keymutex.KeyMutex
	lobby     lobby
	ready     chan struct{}
}

// New returns a gateway that is ready to Start.
func New(options Options) *Gateway {
	return &Gateway{
		Options: options, id: reconcile.NewID(), limiter: newLimiter(), enrolling: keymutex.NewHashed(enrolmentLocks), ready: make(chan struct{}),
	}
}

// Ready is closed once the gateway serves.
func (g *Gateway) Ready() <-chan struct{} { return g.ready }

// NeedLeaderElection says that every replica serves agents.
func (g *Gateway) NeedLeaderElection() bool { return false }

// Start serves until ctx ends.
func (g *Gateway) Start(ctx context.Context) error {
	config, err := g.tlsConfig()
	if err != nil {
		return err
	}

	if err := errors.Join(g.watch(ctx), g.renewLease(ctx)); err != nil {
		return err
	}

	server := &http.Server{
		Handler:           g.routes(ctx),
		TLSConfig:         config,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreamsPerHost,
			SendPingTimeout:      wire.PingInterval,
			PingTimeout:          wire.PingTimeout,
		},
		// Anybody can fail a handshake, and should not be able to fill the log by it.
		ErrorLog: stdlog.New(io.Discard, "", 0),
	}

	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()

	go g.keepPresence(ctx)

	close(g.ready)

	if err := server.ServeTLS(g.Listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return err
	}

	return nil
}

func (g *Gateway) routes(running context.Context) http.Handler {
	// A compressed message is unpacked to its end even when it is too long, before anybody is authenticated.
	_, calls := wire.NewGatewayHandler(&service{Gateway: g, running: running},
		connect.WithReadMaxBytes(wire.MaxReportBytes), connect.WithCompression("gzip", nil, nil))
	calls = withCertificate(calls)

	mux := http.NewServeMux()
	mux.Handle(wire.GatewayEnrolProcedure, g.limited(withDeadline(calls)))
	mux.Handle(wire.GatewayRenewProcedure, withDeadline(calls))
	mux.Handle(wire.GatewayAttachProcedure, calls)
	mux.Handle(wire.GatewayPutSnapshotProcedure, calls)
	mux.Handle("GET "+wire.BlobPath+"{digest}", withCertificate(http.HandlerFunc(g.serveBlob)))
	mux.Handle("GET "+wire.RestorePath+"{id}", withCertificate(http.HandlerFunc(g.serveRestore)))
	mux.Handle("GET "+installation.JoinPath, http.HandlerFunc(g.serveJoinScript))
	mux.Handle("GET "+agentPath+"{architecture}", g.limited(http.HandlerFunc(g.serveAgent)))
	mux.HandleFunc("GET /readyz", func(response http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(response, "ok\n") })

	for pattern, handler := range g.Routes {
		mux.Handle(pattern, handler)
	}

	return mux
}

// service implements the agent protocol. running ends when the gateway stops.
type service struct {
	*Gateway

	running context.Context
}

func (g *Gateway) tlsConfig() (*tls.Config, error) {
	advertised, err := url.Parse(g.Address.URL)
	if err != nil {
		return nil, err
	}

	serving := &pki.Serving{Authority: g.Installation.Authority, Key: g.Installation.GatewayKey, Clock: g.Clock, Leaf: pki.Leaf{
		Subject:  pkix.Name{CommonName: "hostler-gateway"},
		Hosts:    []string{advertised.Hostname(), "localhost", "127.0.0.1", "::1"},
		Lifetime: g.CertificateLifetime,
	}}

	// One that cannot be made has to fail the start, and not each handshake.
	if _, err := serving.Certificate(nil); err != nil {
		return nil, err
	}

	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: serving.Certificate,
		// The handshake proves that the caller holds the key. The chain is checked on each request,
		// where a refusal can carry its reason.
		ClientAuth: tls.RequestClientCert,
	}, nil
}
