package reconcile_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func TestAPassRestsForAsLongAsItsListsWereLong(t *testing.T) {
	for hosts, rest := range map[int]time.Duration{10: 0, 200: 200 * time.Millisecond} {
		builder := fake.NewClientBuilder().WithScheme(reconcile.NewScheme())
		for number := range hosts {
			builder.WithObjects(fixture.Host(fmt.Sprint("host-", number)))
		}

		cache, clock, passes := reconcile.Tallied(builder.Build()), clocktesting.NewFakeClock(time.Now()), 0
		paced := reconcile.Paced(ctrlreconcile.Func(func(ctx context.Context, _ ctrlreconcile.Request) (ctrlreconcile.Result, error) {
			passes++

			return ctrlreconcile.Result{}, cache.List(ctx, &v1alpha1.HostList{})
		}), clock)

		wake := func(name string) (ran bool, again time.Duration) {
			before := passes
			result, err := paced.Reconcile(t.Context(), reconcile.Request("a", name)[0])
			require.NoError(t, err)

			return passes > before, result.RequeueAfter
		}

		wake("pool")

		ran, again := wake("pool")
		assert.Equal(t, rest == 0, ran)
		assert.Equal(t, rest, again, "an event during the rest is not lost")

		ran, _ = wake("other")
		assert.True(t, ran, "only that object rests")

		clock.Step(rest)

		ran, _ = wake("pool")
		assert.True(t, ran)
	}
}
