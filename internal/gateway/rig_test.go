package gateway

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
)

const namespace = "site"

// rig is a gateway on an API in memory, with a clock that the test moves.
type rig struct {
	*service

	t     *testing.T
	api   client.WithWatch
	clock *clocktesting.FakeClock
}

func newRig(t *testing.T) rig {
	t.Helper()

	api := fake.NewClientBuilder().WithScheme(reconcile.NewScheme()).WithStatusSubresource(&v1alpha1.Host{}).Build()
	clock := clocktesting.NewFakeClock(time.Now())

	installed, err := installation.Ensure(t.Context(), api, clock.Now())
	require.NoError(t, err)

	gateway := New(Options{Client: api, Live: api, Clock: clock, Installation: installed, Replica: "one", CertificateLifetime: pki.Year})

	return rig{service: &service{Gateway: gateway, running: t.Context()}, t: t, api: api, clock: clock}
}

// intercept stands between the gateway's client and the API.
func (r rig) intercept(functions interceptor.Funcs) {
	r.Client = interceptor.NewClient(r.api, functions)
}

func (r rig) token(life time.Duration) (string, *corev1.Secret) {
	r.t.Helper()

	made, secret, err := token.New(namespace, r.clock.Now().Add(life), 1, nil)
	require.NoError(r.t, err)
	require.NoError(r.t, r.api.Create(r.t.Context(), secret))

	return made.String(), secret
}

// connect stores a Host that some gateway is said to hold.
func (r rig) connect(name, gateway string) {
	r.t.Helper()

	require.NoError(r.t, r.api.Create(r.t.Context(), &v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1alpha1.HostSpec{ID: name},
		Status: v1alpha1.HostStatus{Connection: &v1alpha1.Connection{Gateway: gateway}},
	}))
}

func (r rig) hosts() []v1alpha1.Host {
	r.t.Helper()

	var hosts v1alpha1.HostList

	require.NoError(r.t, r.api.List(r.t.Context(), &hosts))

	return hosts.Items
}
