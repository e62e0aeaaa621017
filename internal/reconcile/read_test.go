package reconcile_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func TestAbsenceIsConfirmedPastTheCache(t *testing.T) {
	host, err := reconcile.Confirm[v1alpha1.Host](t.Context(), fixture.API(), fixture.API(fixture.Host("a")), fixture.Namespace, "a")

	require.NoError(t, err)
	assert.NotNil(t, host)
}

func TestAMachineOfTheSameNameCountsOnlyIfItRefersBack(t *testing.T) {
	for reference, own := range map[string]bool{"a": true, "b": false} {
		node := fixture.Worker("a")
		node.Machine.Spec.InfrastructureRef.Name = reference

		machine, err := reconcile.MachineOf(t.Context(), fixture.API(node.Machine), node.HostMachine, v1alpha1.HostMachineKind)
		require.NoError(t, err)
		assert.Equal(t, own, machine != nil)
	}
}

func TestALabelledClusterCountsOnlyIfItRefersBackAndWillSeeToDeletion(t *testing.T) {
	own, other, unfinalised := fixture.Cluster(), fixture.Cluster(), fixture.Cluster()
	other.Spec.ControlPlaneRef.Name, unfinalised.Finalizers = "other", nil

	for i, candidate := range []*clusterv1.Cluster{own, other, unfinalised} {
		cluster, err := reconcile.ClusterOf(t.Context(), fixture.API(candidate), fixture.ControlPlane(), v1alpha1.ControlPlaneKind)
		require.NoError(t, err)
		assert.Equal(t, i == 0, cluster != nil, "cluster %d", i)
	}
}

func TestAProviderIDOnTwoHostsFindsNeither(t *testing.T) {
	host := fixture.Worker("a").Landed().Host
	twin := host.DeepCopy()
	twin.Name = "twin"

	found, err := reconcile.HostOf(t.Context(), fixture.API(host), fixture.Namespace, host.Spec.Claim.ProviderID+"/")
	require.NoError(t, err)
	assert.NotNil(t, found)

	found, err = reconcile.HostOf(t.Context(), fixture.API(host, twin), fixture.Namespace, host.Spec.Claim.ProviderID)
	require.NoError(t, err)
	assert.Nil(t, found)
}

func TestAGatewayIsAliveUntilItsLeaseRunsOut(t *testing.T) {
	lease := func(name string, age time.Duration) *coordinationv1.Lease {
		return &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: v1alpha1.SystemNamespace, Name: name, Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeGateway},
			},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &name, LeaseDurationSeconds: new(int32(30)), RenewTime: &metav1.MicroTime{Time: fixture.Now.Add(-age)},
			},
		}
	}
	resigned := lease("resigned", 0)
	resigned.Spec.HolderIdentity = nil
	api := fixture.API(lease("alive", 29*time.Second), lease("dead", 30*time.Second), resigned)

	live, err := reconcile.LiveGateways(t.Context(), api, fixture.Now)
	require.NoError(t, err)
	assert.Equal(t, sets.New("alive"), live)

	routine := func(before, after *coordinationv1.Lease) bool {
		return reconcile.RoutineRenewal(before, after, fixture.Now)
	}

	assert.True(t, routine(lease("a", 10*time.Second), lease("a", 0)))
	assert.False(t, routine(lease("a", 10*time.Second), lease("b", 0)), "the server restarted")
	assert.False(t, routine(lease("a", 35*time.Second), lease("a", 25*time.Second)), "it was renewed on time, and the cache lags")
}
