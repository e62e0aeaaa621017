package settle_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/settle"
	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/test/fixture"
)

func TestSettlingForgetsAnEndedClaimAndSparesTheNodeOfItsName(t *testing.T) {
	for writes, done := 0, false; !done; writes++ {
		scene := newScene(t)
		reclaim(scene.worker.Host)
		scene.first.Host.Status.Config = &v1alpha1.ConfigReport{ClaimID: "first-claim", OrderID: "later"}
		require.True(t, scene.restore().paused())

		left := writes
		dying := interceptor.NewClient(scene.api, interceptor.Funcs{
			Patch: func(ctx context.Context, api client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
				if left--; left < 0 {
					return errors.New("killed")
				}

				return api.Patch(ctx, object, patch, options...)
			},
		})

		if done = settle.Apply(t.Context(), dying, scene.plan()) == nil; !done {
			require.True(t, scene.plan().Held, "after %d writes", writes)
			require.NoError(t, settle.Apply(t.Context(), scene.api, scene.plan()))
		}

		machine := get[clusterv1.Machine](scene, "worker")
		assert.False(t, machine.DeletionTimestamp.IsZero())
		assert.False(t, machine.Status.NodeRef.IsDefined())
		assert.Nil(t, get[v1alpha1.Host](scene, "worker-host").Spec.Claim)

		assert.Empty(t, get[v1alpha1.Host](scene, "first-host").ConfigOrder().Revision)
		assert.Equal(t, scene.second.Host.Spec, get[v1alpha1.Host](scene, "second-host").Spec)
		assert.False(t, scene.paused())
		assert.Equal(t, settle.Plan{}, scene.plan())
	}
}

func TestAClusterInDoubtIsLeftAloneUntilItIsNamed(t *testing.T) {
	scene := newScene(t)
	release(scene.worker)
	scene.second.Host.Status.Connection = nil

	require.NoError(t, settle.Apply(t.Context(), scene.restore().api, scene.plan()))
	assert.False(t, scene.plan().Held)
	assert.True(t, scene.paused())
	assert.NotNil(t, get[v1alpha1.Host](scene, "worker-host").Spec.Claim)

	require.NoError(t, settle.Apply(t.Context(), scene.api, scene.plan(key(fixture.ClusterName))))
	assert.False(t, scene.paused())
	assert.Nil(t, get[v1alpha1.Host](scene, "worker-host").Spec.Claim)
	assert.NotNil(t, get[v1alpha1.Host](scene, "second-host").Spec.Claim)
}

func TestAMemberAtAFormerOnesAddressIsNotTakenForItsRemains(t *testing.T) {
	scene := newScene(t)
	scene.controlPlane.Spec.Membership.FormerPeers = []string{"https://192.0.2.9:2380"}

	require.NoError(t, settle.Apply(t.Context(), scene.restore().api, scene.plan()))
	assert.Empty(t, get[v1alpha1.ControlPlane](scene, scene.controlPlane.Name).Spec.Membership.FormerPeers)
}

func TestTheMachineOfTheOnlyVoterIsNotDeleted(t *testing.T) {
	scene := newScene(t)
	scene.controlPlane.Spec.Membership.Members[1].Stage = v1alpha1.MemberJoining
	release(scene.first)

	require.NoError(t, settle.Apply(t.Context(), scene.restore().api, scene.plan(key(fixture.ClusterName))))
	assert.Nil(t, get[v1alpha1.Host](scene, "first-host").Spec.Claim)
	assert.True(t, get[clusterv1.Machine](scene, "first").DeletionTimestamp.IsZero())
}

func TestAClusterThatWasPausedInTheBackupStaysSo(t *testing.T) {
	scene := newScene(t)
	scene.cluster.Spec.Paused = new(true)

	require.NoError(t, settle.Apply(t.Context(), scene.restore().api, scene.plan()))
	assert.True(t, scene.paused())
	assert.Empty(t, scene.plan().Clusters)
}

func TestARestoreRevokesPeoplesTokensAndNotThoseOfInstances(t *testing.T) {
	_, personal, err := token.New(fixture.Namespace, fixture.Now, 1, nil)
	require.NoError(t, err)

	bound, err := token.Mint(fixture.Namespace).Secret(token.Record{MaxUses: 1, Claim: &v1alpha1.Claim{ID: "instance"}})
	require.NoError(t, err)

	scene := newScene(t)
	scene.more = append(scene.more, personal, bound)
	scene.restore()

	assert.Nil(t, get[corev1.Secret](scene, personal.Name))
	assert.NotNil(t, get[corev1.Secret](scene, bound.Name))
}
