package stale_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/assignment"
	"hostler.dev/hostler/internal/bootstrap"
	"hostler.dev/hostler/internal/controlplane"
	"hostler.dev/hostler/internal/hosts/claim"
	"hostler.dev/hostler/internal/hosts/inventory"
	"hostler.dev/hostler/internal/hosts/site"
	"hostler.dev/hostler/internal/nodeconfig/mirror"
	"hostler.dev/hostler/internal/nodeconfig/publish"
	"hostler.dev/hostler/internal/nodeconfig/rollout"
	"hostler.dev/hostler/internal/reconcile"
)

func (w world) each(t require.TestingT, kind client.ObjectList, visit func(client.Object)) {
	require.NoError(t, meta.EachListItem(list(t, w, kind), func(item runtime.Object) error {
		object, _ := item.(client.Object)
		visit(object)

		return nil
	}))
}

// environment is a server's, for controllers that the test calls itself.
func (w world) environment(over *link, clock *clocktesting.FakePassiveClock) reconcile.Environment {
	w.t.Helper()

	options := reconcile.CacheOptions()
	options.Scheme = api.Scheme()

	objects, err := cache.New(plane.Config, options)
	require.NoError(w.t, err)
	require.NoError(w.t, reconcile.AddIndexes(w.t.Context(), objects))

	go func() { _ = objects.Start(w.t.Context()) }()

	require.True(w.t, objects.WaitForCacheSync(w.t.Context()))

	config := rest.CopyConfig(plane.Config)
	config.Wrap(over.wrap)

	writer, err := client.New(config, client.Options{Scheme: api.Scheme(), Cache: &client.CacheOptions{Reader: objects}})
	require.NoError(w.t, err)

	return reconcile.Environment{Client: writer, Live: api, Clock: clock}
}

func TestSettledObjectsGetNoWritesHoweverOftenTheyAreReconciled(t *testing.T) {
	world := newWorld(t)
	world.addHosts(3)

	// One worker finds no host: a wait has to be as quiet as a success.
	agents, stop := world.runAgents(false), world.serve(&link{})
	world.addCluster(3)
	world.joined(agents, 2)
	stop()

	counted, clock := &link{}, clocktesting.NewFakePassiveClock(time.Now())
	environment := world.environment(counted, clock)
	passes := map[ctrlreconcile.Reconciler]client.ObjectList{
		&publish.Controller{Environment: environment}:                  &v1alpha1.NodeConfigPoolList{},
		&rollout.Controller{Environment: environment, Dial: dial}:      &v1alpha1.NodeConfigPoolList{},
		&mirror.Controller{Environment: environment, Dial: dial}:       &v1alpha1.HostList{},
		&claim.Controller{Environment: environment}:                    &v1alpha1.HostMachineList{},
		&inventory.Controller{Environment: environment}:                &v1alpha1.HostList{},
		&site.Controller{Environment: environment}:                     &v1alpha1.HostClusterList{},
		&assignment.Controller{Environment: environment, Epoch: 1}:     &v1alpha1.HostList{},
		&bootstrap.Controller{Environment: environment, Dial: dial}:    &v1alpha1.NodeBootstrapList{},
		&controlplane.Controller{Environment: environment, Dial: dial}: &v1alpha1.ControlPlaneList{},
	}

	// Cluster API may still be catching up, which is a reason to write. Ten quiet rounds in a row are not luck.
	quiet := 0

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		clock.SetTime(clock.Now().Add(time.Second))

		for controller, kind := range passes {
			world.each(t, kind, func(object client.Object) {
				_, err := controller.Reconcile(world.t.Context(), ctrlreconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
				require.NoError(t, err)
			})
		}

		writes := counted.takeWrites(world.namespace)
		if quiet++; len(writes) > 0 {
			quiet = 0
		}

		assert.GreaterOrEqual(t, quiet, 10, "%q", writes)
	}, time.Minute, tick)
}

func TestOthersLabelsAndAnnotationsSurviveWritesFromAStaleCache(t *testing.T) {
	world := newWorld(t)
	world.addHosts(3)

	lag := 700 * time.Millisecond
	agents := world.runAgents(false)
	world.serve(&link{lag: map[string]time.Duration{"hosts": lag, "hostmachines": lag, "controlplanes": lag, "nodebootstraps": lag, "machines": lag}})
	world.addCluster(2)

	kinds := []client.ObjectList{
		&v1alpha1.HostList{}, &v1alpha1.HostMachineList{}, &v1alpha1.HostClusterList{}, &v1alpha1.ControlPlaneList{},
		&v1alpha1.NodeBootstrapList{}, &v1alpha1.HostMachineTemplateList{}, &clusterv1.MachineList{}, &v1alpha1.NodeConfigPoolList{},
	}
	marks := map[types.UID][]string{}

	// Each round leaves a new mark on every object, which the server's cache has yet to see.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		mark := "example.com/" + reconcile.NewID()
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%[1]q:"x"},"annotations":{%[1]q:"x"}}}`, mark))

		for _, kind := range kinds {
			world.each(t, kind, func(object client.Object) {
				require.NoError(t, api.Patch(world.t.Context(), object, patch))

				marks[object.GetUID()] = append(marks[object.GetUID()], mark)
			})
		}

		_, joins := agents.runs()
		assert.Len(t, joins, 2)
	}, patience, 3*lag)

	for _, kind := range kinds {
		world.each(t, kind, func(object client.Object) {
			require.NotEmpty(t, marks[object.GetUID()])

			for _, mark := range marks[object.GetUID()] {
				assert.Contains(t, object.GetLabels(), mark, "%T %s", object, object.GetName())
				assert.Contains(t, object.GetAnnotations(), mark, "%T %s", object, object.GetName())
			}
		})
	}
}
