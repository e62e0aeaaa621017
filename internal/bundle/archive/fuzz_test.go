package archive

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/test/garble"
	"hostler.dev/hostler/test/standin"
)

func storeIn(t testing.TB) *bundle.Store {
	t.Helper()

	store, err := bundle.Open(t.TempDir())
	require.NoError(t, err)

	return store
}

func bytesOf(t testing.TB, content standin.Content) []byte {
	t.Helper()

	data, err := io.ReadAll(content.Open())
	require.NoError(t, err)

	return data
}

// requireCanonical holds for any input: a manifest that is taken reads back the same.
func requireCanonical(t *testing.T, content []byte) (taken bool) {
	t.Helper()

	manifest, err := readManifest(tar.NewReader(bytes.NewReader(content)))
	if err != nil {
		return false
	}

	encoded, err := json.Marshal(manifest)
	require.NoError(t, err)

	again, err := bundle.ParseManifest(encoded)
	require.NoError(t, err)
	require.Equal(t, manifest, again)
	require.Positive(t, manifest.Size())

	return true
}

// requireWhole holds for any input: a bundle that is taken has every blob as its manifest gives it.
func requireWhole(t *testing.T, content []byte, staging *bundle.Store) (manifest bundle.Manifest, taken bool) {
	t.Helper()

	manifest, err := Read(t.Context(), bytes.NewReader(content), staging)
	if err != nil {
		return manifest, false
	}

	require.NoError(t, manifest.Validate())

	for _, blob := range manifest.Blobs() {
		file, err := staging.OpenBlob(blob.Digest)
		require.NoError(t, err)

		data, err := io.ReadAll(file)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		require.Equal(t, blob, bundle.Blob{Digest: standin.Of(data).Digest(), Size: int64(len(data))})
	}

	return manifest, true
}

func TestAGeneratedBundleReadsBackAndAGarbledOneIsRefusedOrTheSame(t *testing.T) {
	manifests, refused := map[bool]int{}, 0

	for seed := range 3 {
		random, made, store := garble.Seeded(seed), standin.NewBundle(), storeIn(t)

		for range random.IntN(5) {
			made.PutFile("plugin"+garble.Text(random, "abc019._-", 0, 58), standin.Program(random.Int64N(5000)))
		}

		plain, path := bytesOf(t, made.File()), filepath.Join(t.TempDir(), "bundle")

		_, err := Read(t.Context(), bytes.NewReader(plain), store)
		require.NoError(t, err)
		require.NoError(t, WriteFile(t.Context(), path, made.Manifest, store))

		packed, err := os.ReadFile(path)
		require.NoError(t, err)

		read, taken := requireWhole(t, packed, storeIn(t))
		require.True(t, taken)
		require.Equal(t, made.Manifest, read)

		for range 10 {
			for _, file := range [][]byte{plain, packed} {
				if read, taken := requireWhole(t, garble.Bytes(random, file), store); taken {
					require.Equal(t, made.Manifest.Blobs(), read.Blobs())
				} else {
					refused++
				}
			}
		}

		encoded, err := json.Marshal(made.Manifest)
		require.NoError(t, err)

		for range 500 {
			manifests[requireCanonical(t, bytesOf(t, standin.Tar(standin.Entry{Name: manifestName, Content: standin.Of(garble.Bytes(random, encoded))})))]++
		}
	}

	require.Positive(t, refused)
	require.Len(t, manifests, 2, "some changes leave a manifest, and some do not")
}

func FuzzABundleThatIsTakenIsWhole(f *testing.F) {
	whole := bytesOf(f, standin.NewBundle().File())
	for _, content := range [][]byte{whole, whole[:5000], []byte(manifestName), {0x28, 0xb5, 0x2f, 0xfd}, nil} {
		f.Add(content)
	}

	staging := storeIn(f)

	f.Fuzz(func(t *testing.T, content []byte) {
		requireCanonical(t, content)
		requireWhole(t, content, staging)
	})
}
