package gateway

import (
	"context"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"connectrpc.com/connect"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

type certificateKey struct{}

func withCertificate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.TLS != nil && len(request.TLS.PeerCertificates) > 0 {
			request = request.WithContext(context.WithValue(request.Context(), certificateKey{}, request.TLS.PeerCertificates[0]))
		}

		next.ServeHTTP(response, request)
	})
}

func refuse(code connect.Code, format string, arguments ...any) error {
	return connect.NewError(code, fmt.Errorf(format, arguments...))
}

// unavailable logs a fault of the server and tells the caller no more than to try again.
func unavailable(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot serve an agent")
	}

	return refuse(connect.CodeUnavailable, "the server cannot answer just now; its log has the cause")
}

// dismiss refuses a host that is not here, and names the server that may have it. A move cannot be told from a removal: that server decides.
func (g *Gateway) dismiss(ctx context.Context, name string) error {
	successor, err := installation.SuccessorNote.Read(ctx, g.Live)
	if err != nil {
		return unavailable(ctx, err)
	}

	refusal := connect.NewError(connect.CodeUnauthenticated,
		fmt.Errorf("host %s was removed from the server; run a new join line to enrol it again", name))
	if successor.URL != "" {
		refusal.Meta().Set(wire.SuccessorHeader, successor.URL)
	}

	return refusal
}

// authenticate returns the caller's Host and key. It reads past the cache, so that removal revokes at once.
func (g *Gateway) authenticate(ctx context.Context) (*v1alpha1.Host, crypto.PublicKey, error) {
	certificate, ok := ctx.Value(certificateKey{}).(*x509.Certificate)
	if !ok {
		return nil, nil, refuse(connect.CodeUnauthenticated, "this call needs a host's certificate")
	}

	_, err := certificate.Verify(x509.VerifyOptions{
		Roots: g.Installation.Authority.Pool(), CurrentTime: g.Clock.Now(),
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	if err != nil || len(certificate.URIs) != 1 {
		return nil, nil, refuse(connect.CodeUnauthenticated, "the host's certificate has expired or is not from this server; run a new join line")
	}

	namespace, name, _ := strings.Cut(strings.TrimPrefix(certificate.URIs[0].Path, "/"), "/")

	host, err := reconcile.Find[v1alpha1.Host](ctx, g.Live, namespace, name)
	if err != nil {
		return nil, nil, unavailable(ctx, err)
	}

	fingerprint, err := fingerprintOf(certificate.PublicKey)
	if err != nil || !isHost(host, certificate.Subject.CommonName) || host.Spec.KeyFingerprint != fingerprint {
		if g.Stranger != nil {
			g.Stranger(ctx, client.ObjectKey{Namespace: namespace, Name: name})
		}

		return nil, nil, g.dismiss(ctx, name)
	}

	return host, certificate.PublicKey, nil
}

func isHost(host *v1alpha1.Host, id string) bool {
	return host != nil && host.Spec.ID == id && !reconcile.Deleting(host)
}

// identify signs a certificate for a host. Nothing in it comes from the caller but the key.
func (g *Gateway) identify(ctx context.Context, host *v1alpha1.Host, key crypto.PublicKey) (*wire.Identity, error) {
	certificate, err := g.Installation.Authority.Sign(pki.Leaf{
		Subject:  pkix.Name{CommonName: host.Spec.ID},
		URI:      &url.URL{Scheme: "hostler", Host: "host", Path: path.Join("/", host.Namespace, host.Name)},
		Lifetime: g.CertificateLifetime,
	}, key, g.Clock.Now())
	if err != nil {
		return nil, unavailable(ctx, err)
	}

	return &wire.Identity{Namespace: host.Namespace, Name: host.Name, HostId: host.Spec.ID, Certificate: certificate}, nil
}

// Renew implements the protocol.
func (s *service) Renew(ctx context.Context, _ *wire.RenewRequest) (*wire.Identity, error) {
	host, key, err := s.authenticate(ctx)
	if err != nil {
		return nil, err
	}

	return s.identify(ctx, host, key)
}

func fingerprintOf(key crypto.PublicKey) (string, error) {
	fingerprint, err := pki.Fingerprint(key)

	return hex.EncodeToString(fingerprint), err
}
