package archive

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
)

// withoutPrograms is a bundle file that is whole, but for having text in the place of every program.
func withoutPrograms(f *testing.F) []byte {
	store, err := bundle.Open(f.TempDir())
	require.NoError(f, err)

	blob, err := store.WriteBlob(strings.NewReader("text"))
	require.NoError(f, err)

	manifest := bundle.Manifest{FormatVersion: bundle.FormatVersion, Version: "v1.36.3", Arch: bundle.ArchAMD64, Source: bundle.SourceDirectory}

	for _, part := range bundle.Parts() {
		if bundle.IsComponent(part) {
			image := bundle.Image{Component: part, Ref: "registry.k8s.io/" + part + ":v1.36.3", Digest: blob.Digest, Size: blob.Size}
			manifest.Images = append(manifest.Images, image)
		} else {
			manifest.Files = append(manifest.Files, bundle.File{Name: part, Kind: bundle.KindOf(part), Digest: blob.Digest, Size: blob.Size})
		}
	}

	var packed bytes.Buffer

	require.NoError(f, write(f.Context(), tar.NewWriter(&packed), manifest, store))

	return packed.Bytes()
}

func FuzzNoFileWithoutProgramsPassesForABundle(f *testing.F) {
	whole := withoutPrograms(f)
	for _, content := range [][]byte{whole, whole[:len(whole)/2], []byte(manifestName), {0x28, 0xb5, 0x2f, 0xfd}, nil} {
		f.Add(content)
	}

	staging, err := bundle.Open(f.TempDir())
	require.NoError(f, err)

	f.Fuzz(func(t *testing.T, content []byte) {
		_, err := Read(t.Context(), bytes.NewReader(content), staging)
		require.Error(t, err)

		if manifest, err := readManifest(tar.NewReader(bytes.NewReader(content))); err == nil {
			encoded, err := json.Marshal(manifest)
			require.NoError(t, err)

			again, err := bundle.ParseManifest(encoded)
			require.NoError(t, err)
			require.True(t, again.SameContent(manifest))
			require.GreaterOrEqual(t, manifest.Size(), int64(0))
		}
	})
}
