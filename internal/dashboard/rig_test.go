package dashboard_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/dashboard"
	"hostler.dev/hostler/internal/dashboard/view"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	patience = time.Minute
	tick     = 20 * time.Millisecond

	// viewerToken is the only one that the API knows.
	viewerToken = "alex's token"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	m.Run()
}

// rig is the handler on a real cache, over an API in memory.
type rig struct {
	t       testing.TB
	api     client.WithWatch
	cache   cache.Cache
	clock   *clocktesting.FakeClock
	handler http.Handler
	// url leads to the handler, with the viewer's token added as `hostler dashboard` would.
	url    string
	server *httptest.Server
	// down has that answer as it does when it cannot reach the server.
	down atomic.Bool

	// requests counts those that the handler makes of the API, and handlers those that it has on informers.
	requests, handlers atomic.Int32

	lock  sync.Mutex
	grant func(authorizationv1.ResourceAttributes) bool
}

func newRig(t testing.TB, objects ...client.Object) *rig {
	t.Helper()

	scheme := reconcile.NewScheme()
	mapper := testrestmapper.TestOnlyStaticRESTMapper(scheme)

	r := &rig{t: t, clock: clocktesting.NewFakeClock(time.Now())}
	r.api = fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).WithObjects(objects...).Build()
	r.allow(func(authorizationv1.ResourceAttributes) bool { return true })

	var err error

	// The address is never dialled, since the informers are given their lists.
	r.cache, err = cache.New(&rest.Config{Host: "https://127.0.0.1:1"}, cache.Options{Scheme: scheme, Mapper: mapper, NewInformer: r.informer})
	require.NoError(t, err)

	for _, kind := range overview.Kinds() {
		_, err := r.cache.GetInformer(t.Context(), kind)
		require.NoError(t, err)
	}

	go func() { _ = r.cache.Start(t.Context()) }()

	require.True(t, r.cache.WaitForCacheSync(t.Context()))

	live := interceptor.NewClient(r.api, interceptor.Funcs{
		Create: r.review,
		Get: func(ctx context.Context, api client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
			r.requests.Add(1)

			return api.Get(ctx, key, object)
		},
	})
	r.handler = dashboard.New(dashboard.Options{Cache: r.cache, Live: live, Clock: r.clock})

	r.server = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if r.down.Load() {
			http.Error(response, "The server does not answer.", http.StatusBadGateway)

			return
		}

		request.Header.Set("Authorization", "Bearer "+viewerToken)
		r.handler.ServeHTTP(response, request)
	}))
	t.Cleanup(r.server.Close)

	r.url = r.server.URL + dashboard.Path

	return r
}

func (r *rig) allow(grant func(authorizationv1.ResourceAttributes) bool) {
	r.lock.Lock()
	defer r.lock.Unlock()

	r.grant = grant
}

func (r *rig) allowOnlyIn(namespaces ...string) {
	r.allow(func(asked authorizationv1.ResourceAttributes) bool {
		return slices.Contains(namespaces, asked.Namespace)
	})
}

func (r *rig) review(_ context.Context, _ client.WithWatch, object client.Object, _ ...client.CreateOption) error {
	r.lock.Lock()
	defer r.lock.Unlock()

	r.requests.Add(1)

	switch review := object.(type) {
	case *authenticationv1.TokenReview:
		review.Status.Authenticated, review.Status.User.Username = review.Spec.Token == viewerToken, "alex"
	case *authorizationv1.SubjectAccessReview:
		review.Status.Allowed = review.Spec.User == "alex" && r.grant(*review.Spec.ResourceAttributes)
	default:
		r.t.Errorf("the dashboard made a %T", object)
	}

	return nil
}

// informer watches before it lists, since the API in memory replays nothing.
func (r *rig) informer(_ toolscache.ListerWatcher, kind runtime.Object, _ time.Duration, indexes toolscache.Indexers) toolscache.SharedIndexInformer {
	name, err := r.api.GroupVersionKindFor(kind)
	require.NoError(r.t, err)

	made, err := r.api.Scheme().New(name.GroupVersion().WithKind(name.Kind + "List"))
	require.NoError(r.t, err)

	list := made.(client.ObjectList)

	changes, err := r.api.Watch(r.t.Context(), list)
	require.NoError(r.t, err)

	source := plainSource{&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return list, r.api.List(ctx, list)
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) { return changes, nil },
	}}

	return countedInformer{toolscache.NewSharedIndexInformer(source, kind, 0, indexes), &r.handlers}
}

type plainSource struct{ *toolscache.ListWatch }

func (plainSource) IsWatchListSemanticsUnSupported() bool { return true }

type countedInformer struct {
	toolscache.SharedIndexInformer

	handlers *atomic.Int32
}

func (c countedInformer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	c.handlers.Add(1)

	return c.SharedIndexInformer.AddEventHandler(handler)
}

func (c countedInformer) RemoveEventHandler(registration toolscache.ResourceEventHandlerRegistration) error {
	defer c.handlers.Add(-1)

	return c.SharedIndexInformer.RemoveEventHandler(registration)
}

func change[T any, P reconcile.Object[T]](r *rig, name string, edit func(P)) {
	r.t.Helper()

	object, err := reconcile.Find[T, P](r.t.Context(), r.api, metav1.NamespaceDefault, name)
	require.NoError(r.t, err)

	edit(object)
	require.NoError(r.t, r.api.Update(r.t.Context(), object))
}

// stream is an answer that is being read.
type stream struct {
	t      testing.TB
	status int
	body   io.ReadCloser
	views  *json.Decoder
}

func (r *rig) open(query string) stream {
	r.t.Helper()

	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"views?"+query, nil)
	require.NoError(r.t, err)

	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The context ends it.
	require.NoError(r.t, err)

	return stream{t: r.t, status: response.StatusCode, body: response.Body, views: json.NewDecoder(response.Body)}
}

func (s stream) next() (seen view.View) {
	s.t.Helper()

	require.Equal(s.t, http.StatusOK, s.status)
	require.NoError(s.t, s.views.Decode(&seen))

	return seen
}
