package gateway

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/internal/wire"
)

// together has the requests wait in the lobby before any is let in. It returns how many got each code, and the writes of the token.
func (r rig) together(uses int, requests func(token string) []*wire.EnrolRequest) (codes map[string]int, writes int32) {
	made, secret, err := token.New(namespace, r.clock.Now().Add(time.Hour), uses, nil)
	require.NoError(r.t, err)
	require.NoError(r.t, r.api.Create(r.t.Context(), secret))

	var (
		patches atomic.Int32
		callers sync.WaitGroup
	)

	r.intercept(interceptor.Funcs{
		Patch: func(ctx context.Context, api client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			patches.Add(1)

			return api.Patch(ctx, object, patch, options...)
		},
	})

	key, asked := client.ObjectKeyFromObject(secret), requests(made.String())
	outcomes := make([]error, len(asked))

	r.enrolling.LockKey(key.String())

	for index, request := range asked {
		callers.Go(func() { _, outcomes[index] = r.Enrol(r.t.Context(), request) })
	}

	require.Eventually(r.t, func() bool {
		r.lobby.lock.Lock()
		defer r.lobby.lock.Unlock()

		return len(r.lobby.waiting[key]) == len(asked)
	}, time.Minute, time.Millisecond)
	require.NoError(r.t, r.enrolling.UnlockKey(key.String()))

	callers.Wait()
	assert.Empty(r.t, r.lobby.waiting)

	codes = map[string]int{}

	for _, err := range outcomes {
		codes[map[bool]string{true: "ok", false: connect.CodeOf(err).String()}[err == nil]]++
	}

	return codes, patches.Load()
}

func TestHostsThatEnrolTogetherShareTheWritesOfTheirTokenAndKeepToItsUses(t *testing.T) {
	rig := newRig(t)

	codes, writes := rig.together(70, func(token string) (requests []*wire.EnrolRequest) {
		for number := range 80 {
			requests = append(requests, enrolment(t, token, fmt.Sprint("host-", number)))
		}

		return requests
	})

	assert.Equal(t, map[string]int{"ok": 70, "permission_denied": 10}, codes)
	assert.Len(t, rig.hosts(), 70)
	assert.EqualValues(t, 4, writes)
}

func TestARoundLetsInNoWrongSecretAndNoNameOrKeyTwice(t *testing.T) {
	rig := newRig(t)

	codes, _ := rig.together(2, func(token string) []*wire.EnrolRequest {
		repeated := enrolment(t, token, "one")

		return []*wire.EnrolRequest{
			repeated, repeated, enrolment(t, token+"x", "guesser"), enrolment(t, token, "twin"), enrolment(t, token, "twin"),
		}
	})

	assert.Equal(t, map[string]int{"ok": 3, "permission_denied": 1, "already_exists": 1}, codes)
	assert.Len(t, rig.hosts(), 2)
}
