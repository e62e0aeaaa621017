package nofollow_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/agent/nofollow"
)

func newTree(t *testing.T, folders ...string) nofollow.Tree {
	t.Helper()

	root := t.TempDir()
	require.NoError(t, unix.Mount("tmpfs", root, "tmpfs", 0, "size=256k"))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(root, unix.MNT_DETACH)) })

	for _, folder := range folders {
		require.NoError(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
	}

	return nofollow.Tree{Root: root}
}

func write(tree nofollow.Tree, path, content string) error {
	return cmp.Or(tree.Stage(path, []byte(content), nofollow.Access{Mode: 0o644}), tree.Commit(path))
}

func TestOnlyRootsStandardLinksAreFollowed(t *testing.T) {
	tree := newTree(t, "usr/bin", "var", "run", "data")

	for link, target := range map[string]string{"sbin": "usr/sbin", "usr/sbin": "bin", "var/run": "/run", "opt": "data", "bin": "usr/bin"} {
		require.NoError(t, os.Symlink(target, filepath.Join(tree.Root, link)))
	}

	missing, err := tree.Missing("/var/run/a/b/c")
	require.NoError(t, err)
	require.Equal(t, []string{"/run/a", "/run/a/b"}, missing)

	require.NoError(t, write(tree, "/sbin/tool", "ours"))
	require.FileExists(t, filepath.Join(tree.Root, "usr/bin/tool"))
	require.ErrorContains(t, write(tree, "/opt/tool", "ours"), `cannot write /opt/tool: /opt is a symbolic link to "data"`)

	require.NoError(t, os.Lchown(filepath.Join(tree.Root, "bin"), 1000, 0))
	require.ErrorContains(t, write(tree, "/bin/tool", "ours"), "/bin is a symbolic link")
}

func TestFolderThatIsSwappedForALinkMeanwhileRedirectsNothing(t *testing.T) {
	tree := newTree(t, "app", "other")
	folder, link := filepath.Join(tree.Root, "app"), filepath.Join(tree.Root, "link")
	require.NoError(t, os.Symlink("other", link))

	var (
		done    atomic.Bool
		swapper sync.WaitGroup
	)

	swapper.Go(func() {
		for !done.Load() {
			assert.NoError(t, unix.Renameat2(unix.AT_FDCWD, folder, unix.AT_FDCWD, link, unix.RENAME_EXCHANGE))
		}
	})

	for range 3000 {
		_ = write(tree, "/app/file", "ours") // It fails whenever it meets the link.
	}

	done.Store(true)
	swapper.Wait()

	entries, err := os.ReadDir(filepath.Join(tree.Root, "other"))
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestFullDiskLeavesTheOldFileAndNoDraft(t *testing.T) {
	tree := newTree(t)
	require.NoError(t, write(tree, "/file", "old"))
	require.ErrorIs(t, write(tree, "/file", strings.Repeat("x", 1<<20)), unix.ENOSPC)

	content, _, err := tree.Read("/file", 3)
	require.NoError(t, err)
	require.Equal(t, "old", string(content))

	entries, err := os.ReadDir(tree.Root)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestCopyKeepsTheTimeAndTheExtendedAttributes(t *testing.T) {
	tree := newTree(t)
	require.NoError(t, write(tree, "/file", "old"))
	require.NoError(t, unix.Setxattr(filepath.Join(tree.Root, "file"), "trusted.note", []byte("kept"), 0))
	require.NoError(t, unix.Utimes(filepath.Join(tree.Root, "file"), []unix.Timeval{{Sec: 1e9}, {Sec: 1e9}}))

	require.NoError(t, tree.Copy("/file", "/backups/file"))

	value := make([]byte, 4)
	_, err := unix.Getxattr(filepath.Join(tree.Root, "backups/file"), "trusted.note", value)
	require.NoError(t, err)
	require.Equal(t, "kept", string(value))

	info, err := os.Stat(filepath.Join(tree.Root, "backups/file"))
	require.NoError(t, err)
	require.EqualValues(t, 1e9, info.ModTime().Unix())
}
