package reconcile_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func read(t *testing.T, api client.Reader) *v1alpha1.Host {
	t.Helper()

	host, err := reconcile.Find[v1alpha1.Host](t.Context(), api, fixture.Namespace, "a")
	require.NoError(t, err)
	require.NotNil(t, host)

	return host
}

func label(value string) func(*v1alpha1.Host) {
	return func(host *v1alpha1.Host) { host.Labels = map[string]string{"rack": value} }
}

func TestNothingIsWrittenWhenNothingChanged(t *testing.T) {
	api := fixture.API(fixture.Host("a"))
	host := read(t, api)
	report := func(host *v1alpha1.Host) {
		reconcile.SetOutcome(&host.Status.Conditions, host, reconcile.Waitf("Waiting", "For something."))
	}

	require.NoError(t, reconcile.PatchStatus(t.Context(), api, host, report))

	settled := read(t, api)

	for _, change := range []func(*v1alpha1.Host){
		report,
		func(host *v1alpha1.Host) {
			host.Annotations, host.Status.Problems = map[string]string{}, []v1alpha1.Problem{}
		},
		func(host *v1alpha1.Host) { host.Status.Facts.Memory = resource.MustParse("2048Mi") },
	} {
		require.NoError(t, reconcile.Patch(t.Context(), api, host, change))
		require.NoError(t, reconcile.PatchStatus(t.Context(), api, host, change))
	}

	assert.Equal(t, settled.ResourceVersion, read(t, api).ResourceVersion)
}

func TestAPatchFromAStaleCopyIsRefusedAndLeavesThatCopyAsItWas(t *testing.T) {
	api := fixture.API(fixture.Host("a"))
	fresh, stale := read(t, api), read(t, api)
	before := stale.DeepCopy()

	require.NoError(t, reconcile.Patch(t.Context(), api, fresh, label("first")))
	require.NoError(t, reconcile.Patch(t.Context(), api, fresh, label("second")), "a write must bring its copy up to date")

	assert.True(t, apierrors.IsConflict(reconcile.Patch(t.Context(), api, stale, label("late"))))
	assert.True(t, apierrors.IsConflict(reconcile.PatchStatus(t.Context(), api, stale, func(host *v1alpha1.Host) {
		host.Status.State = v1alpha1.HostLost
	})))
	assert.Equal(t, before, stale)
	assert.Equal(t, "second", read(t, api).Labels["rack"])
}

func TestAPatchHoldsOnlyTheChangeAndTheVersion(t *testing.T) {
	var sent []byte

	api := interceptor.NewClient(fixture.API(fixture.Host("a")), interceptor.Funcs{
		Patch: func(_ context.Context, _ client.WithWatch, object client.Object, patch client.Patch, _ ...client.PatchOption) (err error) {
			sent, err = patch.Data(object)

			return err
		},
	})

	require.NoError(t, reconcile.Patch(t.Context(), api, read(t, api), label("b")))
	assert.JSONEq(t, `{"metadata": {"labels": {"rack": "b"}, "resourceVersion": "1"}}`, string(sent))
}

func TestDeleteNamesTheVeryObjectAndAcceptsThatItIsGone(t *testing.T) {
	var named []types.UID

	api := interceptor.NewClient(fixture.API(), interceptor.Funcs{
		Delete: func(ctx context.Context, api client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			named = append(named, *new(client.DeleteOptions).ApplyOptions(options).Preconditions.UID)

			return api.Delete(ctx, object, options...)
		},
	})
	host := fixture.Host("a")
	host.UID = "first"

	require.NoError(t, reconcile.Delete(t.Context(), api, host))
	fixture.Delete(host)
	require.NoError(t, reconcile.Delete(t.Context(), api, host))
	assert.Equal(t, []types.UID{"first"}, named)
}
