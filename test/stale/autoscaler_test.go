package stale_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/autoscale/survey"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/hosts"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// autoscaler is one server's, with what a test needs to count its calls and to act between two of its steps.
type autoscaler struct {
	*autoscale.Controller

	// onStage is called when a removal's stage has been stored, before the autoscaler can go on.
	onStage func(scaling.Stage)
	// onDelete is called likewise when it has deleted a machine.
	onDelete func(machine string)
	// byHand leaves it to the test to make passes.
	byHand bool

	lock  sync.Mutex
	calls []string
}

// serve runs an autoscaler, and the controllers that it relies on, for this world alone. So these tests can run side by side.
func (w scaled) serve(over *link, scaler *autoscaler) {
	w.t.Helper()

	linked, options := rest.CopyConfig(plane.Config), reconcile.CacheOptions()
	linked.Wrap(over.wrap)

	options.DefaultNamespaces = map[string]cache.Config{w.namespace: {}, v1alpha1.SystemNamespace: {}}

	server, err := manager.New(linked, manager.Options{
		Scheme: api.Scheme(), Cache: options, Metrics: metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{MaxConcurrentReconciles: 4, SkipNameValidation: new(true)},
	})
	require.NoError(w.t, err)
	require.NoError(w.t, reconcile.AddIndexes(w.t.Context(), server.GetFieldIndexer()))

	environment := reconcile.Environment{Client: server.GetClient(), Live: server.GetAPIReader(), Clock: clock.RealClock{}}
	all := append(hosts.Controllers(environment, dial), &disruption.Controller{Environment: environment})

	if scaler.Controller = w.controllerOf(scaler, linked, server.GetCache()); !scaler.byHand {
		all = append(all, scaler.Controller)
	}

	for _, controller := range all {
		require.NoError(w.t, reconcile.Register(server, controller))
	}

	var running sync.WaitGroup

	running.Go(func() { assert.NoError(w.t, server.Start(w.t.Context())) })
	w.t.Cleanup(func() { running.Wait(); over.late.Wait() })
	<-server.Elected()
}

func (w scaled) controllerOf(scaler *autoscaler, linked *rest.Config, objects cache.Cache) *autoscale.Controller {
	counted := rest.CopyConfig(linked)
	counted.Wrap(scaler.count)

	writer, err := client.New(counted, client.Options{Scheme: api.Scheme(), Mapper: api.RESTMapper(), Cache: &client.CacheOptions{Reader: objects}})
	require.NoError(w.t, err)

	live, err := client.New(counted, client.Options{Scheme: api.Scheme(), Mapper: api.RESTMapper()})
	require.NoError(w.t, err)

	dialCounted := func(*rest.Config) (kubernetes.Interface, error) { return kubernetes.NewForConfig(counted) }

	return &autoscale.Controller{
		Environment: reconcile.Environment{Client: stepping{writer, scaler}, Live: live, Clock: clock.RealClock{}},
		Dial:        dialCounted, Survey: ownPart{&survey.Surveyor{Dial: dialCounted}},
	}
}

func (a *autoscaler) count(next http.RoundTripper) http.RoundTripper {
	return transport(func(request *http.Request) (*http.Response, error) {
		a.lock.Lock()
		a.calls = append(a.calls, request.Method+" "+request.URL.Path[strings.LastIndex(request.URL.Path, "/")+1:])
		a.lock.Unlock()

		return next.RoundTrip(request)
	})
}

// takeCalls returns and forgets the requests to either API.
func (a *autoscaler) takeCalls() (calls []string) {
	a.lock.Lock()
	defer a.lock.Unlock()

	calls, a.calls = a.calls, nil

	return calls
}

type stepping struct {
	client.Client

	scaler *autoscaler
}

func (s stepping) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	err := s.Client.Patch(ctx, object, patch, options...)

	if pool, isPool := object.(*clusterv1.MachineDeployment); isPool && err == nil && s.scaler.onStage != nil {
		record, _ := scaling.RecordOf(pool)
		for _, removal := range record.Removals {
			s.scaler.onStage(removal.Stage)
		}
	}

	return err
}

func (s stepping) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	err := s.Client.Delete(ctx, object, options...)
	if err == nil && s.scaler.onDelete != nil {
		s.scaler.onDelete(object.GetName())
	}

	return err
}

// actingAt returns an autoscaler that is held up once, at a stage, while something else is done.
func actingAt(stage scaling.Stage, act func()) *autoscaler {
	once := sync.OnceFunc(act)

	return &autoscaler{onStage: func(reached scaling.Stage) {
		if reached == stage {
			once()
		}
	}}
}

// ownPart leaves the other worlds' Nodes and pods out of the view.
type ownPart struct{ *survey.Surveyor }

func (o ownPart) Look(ctx context.Context, key types.NamespacedName, kubeconfig *corev1.Secret, wake func(time.Duration)) (*packing.Cluster, error) {
	view, err := o.Surveyor.Look(ctx, key, kubeconfig, wake)
	if view != nil {
		view.Nodes = slices.DeleteFunc(view.Nodes, func(node *corev1.Node) bool { return !strings.HasPrefix(node.Name, key.Namespace+"-") })
		view.Pods = slices.DeleteFunc(view.Pods, func(pod *corev1.Pod) bool { return pod.Namespace != key.Namespace })
		view.DaemonSets = nil
	}

	return view, err
}
