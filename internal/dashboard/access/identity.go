// Package access tells who sent a request, and what Kubernetes' RBAC lets them read. It leaves both to the API server, as a kubelet does.
package access

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"net/http"
	"strings"

	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certificates "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Anybody can send a token, so the rate at which new ones are reviewed is limited.
const tokenRate, tokenBurst = 10, 50

// An API server publishes here the authorities whose client certificates it takes.
var authorities = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}

const authoritiesKey = "client-ca-file"

var (
	// ErrUnknown is for a request with no credential that the API server would take.
	ErrUnknown = errors.New("no valid credential")
	// ErrBusy is for a token that was not looked at.
	ErrBusy = errors.New("too many tokens to review")
)

// Guard asks the API server, and remembers the answers for a few seconds.
type Guard struct {
	live    client.Client
	clock   clock.Clock
	reviews *rate.Limiter

	trust  memory[client.ObjectKey, *x509.CertPool]
	tokens memory[[sha256.Size]byte, authenticationv1.TokenReviewStatus]
	rights memory[string, bool]
}

// NewGuard takes a client that does not cache.
func NewGuard(live client.Client, clock clock.Clock) *Guard {
	guard := &Guard{live: live, clock: clock, reviews: rate.NewLimiter(tokenRate, tokenBurst)}
	guard.trust.init(clock)
	guard.tokens.init(clock)
	guard.rights.init(clock)

	return guard
}

// Identify goes by the client certificate, or else by the bearer token.
func (g *Guard) Identify(request *http.Request) (Viewer, error) {
	holder, err := g.byCertificate(request)

	if token, found := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer "); found && token != "" && errors.Is(err, ErrUnknown) {
		holder, err = g.byToken(request.Context(), token)
	}

	return Viewer{guard: g, user: holder}, err
}

func (g *Guard) byCertificate(request *http.Request) (holder authenticationv1.UserInfo, err error) {
	if request.TLS == nil || len(request.TLS.PeerCertificates) == 0 {
		return holder, ErrUnknown
	}

	options := certificates.DefaultVerifyOptions()
	options.CurrentTime = g.clock.Now()

	if options.Roots, err = g.roots(request.Context()); err != nil {
		return holder, err
	}

	verified, valid, _ := certificates.New(options, certificates.CommonNameUserConversion).AuthenticateRequest(request)
	if !valid {
		return holder, ErrUnknown
	}

	return authenticationv1.UserInfo{
		Username: verified.User.GetName(), UID: verified.User.GetUID(), Groups: append([]string{user.AllAuthenticated}, verified.User.GetGroups()...),
	}, nil
}

// roots never returns a nil pool with no error, since that would stand for the system's authorities.
func (g *Guard) roots(ctx context.Context) (*x509.CertPool, error) {
	return g.trust.recall(authorities, func() (*x509.CertPool, error) {
		var published corev1.ConfigMap

		err := g.live.Get(ctx, authorities, &published)
		pool := x509.NewCertPool()
		pool.AppendCertsFromPEM([]byte(published.Data[authoritiesKey]))

		return pool, client.IgnoreNotFound(err)
	})
}

func (g *Guard) byToken(ctx context.Context, token string) (authenticationv1.UserInfo, error) {
	status, err := g.tokens.recall(sha256.Sum256([]byte(token)), func() (authenticationv1.TokenReviewStatus, error) {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
		if !g.reviews.AllowN(g.clock.Now(), 1) {
			return review.Status, ErrBusy
		}

		err := g.live.Create(ctx, review)

		return review.Status, err
	})
	if err == nil && !status.Authenticated {
		err = ErrUnknown
	}

	return status.User, err
}
