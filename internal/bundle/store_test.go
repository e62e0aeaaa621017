package bundle_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
)

func newStore(t *testing.T) *bundle.Store {
	t.Helper()

	store, err := bundle.Open(t.TempDir())
	require.NoError(t, err)

	return store
}

// stage writes a complete bundle into a store of its own. Bundles of different flavours differ in their kubeadm.
func stage(t *testing.T, version, flavour string) (bundle.Manifest, *bundle.Store) {
	t.Helper()

	staging := newStore(t)

	shared, err := staging.WriteBlob(strings.NewReader("shared"))
	require.NoError(t, err)

	own, err := staging.WriteBlob(strings.NewReader("kubeadm " + flavour))
	require.NoError(t, err)

	manifest := bundle.Manifest{FormatVersion: 1, Version: version, Arch: "amd64", Source: "upstream"}

	for _, part := range bundle.Parts() {
		if bundle.IsComponent(part) {
			manifest.Images = append(manifest.Images,
				bundle.Image{Component: part, Ref: "registry.k8s.io/" + part + ":v1", Digest: shared.Digest, Size: shared.Size})
		} else {
			manifest.Files = append(manifest.Files,
				bundle.File{Name: part, Kind: bundle.KindOf(part), Digest: shared.Digest, Size: shared.Size})
		}
	}

	manifest.Files[0].Digest, manifest.Files[0].Size = own.Digest, own.Size

	return manifest, staging
}

func add(t *testing.T, store *bundle.Store, version, flavour string) bundle.Manifest {
	t.Helper()

	manifest, staging := stage(t, version, flavour)

	_, err := store.Add(manifest, staging, false)
	require.NoError(t, err)

	return manifest
}

func readBlob(t *testing.T, store *bundle.Store, digest string) string {
	t.Helper()

	file, err := store.OpenBlob(digest)
	require.NoError(t, err)

	content, err := io.ReadAll(file)
	require.NoError(t, err)
	require.NoError(t, file.Close())

	return string(content)
}

func blobPath(t *testing.T, store *bundle.Store, digest string) string {
	t.Helper()

	file, err := store.OpenBlob(digest)
	require.NoError(t, err)
	require.NoError(t, file.Close())

	return file.Name()
}

func TestListPutsTheNewestVersionFirst(t *testing.T) {
	store := newStore(t)
	for _, version := range []string{"v1.36.9", "v1.37.0-rc.1", "v1.36.10", "v1.37.0"} {
		add(t, store, version, "")
	}

	manifests, err := store.List()
	require.NoError(t, err)

	var versions []string
	for _, manifest := range manifests {
		versions = append(versions, manifest.Version)
	}

	assert.Equal(t, []string{"v1.37.0", "v1.37.0-rc.1", "v1.36.10", "v1.36.9"}, versions)
}

func TestADamagedManifestHidesNoOther(t *testing.T) {
	store := newStore(t)
	sound := add(t, store, "v1.36.3", "")

	copied, err := os.ReadFile(filepath.Join(store.ManifestDir(), "v1.36.3-amd64.json"))
	require.NoError(t, err)

	damaged := map[string]string{
		"v1.35.0-amd64.json": `{"formatVersion": 1, "vers`,
		"v1.36.3-arm64.json": string(copied),
		"v1.40.0-amd64.json": `{"formatVersion": 2, "layers": []}`,
	}
	for name, content := range damaged {
		require.NoError(t, os.WriteFile(filepath.Join(store.ManifestDir(), name), []byte(content), 0o644))
	}

	manifests, err := store.List()
	assert.Equal(t, []bundle.Manifest{sound}, manifests)
	require.ErrorIs(t, err, bundle.ErrNewerFormat)

	for name := range damaged {
		assert.ErrorContains(t, err, name)
	}
}

func TestAStoreOfANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "format"), []byte("2\n"), 0o644))

	_, err := bundle.Open(dir)
	require.ErrorIs(t, err, bundle.ErrNewerFormat)
	assert.NoDirExists(t, filepath.Join(dir, "manifests"))
}

func TestOpenBlobTakesOnlyDigests(t *testing.T) {
	store := newStore(t)

	for _, digest := range []string{"", "sha256:../../format", "sha256:abc", "sha512:" + strings.Repeat("a", 64)} {
		_, err := store.OpenBlob(digest)
		require.ErrorIs(t, err, bundle.ErrBadDigest, digest)
	}

	_, err := store.OpenBlob("sha256:" + strings.Repeat("a", 64))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestReplacingABundleKeepsItsBlobsForDownloadsUnderWay(t *testing.T) {
	store := newStore(t)
	first := add(t, store, "v1.36.3", "first")
	second, staging := stage(t, "v1.36.3", "second")

	_, err := store.Add(second, staging, true)
	require.NoError(t, err)

	stored, err := store.Get("1.36.3", "amd64")
	require.NoError(t, err)
	assert.Equal(t, second, stored)
	assert.Equal(t, "kubeadm first", readBlob(t, store, first.Files[0].Digest))
}

func TestOnlyOneOfSeveralRivalsIsStored(t *testing.T) {
	store := newStore(t)
	outcomes := make([]error, 4)

	var rivals sync.WaitGroup

	for index := range outcomes {
		manifest, staging := stage(t, "v1.36.3", strconv.Itoa(index))

		rivals.Go(func() { _, outcomes[index] = store.Add(manifest, staging, false) })
	}

	rivals.Wait()

	stored, err := store.Get("v1.36.3", "amd64")
	require.NoError(t, err)

	for index, outcome := range outcomes {
		if readBlob(t, store, stored.Files[0].Digest) == "kubeadm "+strconv.Itoa(index) {
			assert.NoError(t, outcome)
		} else {
			assert.ErrorIs(t, outcome, bundle.ErrConflict)
		}
	}
}

func TestNoManifestAppearsWithoutItsBlobs(t *testing.T) {
	store := newStore(t)
	manifest, staging := stage(t, "v1.36.3", "")
	require.NoError(t, os.Remove(blobPath(t, staging, manifest.Files[0].Digest)))

	_, err := store.Add(manifest, staging, false)
	require.ErrorContains(t, err, "missing")

	entries, err := os.ReadDir(store.ManifestDir())
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestAddingABundleAgainRestoresABlobThatWasCutShort(t *testing.T) {
	store := newStore(t)
	digest := add(t, store, "v1.36.3", "whole").Files[0].Digest

	path := blobPath(t, store, digest)
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.WriteFile(path, []byte("kube"), 0o444))

	add(t, store, "v1.36.3", "whole")
	assert.Equal(t, "kubeadm whole", readBlob(t, store, digest))
}

func TestWaitingForALockEndsWithTheContext(t *testing.T) {
	dir := t.TempDir()

	held, err := bundle.Lock(t.Context(), dir)
	require.NoError(t, err)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	_, err = bundle.Lock(cancelled, dir)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, held.Close())

	next, err := bundle.Lock(t.Context(), dir)
	require.NoError(t, err, "the abandoned wait gives the lock back")
	assert.NoError(t, next.Close())
}
