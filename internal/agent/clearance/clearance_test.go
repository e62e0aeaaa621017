package clearance_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/clearance"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

func newFolder(t *testing.T) state.Folder {
	t.Helper()

	folder, err := state.Open(t.TempDir())
	require.NoError(t, err)

	return folder
}

func membersJournal(t *testing.T) *journal.Store {
	t.Helper()

	store, err := journal.Open(newFolder(t), func() {})
	require.NoError(t, err)
	require.NoError(t, store.Update(func(record *journal.Journal) {
		record.Claim = &journal.Claim{ID: "claim", ControlPlane: true, Member: journal.Member{Endpoint: "192.0.2.1:6443"}}
	}))

	return store
}

func TestAMemberThatRunsStopsOnceItsClusterIsInReachAndDisownsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, inReach := clearance.Gate{Folder: newFolder(t), BootID: "boot"}, time.Now().Add(time.Hour)
		require.NoError(t, gate.Open())

		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
		defer cancel()

		clearance.Sentry{
			Gate: gate, Journal: membersJournal(t), Print: func(string) {},
			Assignment: func() *wire.Assignment {
				return &wire.Assignment{Order: &wire.Assignment_Node{Node: &wire.Node{ClaimId: "claim"}}}
			},
			Superseded: func(context.Context, string, string) (bool, error) { return time.Now().After(inReach), nil },
			Supersede:  func(string) error { cancel(); return nil },
		}.Run(ctx)

		assert.WithinDuration(t, inReach, time.Now(), 10*time.Second)
	})
}

func TestAMemberStartsOnceItsServerKnowsItOrItsPatienceEnds(t *testing.T) {
	silence := errors.New("no route to host")

	for name, test := range map[string]struct {
		assigned, superseded bool
		clusterFault         error
		waits                time.Duration
	}{
		"its server still gives it the claim": {assigned: true, clusterFault: silence},
		"its cluster has no word of it yet":   {waits: clearance.Patience},
		"nobody answers":                      {clusterFault: silence, waits: clearance.Patience},
		// The quarantine stops the kubelet's unit, and this wait with it.
		"etcd was rebuilt without it": {superseded: true, waits: clearance.Patience},
	} {
		synctest.Test(t, func(t *testing.T) {
			gate := clearance.Gate{Folder: newFolder(t), BootID: "boot"}

			var (
				assignment  *wire.Assignment
				quarantined string
			)

			if test.assigned {
				assignment = &wire.Assignment{Order: &wire.Assignment_Node{Node: &wire.Node{ClaimId: "claim"}}}
			}

			go clearance.Sentry{
				Gate: gate, Journal: membersJournal(t), Print: func(string) {}, Assignment: func() *wire.Assignment { return assignment },
				Superseded: func(context.Context, string, string) (bool, error) { return test.superseded, test.clusterFault },
				Supersede:  func(claimID string) error { quarantined = claimID; return nil },
			}.Run(t.Context())

			synctest.Wait()
			assert.Equal(t, test.superseded, quarantined == "claim", name)

			began := time.Now()

			require.NoError(t, gate.Await(t.Context(), clearance.Patience))
			assert.Equal(t, test.waits, time.Since(began), name)
		})
	}
}

func TestTheGateOpensOnceInEachBoot(t *testing.T) {
	folder := newFolder(t)
	require.NoError(t, clearance.Gate{Folder: folder, BootID: "first"}.Await(t.Context(), 0))

	ended, cancel := context.WithCancel(t.Context())
	cancel()

	require.NoError(t, clearance.Gate{Folder: folder, BootID: "first"}.Await(ended, time.Hour))
	assert.ErrorIs(t, clearance.Gate{Folder: folder, BootID: "second"}.Await(ended, time.Hour), context.Canceled)
}
