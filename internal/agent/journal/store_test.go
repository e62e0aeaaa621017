package journal_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/journal"
)

// storage holds one file.
type storage struct {
	content []byte
	writes  int
	fault   error
}

func (s *storage) Read(string) ([]byte, error) {
	if s.content == nil {
		return nil, fs.ErrNotExist
	}

	return s.content, nil
}

func (s *storage) Write(_ string, content []byte) error {
	if s.fault == nil {
		s.content = content
		s.writes++
	}

	return s.fault
}

func TestJournalThatIsNewerOrDamagedIsRefused(t *testing.T) {
	for content, cause := range map[string]string{
		`{"version": 2, "claim": []}`: "format version 2 and this agent reads up to 1: install a newer hostler-agent",
		`{"claim": {"id": "a"}}`:      "damaged: it has no version",
		`{"version": 1, "claim": []}`: "damaged",
		`{"version": 1, "cla`:         "damaged",
		``:                            "damaged",
	} {
		_, err := journal.Open(&storage{content: []byte(content)}, func() {})
		require.ErrorContains(t, err, cause, content)
	}
}

// Hosts keep their journals when the agent is replaced, so the sample must never be edited to fit.
func TestJournalOfVersionOneIsReadWithNothingLost(t *testing.T) {
	sample, err := os.ReadFile("testdata/version-1.json")
	require.NoError(t, err)

	stored := &storage{content: sample}
	store, err := journal.Open(stored, func() {})
	require.NoError(t, err)

	require.NoError(t, store.Update(func(record *journal.Journal) { record.Assignment.Counter++ }))
	require.NoError(t, store.Update(func(record *journal.Journal) { record.Assignment.Counter-- }))
	require.Equal(t, 2, stored.writes)
	require.JSONEq(t, string(sample), string(stored.content))
}

func TestChangeIsVisibleOnlyOnceStoredAndARepeatWritesNothing(t *testing.T) {
	stored := &storage{fault: errors.New("the disk is full")}
	store, err := journal.Open(stored, func() {})
	require.NoError(t, err)

	claim := func(record *journal.Journal) { record.Claim = &journal.Claim{ID: "a"} }

	require.ErrorIs(t, store.Update(claim), stored.fault)
	require.Nil(t, store.Read().Claim)

	stored.fault = nil

	require.NoError(t, store.Update(claim))
	require.NoError(t, store.Update(claim))
	require.Equal(t, "a", store.Read().Claim.ID)
	require.Equal(t, 1, stored.writes)
}
