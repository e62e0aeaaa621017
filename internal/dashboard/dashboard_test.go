package dashboard_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/dashboard"
	"hostler.dev/hostler/internal/pki"
)

// twoTeams has the host r01-n01, with a log, in the default namespace, and r01-n02 in another.
func twoTeams(t *testing.T) *rig {
	s := newScene()
	s.log(s.host(), "the log")
	s.host().Namespace = "other"

	return newRig(t, s.objects...)
}

func (r *rig) status(method, path string, prepare func(*http.Request)) int {
	request, recorder := httptest.NewRequest(method, dashboard.Path+path, nil), httptest.NewRecorder()
	prepare(request)
	r.handler.ServeHTTP(recorder, request)

	assert.Contains(r.t, recorder.Header().Get("Content-Security-Policy"), "default-src 'none'")

	return recorder.Code
}

func bearing(token string) func(*http.Request) {
	return func(request *http.Request) { request.Header.Set("Authorization", "Bearer "+token) }
}

func TestNothingIsServedWithoutACredentialAndNothingIsWritten(t *testing.T) {
	r := twoTeams(t)

	for _, path := range []string{"", "app.js", "views", "absent"} {
		assert.Equal(t, http.StatusUnauthorized, r.status(http.MethodGet, path, func(*http.Request) {}), path)
	}

	assert.Zero(t, r.requests.Load(), "a stranger costs the API nothing")
	assert.Equal(t, http.StatusUnauthorized, r.status(http.MethodGet, "", bearing("another")))
	assert.Equal(t, http.StatusOK, r.status(http.MethodGet, "", bearing(viewerToken)))
	assert.Equal(t, http.StatusMethodNotAllowed, r.status(http.MethodPost, "views", bearing(viewerToken)))
}

func TestOnlySoManyNewTokensAreReviewed(t *testing.T) {
	r, last := twoTeams(t), 0

	for i := range 200 {
		last = r.status(http.MethodGet, "", bearing(fmt.Sprint(i)))
	}

	assert.Equal(t, http.StatusTooManyRequests, last)
	assert.EqualValues(t, 50, r.requests.Load())
}

func TestACertificateCountsOnlyWhileTheAPIServerWouldTakeIt(t *testing.T) {
	r := twoTeams(t)

	issue := func() (authorityPEM []byte, show func(*http.Request)) {
		authorityPEM, key, err := pki.NewAuthority("clients", r.clock.Now())
		require.NoError(t, err)

		authority, err := pki.ParseAuthority(authorityPEM, key)
		require.NoError(t, err)

		certificate, key, err := authority.Issue(pki.Leaf{Subject: pkix.Name{CommonName: "alex"}, Lifetime: time.Hour}, r.clock.Now())
		require.NoError(t, err)

		pair, err := tls.X509KeyPair(certificate, key)
		require.NoError(t, err)

		return authorityPEM, func(request *http.Request) {
			request.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{pair.Leaf}}
		}
	}

	trusted, ours := issue()
	_, foreign := issue()

	assert.Equal(t, http.StatusUnauthorized, r.status(http.MethodGet, "", ours), "before any authority is published")
	require.NoError(t, r.api.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"},
		Data:       map[string]string{"client-ca-file": string(trusted)},
	}))

	r.clock.Step(time.Minute)
	assert.Equal(t, http.StatusOK, r.status(http.MethodGet, "", ours))
	assert.Equal(t, http.StatusUnauthorized, r.status(http.MethodGet, "", foreign))

	r.clock.Step(time.Hour)
	assert.Equal(t, http.StatusUnauthorized, r.status(http.MethodGet, "", ours))
}

func TestAViewerSeesOnlyTheNamespacesInWhichTheyMayListEveryKind(t *testing.T) {
	r := twoTeams(t)
	r.allow(func(asked authorizationv1.ResourceAttributes) bool {
		return asked.Namespace == "default" || asked.Namespace == "other" && asked.Resource != "machines"
	})

	seen := r.open("").next()
	assert.Equal(t, []string{"default"}, seen.Namespaces)
	require.Len(t, seen.Fleet.Spares, 1)
	assert.Equal(t, "r01-n01", seen.Fleet.Spares[0].Hosts[0].Name)

	for query, want := range map[string]int{
		"namespace=other": http.StatusForbidden, "namespace=other&host=r01-n02": http.StatusForbidden, "namespace=absent": http.StatusForbidden,
		"host=r01-n02": http.StatusBadRequest, "namespace=&cluster=a": http.StatusBadRequest, "namespace=%3Cb%3E": http.StatusBadRequest,
	} {
		assert.Equal(t, want, r.open(query).status, query)
	}

	assert.Nil(t, r.open("namespace=default&host=r01-n02").next().Host)
}

func TestALogTakesTheRightToReadItsConfigMap(t *testing.T) {
	r := twoTeams(t)
	views := r.open("namespace=default&host=r01-n01")
	assert.Equal(t, "the log", views.next().Host.Log)

	r.allow(func(asked authorizationv1.ResourceAttributes) bool { return asked.Resource != "configmaps" })
	r.clock.Step(time.Minute)

	host := views.next().Host
	assert.Empty(t, host.Log)
	assert.True(t, host.LogForbidden)
}

func TestAStreamSendsOnlyWhatDiffersAndEndsWithTheViewersRights(t *testing.T) {
	r := twoTeams(t)
	views := r.open("namespace=default")
	assert.Equal(t, "Free", views.next().Fleet.Spares[0].Hosts[0].State)

	r.clock.Step(time.Minute)
	change(r, "r01-n01", func(host *v1alpha1.Host) { host.Status.State = v1alpha1.HostUnfit })
	assert.Equal(t, "Unfit", views.next().Fleet.Spares[0].Hosts[0].State)

	// Whatever is being asked now is forgotten by a later step.
	r.allowOnlyIn("other")
	require.Eventually(t, func() bool { r.clock.Step(time.Minute); return r.handlers.Load() == 0 }, patience, tick)

	rest, _ := io.ReadAll(views.body)
	assert.Empty(t, rest)
}

func TestNothingIsLeftOfAViewerWhoHasGone(t *testing.T) {
	r := twoTeams(t)
	assert.Zero(t, r.requests.Load()+r.handlers.Load())

	views := r.open("")
	views.next()
	assert.Positive(t, r.handlers.Load())

	require.NoError(t, views.body.Close())
	require.Eventually(t, func() bool { return r.handlers.Load() == 0 }, patience, tick)
}
