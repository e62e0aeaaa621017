package etcddata_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/etcddata"
)

func member(content string) fstest.MapFS {
	return fstest.MapFS{"snap/db": {Data: []byte(content)}, "wal/0.wal": {}}
}

func archive(t *testing.T, content string) []byte {
	t.Helper()

	var buffer bytes.Buffer

	packed := gzip.NewWriter(&buffer)
	writer := tar.NewWriter(packed)

	require.NoError(t, writer.AddFS(member(content)))
	require.NoError(t, writer.Close())
	require.NoError(t, packed.Close())

	return buffer.Bytes()
}

func newData(t *testing.T) etcddata.Data {
	t.Helper()

	data := etcddata.Data{Folder: t.TempDir(), ID: "id"}
	require.NoError(t, os.CopyFS(filepath.Join(data.Folder, "member"), member("old")))

	return data
}

// databases returns the content of each folder's database.
func databases(t *testing.T, data etcddata.Data) map[string]string {
	t.Helper()

	entries, err := os.ReadDir(data.Folder)
	require.NoError(t, err)

	found := map[string]string{}

	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(data.Folder, entry.Name(), "snap", "db"))
		found[entry.Name()] = string(content)
	}

	return found
}

func TestASwapKeepsTheOldDataWhereverItWasCutOff(t *testing.T) {
	for name, before := range map[string]func(etcddata.Data) error{
		"before it":           func(etcddata.Data) error { return nil },
		"between its renames": func(data etcddata.Data) error { return os.Rename(filepath.Join(data.Folder, "member"), data.Aside()) },
		"after it":            etcddata.Data.Swap,
	} {
		data := newData(t)

		require.False(t, data.Fetched(), name)
		require.NoError(t, data.Stage(bytes.NewReader(archive(t, "new"))), name)
		require.NoError(t, before(data), name)

		assert.True(t, data.Fetched(), name)
		require.NoError(t, data.Swap(), name)
		assert.Equal(t, map[string]string{"member": "new", "before-id": "old"}, databases(t, data), name)
	}
}

func TestADownloadThatEndsEarlyChangesNothing(t *testing.T) {
	whole := archive(t, "new")

	for _, length := range []int{0, 5, len(whole) / 2, len(whole) - 8, len(whole) - 1} {
		data := newData(t)

		require.Error(t, data.Stage(bytes.NewReader(whole[:length])), length)
		assert.False(t, data.Fetched(), length)
		require.NoError(t, data.Swap())
		assert.Equal(t, map[string]string{"member": "old"}, databases(t, data), length)
	}
}

func TestTheCopyIsOfTheDataBeforeTheFirstTry(t *testing.T) {
	data := newData(t)

	require.NoError(t, data.KeepCopy())
	require.NoError(t, os.WriteFile(filepath.Join(data.Folder, "member", "snap", "db"), []byte("changed"), 0o600))
	require.NoError(t, data.KeepCopy())
	assert.Equal(t, map[string]string{"member": "changed", "before-id": "old"}, databases(t, data))
}

func TestAMemberWithoutDataStartsNoEmptyCluster(t *testing.T) {
	assert.ErrorContains(t, etcddata.Data{Folder: t.TempDir(), ID: "id"}.KeepCopy(), "has no data to go on with")
}
