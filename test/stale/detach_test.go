package stale_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// The other controllers see the Machines go while they still see their Cluster unpaused.
func TestADetachedClustersHostsAreToldNothingAtAnyLag(t *testing.T) {
	world := newWorld(t)
	stop := world.serve(&link{})

	world.addHosts(3)
	world.addBareCluster()

	for _, name := range world.addMachines(3) {
		world.placed(name)
		world.until(func(c *assert.CollectT) {
			require.NoError(c, reconcile.Patch(t.Context(), api, get[clusterv1.Machine](c, world, name), func(machine *clusterv1.Machine) {
				machine.Labels[v1alpha1.JoinedLabel] = "true"
			}))
		})
	}

	stop()

	faulty := &link{lag: map[string]time.Duration{"clusters": time.Second, "hosts": time.Second}, lostReplies: 0.1, lateWrites: 0.1}
	world.serve(faulty)

	since := &metav1.ListOptions{ResourceVersion: list(t, world, &v1alpha1.HostList{}).ResourceVersion}
	history, err := api.Watch(t.Context(), &v1alpha1.HostList{}, &client.ListOptions{Namespace: world.namespace, Raw: since})
	require.NoError(t, err)

	defer history.Stop()

	world.until(func(c *assert.CollectT) {
		require.NoError(c, reconcile.Patch(t.Context(), api, get[clusterv1.Cluster](c, world, cluster), func(cluster *clusterv1.Cluster) {
			metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.DetachAnnotation, "true")
		}))
	})
	world.until(func(c *assert.CollectT) { assert.Nil(c, find[clusterv1.Cluster](c, world, cluster)) })

	assert.Positive(t, faulty.faultCount())
	assert.Empty(t, list(t, world, &clusterv1.MachineList{}).Items)
	require.Empty(t, list(t, world, &v1alpha1.HostList{}).Items)

	for left := 3; left > 0; {
		event := <-history.ResultChan()
		host, ok := event.Object.(*v1alpha1.Host)

		require.True(t, ok, "%v", event.Object)
		require.False(t, host.Spec.Claim.Release || host.Spec.Claim.Quarantine, host.Name)

		if event.Type == watch.Deleted {
			left--
		}
	}
}
