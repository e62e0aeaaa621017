package assignment

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/fixture"
)

func TestVersionsOnlyRiseAndOnlyForAReason(t *testing.T) {
	var (
		random  = rand.New(rand.NewPCG(1, 2))
		current v1alpha1.AssignmentVersion
		stored  string
	)

	for step := range int64(2000) {
		// A server of an earlier epoch may still be running.
		epoch, content := step/50+random.Int64N(3), []string{"", "a", "b"}[random.IntN(3)]
		next := Next(current, epoch, []byte(content))

		if content != stored || content != "" && epoch > current.Epoch {
			require.Positive(t, cmp.Or(cmp.Compare(next.Epoch, current.Epoch), cmp.Compare(next.Counter, current.Counter)))
			require.Equal(t, max(epoch, current.Epoch), next.Epoch)
		} else {
			require.Equal(t, current, next)
		}

		require.Equal(t, content == "", next.Hash == "")

		current, stored = next, content
	}
}

func TestAHostHasOneStoredAssignmentAndASettledOneIsNotWritten(t *testing.T) {
	snapshot := worker(t)
	host := snapshot.Host
	api := fixture.API(host, snapshot.Machine, snapshot.Cluster, snapshot.ControlPlane, snapshot.Bundle)
	controller := Controller{Environment: fixture.Environment(api), Epoch: 7}

	pass := func() *wire.Assignment {
		var (
			secrets corev1.SecretList
			stored  wire.Assignment
		)

		_, err := controller.Reconcile(t.Context(), ctrlreconcile.Request{NamespacedName: client.ObjectKeyFromObject(host)})
		require.NoError(t, err)
		require.NoError(t, api.Get(t.Context(), client.ObjectKeyFromObject(host), host))
		require.NoError(t, api.List(t.Context(), &secrets))
		require.Len(t, secrets.Items, 1)
		require.Equal(t, host.AssignmentName(), secrets.Items[0].Name)
		require.NoError(t, proto.Unmarshal(secrets.Items[0].Data[v1alpha1.ValueKey], &stored))

		return &stored
	}

	first := pass()
	settled := host.ResourceVersion

	assert.Equal(t, []uint64{7, 1}, []uint64{first.GetEpoch(), first.GetCounter()})
	assert.True(t, proto.Equal(first, pass()))

	require.NoError(t, api.Delete(t.Context(), snapshot.Machine))
	assert.True(t, proto.Equal(first, pass()), "absence is never an order")
	assert.Equal(t, settled, host.ResourceVersion)

	host.Spec.Claim.Release = true
	require.NoError(t, api.Update(t.Context(), host))

	release := pass()
	assert.Equal(t, uint64(2), release.GetCounter())
	assert.Equal(t, "w-claim", release.GetRelease().GetClaimId())
}
