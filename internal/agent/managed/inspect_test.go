package managed

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/wire"
)

// oldFile is a tree with one file that was last changed long ago.
type oldFile struct {
	Files

	entry nofollow.Entry
	reads int
}

func (f *oldFile) Look(string) (nofollow.Entry, error) { return f.entry, nil }

func (f *oldFile) Read(string, int64) ([]byte, nofollow.Entry, error) {
	f.reads++

	return []byte("one"), f.entry, nil
}

func TestInspectReadsAFileAgainOnlyIfItOrTheRevisionChanged(t *testing.T) {
	revision := func(content string) *wire.Revision {
		return &wire.Revision{Items: []*wire.Item{{Kind: &wire.Item_File{File: &wire.ManagedFile{Path: "/a", Content: []byte(content)}}}}}
	}
	files := &oldFile{entry: nofollow.Entry{Kind: nofollow.Regular, Size: 3}}
	host, first := &Host{Files: files}, revision("one")

	require.Empty(t, host.Inspect(t.Context(), first))
	require.Empty(t, host.Inspect(t.Context(), first))
	require.Equal(t, 1, files.reads)

	require.Len(t, host.Inspect(t.Context(), revision("two")), 1)

	files.entry.Size = 4
	require.Len(t, host.Inspect(t.Context(), first), 1)
}
