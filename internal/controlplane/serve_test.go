package controlplane

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/fixture"
)

// serving returns a controller, and its view of a cluster that has started.
func serving(t *testing.T) (*Controller, *Snapshot) {
	t.Helper()

	controller := &Controller{Environment: fixture.Environment(fixture.API())}
	snapshot := &Snapshot{Cluster: fixture.Cluster(), ControlPlane: fixture.StartedBy(fixture.Member("m").Machine)}
	snapshot.ControlPlane.UID = "this-control-plane"
	snapshot.ControlPlane.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: fixture.Address, Port: 6443}

	require.NoError(t, controller.ensureAuthorities(t.Context(), snapshot))

	return controller, snapshot
}

func TestTheKubeconfigIsRenewedAtHalfOfItsLifeAndNoSooner(t *testing.T) {
	controller, snapshot := serving(t)

	after := func(share float64) map[string][]byte {
		controller.Clock = clocktesting.NewFakePassiveClock(fixture.Now.Add(time.Duration(share * float64(pki.Year))))

		stored, err := controller.ensureKubeconfig(t.Context(), snapshot)
		require.NoError(t, err)

		return stored.Data
	}

	first := after(0)
	assert.Equal(t, first, after(0.49))

	second := after(0.51)
	assert.NotEqual(t, first, second)
	assert.Equal(t, second, after(1))
}

func TestSomebodyElsesKubeconfigIsNeitherUsedNorOverwritten(t *testing.T) {
	controller, snapshot := serving(t)
	theirs := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: workload.KubeconfigName(fixture.ClusterName)}}
	require.NoError(t, controller.Client.Create(t.Context(), theirs))

	_, err := controller.ensureKubeconfig(t.Context(), snapshot)
	assert.ErrorContains(t, err, "belongs to something else")
}
