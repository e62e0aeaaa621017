package cloud

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThrottlingOfOneCallHoldsBackAllOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, began, sent := newGate(DefaultLimits), time.Now(), 0

		err := gate.pass(t.Context(), false, func(context.Context) error {
			sent++

			return &Error{Class: Throttled}
		})
		assert.True(t, Is(err, Throttled))
		assert.Equal(t, throttledTries, sent)

		gaveUp := time.Now()

		assert.NoError(t, gate.pass(t.Context(), false, func(context.Context) error { return nil }))
		assert.Greater(t, gaveUp.Sub(began), 7*time.Second)
		assert.GreaterOrEqual(t, time.Since(gaveUp), 8*time.Second)
	})
}

func TestOnlyAThrottledCallIsSentAgain(t *testing.T) {
	for _, class := range []Class{Unknown, NoCapacity, Denied} {
		sent := 0
		err := newGate(DefaultLimits).pass(t.Context(), true, func(context.Context) error {
			sent++

			return &Error{Class: class}
		})

		assert.True(t, Is(err, class))
		assert.Equal(t, 1, sent)
	}
}

func TestLaunchesKeepToTheirOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, began := newGate(DefaultLimits), time.Now()

		for range 25 {
			assert.NoError(t, gate.pass(t.Context(), true, func(context.Context) error { return nil }))
		}

		assert.Equal(t, 10*time.Second, time.Since(began))
	})
}

func TestAnAccountAndRegionHaveOneGate(t *testing.T) {
	var sdk SDK

	first := sdk.gateOf(place{"1", "eu-west-1"})

	assert.Same(t, first, sdk.gateOf(place{"1", "eu-west-1"}))
	assert.NotSame(t, first, sdk.gateOf(place{"2", "eu-west-1"}))
	assert.NotSame(t, first, sdk.gateOf(place{"1", "eu-west-2"}))
}

func TestAnErrorIsClassedByItsCodeBeforeItsStatus(t *testing.T) {
	for _, test := range []struct {
		code   string
		status int
		class  Class
	}{
		{"InsufficientInstanceCapacity", http.StatusInternalServerError, NoCapacity},
		{"VcpuLimitExceeded", http.StatusBadRequest, NoCapacity},
		{"RequestLimitExceeded", http.StatusServiceUnavailable, Throttled},
		{"Throttling", http.StatusBadRequest, Throttled},
		{"InternalError", http.StatusInternalServerError, Unknown},
		{"RequestTimeout", http.StatusRequestTimeout, Unknown},
		{"UnauthorizedOperation", http.StatusForbidden, Denied},
		{"InvalidInstanceID.NotFound", http.StatusBadRequest, Missing},
		{"InvalidPermission.Duplicate", http.StatusBadRequest, Exists},
		{"DependencyViolation", http.StatusBadRequest, InUse},
		{"IdempotentParameterMismatch", http.StatusBadRequest, Invalid},
		{"VpcLimitExceeded", http.StatusBadRequest, Invalid},
	} {
		assert.Equal(t, test.class, ClassOf(test.code, test.status), test.code)
	}
}
