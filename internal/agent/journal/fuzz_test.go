package journal_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/randfill"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/test/garble"
)

// requireUsable holds for any content: it is refused untouched, or one change of it changes nothing else. It returns whether it opened.
func requireUsable(t *testing.T, content []byte) bool {
	t.Helper()

	stored := &storage{content: content}

	store, err := journal.Open(stored, func() {})
	if require.Zero(t, stored.writes); err != nil {
		return false
	}

	want := store.Read()
	want.Version = journal.Version
	want.Assignment.Counter++

	require.NoError(t, store.Update(func(record *journal.Journal) { record.Assignment.Counter++ }), "%s", content)

	again, err := journal.Open(stored, func() {})
	require.NoError(t, err)

	// An empty list may come back as none, so both are compared as they read after one more round.
	require.Equal(t, settled(t, want), settled(t, again.Read()))

	return true
}

func settled(t *testing.T, given journal.Journal) string {
	t.Helper()

	var read journal.Journal

	encoded, err := json.Marshal(given)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &read))

	encoded, err = json.Marshal(read)
	require.NoError(t, err)

	return string(encoded)
}

func TestEveryFieldOfAJournalReadsBackAndAGarbledOneIsRefusedOrUsable(t *testing.T) {
	verdicts := map[bool]int{}

	for seed := range 50 {
		var want journal.Journal

		random, stored := garble.Seeded(seed), &storage{}

		randfill.NewWithSeed(int64(seed)).NilChance(0.1).NumElements(1, 3).Funcs(func(at *time.Time, more randfill.Continue) {
			*at = time.Unix(more.Int63n(1<<33), more.Int63n(1e9)).UTC()
		}).Fill(&want)
		want.Version = journal.Version

		store, err := journal.Open(stored, func() {})
		require.NoError(t, err)
		require.NoError(t, store.Update(func(record *journal.Journal) { *record = want }))

		again, err := journal.Open(stored, func() {})
		require.NoError(t, err)
		require.Equal(t, want, again.Read(), "seed %d", seed)

		for range 20 {
			verdicts[requireUsable(t, garble.Bytes(random, stored.content))]++
		}
	}

	require.Len(t, verdicts, 2, "some changes leave a journal, and some do not")
}

func FuzzAJournalThatOpensCanBeWrittenAndOpenedAgain(f *testing.F) {
	sample, err := os.ReadFile("testdata/version-1.json")
	require.NoError(f, err)

	for _, content := range [][]byte{
		sample, sample[:len(sample)/2], []byte(`{"version": 1, "claim": {"install": null}}`), []byte(`{"version": -1}`),
		// Go reads this zone, and refuses to write it.
		[]byte(`{"version": 1, "claim": {"failure": {"at": "2026-01-01T00:00:00+24:00"}}}`),
	} {
		f.Add(content)
	}

	f.Fuzz(func(t *testing.T, content []byte) { requireUsable(t, content) })
}
