package agent_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/wire"
)

const enrolToken = "hostler1.default.k3v9.mfrggzdfmztwq2lknnwg23tpoa"

// gateway stands in for the server, for one host, on loopback.
type gateway struct {
	*httptest.Server
	wire.UnimplementedGatewayHandler

	key       *ecdsa.PrivateKey
	authority *x509.Certificate
	blobs     blobs
	// orders go to the agent that is attached.
	orders chan *wire.Assignment

	mutex sync.Mutex
	seen  traffic
	// revoked refuses every certificate, until the host enrols again.
	revoked bool
	// successor is named in those refusals.
	successor string
	// loseReplies is the number of enrolments that take effect but answer with an error.
	loseReplies int
}

// traffic is what a gateway has seen.
type traffic struct {
	enrolments []*wire.EnrolRequest
	renewals   int
	reports    []*wire.Report
	// callers has an entry for each request but enrolments.
	callers []caller
}

type caller struct {
	path, address string
	certificate   *x509.Certificate
}

type callerKey struct{}

func newGateway(t *testing.T) *gateway {
	t.Helper()

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)

	g := &gateway{key: key, orders: make(chan *wire.Assignment, 8)}
	g.authority = &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	g.authority, err = g.sign(g.authority, key.Public())
	require.NoError(t, err)
	g.serve(t)

	return g
}

func (g *gateway) serve(t *testing.T) {
	t.Helper()

	routes := http.NewServeMux()
	routes.Handle(wire.NewGatewayHandler(g))
	routes.Handle(wire.BlobPath, &g.blobs)
	routes.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})

	g.Server = httptest.NewUnstartedServer(g.authenticate(routes))
	g.EnableHTTP2 = true
	g.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	g.TLS = &tls.Config{
		ClientAuth:   tls.RequestClientCert,
		Certificates: []tls.Certificate{{Certificate: [][]byte{g.authority.Raw}, PrivateKey: g.key}},
	}
	g.StartTLS()
	t.Cleanup(g.Close)
}

func (g *gateway) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.URL.Path == wire.GatewayEnrolProcedure {
			next.ServeHTTP(response, request)

			return
		}

		from := caller{path: request.URL.Path, address: request.RemoteAddr}
		if shown := request.TLS.PeerCertificates; len(shown) > 0 {
			from.certificate = shown[0]
		}

		g.mutex.Lock()
		g.seen.callers = append(g.seen.callers, from)
		refused, successor := g.revoked || from.certificate == nil, g.successor
		g.mutex.Unlock()

		if successor != "" {
			refusal := connect.NewError(connect.CodeUnauthenticated, errors.New("the host was removed, or moved"))
			refusal.Meta().Set(wire.SuccessorHeader, successor)

			_ = connect.NewErrorWriter().Write(response, request, refusal)

			return
		}

		if refused {
			http.Error(response, "the host was removed", http.StatusUnauthorized)

			return
		}

		next.ServeHTTP(response, request.WithContext(context.WithValue(request.Context(), callerKey{}, from)))
	})
}

func (g *gateway) Enrol(_ context.Context, request *wire.EnrolRequest) (*wire.Identity, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	proof, err := x509.ParseCertificateRequest(request.GetCertificateRequest())
	if err != nil || request.GetToken() != enrolToken {
		return nil, connect.NewError(connect.CodePermissionDenied, errors.New("the token has expired"))
	}

	g.seen.enrolments, g.revoked = append(g.seen.enrolments, request), false

	if g.loseReplies > 0 {
		g.loseReplies--

		return nil, connect.NewError(connect.CodeUnavailable, errFault)
	}

	return g.identify(proof.PublicKey)
}

func (g *gateway) Renew(ctx context.Context, _ *wire.RenewRequest) (*wire.Identity, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	from, _ := ctx.Value(callerKey{}).(caller)
	g.seen.renewals++

	return g.identify(from.certificate.PublicKey)
}

func (g *gateway) Attach(ctx context.Context, stream *connect.BidiStream[wire.Report, wire.Assignment]) error {
	ended := make(chan error, 1)

	go func() {
		for {
			report, err := stream.Receive()
			if err != nil {
				ended <- err

				return
			}

			g.mutex.Lock()
			g.seen.reports = append(g.seen.reports, report)
			g.mutex.Unlock()
		}
	}()

	for {
		select {
		case err := <-ended:
			return err
		case order := <-g.orders:
			if err := stream.Send(order); err != nil {
				return errors.Join(err, ctx.Err(), <-ended)
			}
		}
	}
}

func (g *gateway) identify(key crypto.PublicKey) (*wire.Identity, error) {
	certificate, err := g.sign(&x509.Certificate{}, key)
	if err != nil {
		return nil, err
	}

	count := len(g.seen.enrolments)

	return &wire.Identity{
		Namespace: "default", Name: g.seen.enrolments[count-1].GetName(), HostId: fmt.Sprint("host-", count),
		Certificate: toPEM(certificate),
	}, nil
}

func (g *gateway) sign(template *x509.Certificate, key crypto.PublicKey) (*x509.Certificate, error) {
	template.Subject.CommonName = rand.Text()
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Minute), time.Now().Add(time.Hour)

	der, err := x509.CreateCertificate(rand.Reader, template, g.authority, key, g.key)
	if err != nil {
		return nil, err
	}

	return x509.ParseCertificate(der)
}

func (g *gateway) revoke() {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	g.revoked = true
}

func (g *gateway) traffic() traffic {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	return g.seen
}

func (t traffic) lastCaller() caller {
	return t.callers[len(t.callers)-1]
}

func toPEM(certificate *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
}
