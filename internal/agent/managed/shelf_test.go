package managed

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/wire"
)

func TestShelfKeepsRevisionsPrivateAndOnlyWhileNeeded(t *testing.T) {
	shelf := Shelf{Folder: filepath.Join(t.TempDir(), "revisions")}
	revision := &wire.Revision{Items: []*wire.Item{{Kind: &wire.Item_File{File: &wire.ManagedFile{Path: "/a", Content: []byte("\x00\xff")}}}}}

	require.NoError(t, shelf.Keep(""))
	require.NoError(t, shelf.Put("one", revision))
	require.NoError(t, shelf.Put("two", nil))
	require.NoError(t, shelf.Keep("one"))
	require.NoFileExists(t, filepath.Join(shelf.Folder, "two"))

	stored, err := shelf.Get("one")
	require.NoError(t, err)
	require.True(t, proto.Equal(revision, stored))

	info, err := os.Stat(filepath.Join(shelf.Folder, "one"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	require.NoError(t, shelf.Keep())
	require.NoDirExists(t, shelf.Folder)
}

func TestShelfRefusesOtherNamesAndLaterFormats(t *testing.T) {
	shelf := Shelf{Folder: t.TempDir()}

	for _, name := range []string{"", "..", "../journal.json", "a/b", ".hidden"} {
		require.ErrorContains(t, shelf.Put(name, nil), "is not the name of a revision")

		_, err := shelf.Get(name)
		require.ErrorContains(t, err, "is not the name of a revision")
	}

	require.NoError(t, os.WriteFile(filepath.Join(shelf.Folder, "later"), []byte(`{"version": 2}`), 0o600))

	_, err := shelf.Get("later")
	require.ErrorContains(t, err, "install a newer hostler-agent")
}
