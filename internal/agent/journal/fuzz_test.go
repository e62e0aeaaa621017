package journal_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/journal"
)

func FuzzAJournalThatOpensCanBeWrittenAndOpenedAgain(f *testing.F) {
	sample, err := os.ReadFile("testdata/version-1.json")
	require.NoError(f, err)

	for _, content := range [][]byte{sample, sample[:len(sample)/2], []byte(`{"version": 1, "claim": {"install": null}}`), []byte(`{"version": -1}`)} {
		f.Add(content)
	}

	f.Fuzz(func(t *testing.T, content []byte) {
		stored := &storage{content: content}

		store, err := journal.Open(stored, func() {})
		if err != nil {
			require.Zero(t, stored.writes)

			return
		}

		require.NoError(t, store.Update(func(record *journal.Journal) { record.Assignment.Counter++ }))

		again, err := journal.Open(stored, func() {})
		require.NoError(t, err)

		kept, keptErr := json.Marshal(store.Read())
		read, readErr := json.Marshal(again.Read())

		require.NoError(t, keptErr)
		require.NoError(t, readErr)
		require.JSONEq(t, string(kept), string(read))
	})
}
