package stale_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/controllers"
)

const (
	patience = 3 * time.Minute
	tick     = 50 * time.Millisecond
	cluster  = "demo"
)

// world is one test's namespace.
type world struct {
	t         *testing.T
	namespace string
}

func newWorld(t *testing.T) world {
	t.Helper()

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, api.Create(t.Context(), namespace))

	// A cluster that is paused costs the later tests nothing.
	t.Cleanup(func() {
		paused := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: cluster}}
		patch := client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"paused":true}}`))
		assert.NoError(t, client.IgnoreNotFound(api.Patch(context.WithoutCancel(t.Context()), paused, patch)))
	})

	return world{t: t, namespace: namespace.Name}
}

// dial makes the management API stand in for every workload cluster's.
func dial(*rest.Config) (kubernetes.Interface, error) { return kubernetes.NewForConfig(plane.Config) }

// serve runs one server's controllers over a link, until the test ends or stop is called.
func (w world) serve(over *link) (stop func()) {
	w.t.Helper()

	config := rest.CopyConfig(plane.Config)
	config.Wrap(over.wrap)

	ctx, cancel := context.WithCancel(w.t.Context())

	manager, err := controllers.NewManager(ctx, config, controllers.Options{Epoch: 1, Dial: dial})
	require.NoError(w.t, err)

	var running sync.WaitGroup

	running.Go(func() { assert.NoError(w.t, manager.Start(ctx)) })

	stop = func() { cancel(); running.Wait(); over.late.Wait() }
	w.t.Cleanup(stop)
	<-manager.Elected()

	// What happens before a cache has filled reaches it with no lag.
	for _, kind := range []client.Object{&clusterv1.Machine{}, &v1alpha1.ControlPlane{}, &v1alpha1.NodeBootstrap{}, &v1alpha1.HostMachine{}} {
		_, err := manager.GetCache().GetInformer(ctx, kind)
		require.NoError(w.t, err)
	}

	return stop
}

func (w world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: cluster}}
}

func (w world) create(objects ...client.Object) {
	w.t.Helper()

	for _, object := range objects {
		require.NoError(w.t, api.Create(w.t.Context(), object))
	}
}

// addHosts enrols host-0 and so on, connected and fit.
func (w world) addHosts(count int) {
	w.t.Helper()

	for i := range count {
		host := &v1alpha1.Host{
			ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: fmt.Sprint("host-", i)},
			Spec:       v1alpha1.HostSpec{ID: reconcile.NewID()},
		}
		w.create(host)

		w.report(host.Name, func(host *v1alpha1.Host) {
			host.Status.Connection = &v1alpha1.Connection{Gateway: gateway, Session: "1"}
			host.Status.Facts = v1alpha1.Facts{
				Architecture: "amd64", CPUs: 4, Memory: resource.MustParse("8Gi"), Addresses: []string{fmt.Sprint("127.0.1.", i+1)},
			}
		})
	}
}

// addBareCluster makes a cluster with no control plane, whose machines only claim hosts.
func (w world) addBareCluster() {
	w.create(
		&v1alpha1.HostCluster{ObjectMeta: w.meta(cluster)},
		&clusterv1.Cluster{
			ObjectMeta: w.meta(cluster), Spec: clusterv1.ClusterSpec{InfrastructureRef: reconcile.Reference(v1alpha1.HostClusterKind, cluster)},
		},
	)
}

// addCluster makes what `cluster create` does. Its endpoint is the one address on which Cluster API may knock.
func (w world) addCluster(workers int32) {
	w.t.Helper()

	server, err := url.Parse(plane.Config.Host)
	require.NoError(w.t, err)

	objects, err := blueprint.Cluster{
		Namespace: w.namespace, Name: cluster, Version: version, ControlPlanes: 1, Workers: workers, CNI: "flannel", Endpoint: server.Host,
	}.Objects()
	require.NoError(w.t, err)

	w.create(objects...)
}

func (w world) addMachines(count int) (names []string) {
	for i := range count {
		name := fmt.Sprint("machine-", i)
		machine := &clusterv1.Machine{ObjectMeta: w.meta(name), Spec: clusterv1.MachineSpec{
			ClusterName: cluster, Version: version,
			Bootstrap:         clusterv1.Bootstrap{DataSecretName: new("none")},
			InfrastructureRef: reconcile.Reference(v1alpha1.HostMachineKind, name),
		}}
		machine.Finalizers = []string{clusterv1.MachineFinalizer}

		w.create(&v1alpha1.HostMachine{ObjectMeta: w.meta(name)}, machine)

		names = append(names, name)
	}

	return names
}

// report writes a Host's status, as its gateway would.
func (w world) report(name string, change func(*v1alpha1.Host)) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		require.NoError(t, reconcile.PatchStatus(w.t.Context(), api, get[v1alpha1.Host](t, w, name), change))
	})
}

func (w world) until(condition func(*assert.CollectT)) {
	w.t.Helper()

	require.EventuallyWithT(w.t, condition, patience, tick)
}

func (w world) remove(object client.Object, name string) {
	w.t.Helper()

	object.SetNamespace(w.namespace)
	object.SetName(name)
	require.NoError(w.t, api.Delete(w.t.Context(), object))
}

func find[T any, P reconcile.Object[T]](t require.TestingT, w world, name string) P {
	object, err := reconcile.Find[T, P](w.t.Context(), api, w.namespace, name)
	require.NoError(t, err)

	return object
}

func get[T any, P reconcile.Object[T]](t require.TestingT, w world, name string) P {
	object := find[T, P](t, w, name)
	require.NotNil(t, object, "%T %s", object, name)

	return object
}

func list[L client.ObjectList](t require.TestingT, w world, into L) L {
	require.NoError(t, api.List(w.t.Context(), into, client.InNamespace(w.namespace)))

	return into
}

// placed waits until a machine holds a host, and returns the host's name.
func (w world) placed(machine string) (host string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		holder := get[v1alpha1.HostMachine](t, w, machine)
		require.NotEmpty(t, holder.Spec.ProviderID)
		require.Equal(t, holder.Spec.ProviderID, get[clusterv1.Machine](t, w, machine).Spec.ProviderID)

		host = holder.Spec.Claim.HostName
	})

	return host
}

// waitsFor waits until a HostMachine gives a reason.
func (w world) waitsFor(machine, reason string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		assert.Equal(t, reason, reconcile.WaitOf(get[v1alpha1.HostMachine](t, w, machine).Status.Conditions, v1alpha1.ReadyCondition).Reason)
	})
}

func (w world) becomes(host string, state v1alpha1.HostState) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) { assert.Equal(t, state, get[v1alpha1.Host](t, w, host).Status.State) })
}

// claimHistory returns every claim that was ever on a host, as "host/claim ID" by the name of its holder.
// It replays the namespace's Hosts from a version, so nothing can slip between two looks.
func (w world) claimHistory(since string) map[string][]string {
	w.t.Helper()

	options := &client.ListOptions{Namespace: w.namespace, Raw: &metav1.ListOptions{ResourceVersion: since}}

	watch, err := api.Watch(w.t.Context(), &v1alpha1.HostList{}, options)
	require.NoError(w.t, err)

	defer watch.Stop()

	w.create(&v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "end-of-history"}, Spec: v1alpha1.HostSpec{ID: "end"}})

	history, seen := map[string][]string{}, map[string]bool{}

	for event := range watch.ResultChan() {
		host, ok := event.Object.(*v1alpha1.Host)
		require.True(w.t, ok, "%v", event.Object)

		if host.Spec.ID == "end" {
			return history
		}

		if claim := host.Spec.Claim; claim != nil && !seen[host.Name+"/"+claim.ID] {
			seen[host.Name+"/"+claim.ID] = true
			history[claim.Holder.Name] = append(history[claim.Holder.Name], strings.Join([]string{host.Name, claim.ID}, "/"))
		}
	}

	require.FailNow(w.t, "the watch ended early")

	return nil
}
