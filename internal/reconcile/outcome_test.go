package reconcile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func TestOnlyAStaleViewIsRetriedQuietly(t *testing.T) {
	conflict, fault := apierrors.NewConflict(schema.GroupResource{}, "a", errors.New("moved")), errors.New("disk full")

	for name, test := range map[string]struct {
		err   error
		quiet bool
	}{
		"a conflict":                {fmt.Errorf("writing: %w", conflict), true},
		"two signs of a stale view": {errors.Join(reconcile.ErrStale, conflict), true},
		"a fault":                   {fault, false},
		"a fault, then a conflict":  {errors.Join(fault, conflict), false},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := reconcile.Finish(0, test.err)

			assert.Equal(t, test.quiet, err == nil)
			assert.Equal(t, test.quiet, result.RequeueAfter > 0)
			assert.Equal(t, test.quiet, reconcile.Failure(test.err).Done())
		})
	}
}

func TestAPauseLeavesReadyAsItWas(t *testing.T) {
	var conditions []metav1.Condition

	host, wait := fixture.Host("a"), reconcile.Waitf("Installing", "Not yet.")

	reconcile.SetOutcome(&conditions, host, wait)
	reconcile.SetOutcome(&conditions, host, reconcile.Pause)
	assert.Equal(t, wait, reconcile.WaitOf(conditions, v1alpha1.ReadyCondition))
	assert.True(t, meta.IsStatusConditionTrue(conditions, clusterv1.PausedCondition))

	reconcile.SetOutcome(&conditions, host, reconcile.Wait{})
	assert.True(t, meta.IsStatusConditionTrue(conditions, v1alpha1.ReadyCondition))
	assert.True(t, meta.IsStatusConditionFalse(conditions, clusterv1.PausedCondition))
}

func TestALongMessageIsCutToWhatAConditionHolds(t *testing.T) {
	var conditions []metav1.Condition

	reconcile.SetCondition(&conditions, v1alpha1.ReadyCondition, reconcile.Waitf("Failing", "%s", strings.Repeat("語", 40000)), 1)

	assert.LessOrEqual(t, len(conditions[0].Message), 32768)
	assert.True(t, utf8.ValidString(conditions[0].Message))
}
