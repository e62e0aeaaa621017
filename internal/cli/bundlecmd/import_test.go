package bundlecmd_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
)

// exported builds a bundle in a home of its own and returns its file.
func exported(t *testing.T) (string, bundle.Manifest) {
	t.Helper()
	useNewHome(t)

	file := filepath.Join(t.TempDir(), "bundle.tar.zst")

	_, err := buildFrom(t, folderOf(t, release("v1.36.3", "amd64")), "--output", file)
	require.NoError(t, err)

	return file, stored(t)[0]
}

func TestABundleFileCarriesABundleToAnotherMachine(t *testing.T) {
	file, want := exported(t)
	dir := useNewHome(t)

	_, err := run(t, "import", file)
	require.NoError(t, err)
	assert.Equal(t, []bundle.Manifest{want}, stored(t))

	for _, blob := range want.Blobs() {
		assert.Len(t, storedBlob(t, dir, blob.Digest), int(blob.Size))
	}

	output, err := run(t, "import", file)
	require.NoError(t, err)
	assert.Contains(t, output, "is already stored")
}

func TestADecompressedBundleFileIsImportedToo(t *testing.T) {
	file, want := exported(t)
	useNewHome(t)

	compressed, err := os.ReadFile(file)
	require.NoError(t, err)

	plain, err := zstd.DecodeTo(nil, compressed)
	require.NoError(t, err)
	writeFile(t, file, plain)

	_, err = run(t, "import", file)
	require.NoError(t, err)
	assert.Equal(t, []bundle.Manifest{want}, stored(t))
}

func TestAnImportedBundleSitsBesideThatOfAnotherArchitecture(t *testing.T) {
	useNewHome(t)

	file := filepath.Join(t.TempDir(), "arm64.tar.zst")

	_, err := buildFrom(t, folderOf(t, release("v1.36.3", "arm64")),
		"--arch", "arm64", "--sysroot", sysrootOf(t, "arm64"), "--output", file)
	require.NoError(t, err)

	arm64 := stored(t)[0]
	_, amd64 := exported(t)

	_, err = run(t, "import", file)
	require.NoError(t, err)
	assert.Equal(t, []bundle.Manifest{amd64, arm64}, stored(t))
}

func TestAnImportOverwritesOtherContentOnlyWithReplace(t *testing.T) {
	file, want := exported(t)

	programs := release("v1.36.3", "amd64")
	patched := programs["kubelet"]
	patched.constants = "a fix"
	programs["kubelet"] = patched

	_, err := buildFrom(t, folderOf(t, programs), "--replace")
	require.NoError(t, err)

	_, err = run(t, "import", file)
	require.ErrorIs(t, err, bundle.ErrConflict)

	_, err = run(t, "import", file, "--replace")
	require.NoError(t, err)
	assert.Equal(t, []bundle.Manifest{want}, stored(t))
}

func TestABadFileIsRefusedAndLeavesNothing(t *testing.T) {
	file, manifest := exported(t)

	sound, err := os.ReadFile(file)
	require.NoError(t, err)

	decompressor, err := zstd.NewReader(bytes.NewReader(sound))
	require.NoError(t, err)
	t.Cleanup(decompressor.Close)

	compressor, err := zstd.NewWriter(nil)
	require.NoError(t, err)

	entries := unpack(t, decompressor)
	index, first, rest := entries[:1], entries[1], entries[2:]

	fileOf := func(parts ...[]tarEntry) []byte {
		return compressor.EncodeAll(pack(t, slices.Concat(parts...)...), nil)
	}
	withFirst := func(name string, content []byte) []byte { return fileOf(index, []tarEntry{{name, content}}, rest) }
	withIndex := func(text []byte) []byte { return fileOf([]tarEntry{{"manifest.json", text}}, entries[1:]) }
	edited := func(old, replacement string) []byte {
		return withIndex([]byte(strings.ReplaceAll(string(index[0].content), old, replacement)))
	}
	changed := func(change func(*bundle.Manifest)) []byte {
		copied := manifest
		copied.Files, copied.Images = slices.Clone(manifest.Files), slices.Clone(manifest.Images)
		change(&copied)

		text, err := json.Marshal(copied)
		require.NoError(t, err)

		return withIndex(text)
	}

	// The header of a zstd frame that asks for a window of 1 GiB, and an empty last block.
	hugeWindow := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 1, 0, 0}

	for name, test := range map[string]struct {
		content []byte
		want    string
	}{
		"empty":                {nil, "it is not a bundle file"},
		"not an archive":       {[]byte("<html>Sign in</html>"), "it is not a bundle file"},
		"another archive":      {fileOf(rest), "it is not a bundle file"},
		"cut in half":          {sound[:len(sound)/2], "cut short or damaged"},
		"cut by one byte":      {sound[:len(sound)-1], "cut short or damaged"},
		"a wrong checksum":     {append(slices.Clone(sound[:len(sound)-1]), ^sound[len(sound)-1]), "cut short or damaged"},
		"plain and cut short":  {pack(t, entries...)[:len(index[0].content)], "cut short or damaged"},
		"a huge window":        {hugeWindow, "window larger than the limit of 128 MiB"},
		"a blob missing":       {fileOf(index, rest), "it ends without " + manifest.PartWith(manifest.Blobs()[0].Digest)},
		"a blob twice":         {fileOf(entries, rest), "unexpected entry"},
		"a blob altered":       {withFirst(first.name, make([]byte, len(first.content))), "its digest is"},
		"a blob overlong":      {withFirst(first.name, make([]byte, 4<<20)), "it has 4194304 bytes"},
		"a path that escapes":  {withFirst("../../../escaped", first.content), `unexpected entry "../../../escaped"`},
		"endless padding":      {append(slices.Clone(sound), compressor.EncodeAll(make([]byte, 2<<20), nil)...), "goes on after the end"},
		"a huge manifest":      {withIndex(make([]byte, 2<<20)), "manifest is larger than the limit"},
		"a newer format":       {edited(`"formatVersion": 1`, `"formatVersion": 2`), "upgrade hostler"},
		"an unknown field":     {edited(`"source"`, `"origin"`), `unknown field "origin"`},
		"all relabelled":       {edited("v1.36.3", "v1.37.0"), "kubeadm: it is version v1.36.3, not v1.37.0"},
		"another architecture": {edited("amd64", "arm64"), "kubeadm: it is built for amd64, not arm64"},
		"an image relabelled":  {edited("3.6.8-0", "3.6.9-0"), `its archive names it ["registry.k8s.io/etcd:3.6.8-0"]`},
		"an image renamed":     {edited("ghcr.io", "own.test"), "it must be named ghcr.io/flannel-io/flannel:v0.28.11"},
		"only the bundle relabelled": {
			changed(func(m *bundle.Manifest) { m.Version = "v1.37.0" }), "kubeadm: it is version v1.36.3, not v1.37.0",
		},
		"one huge part": {
			changed(func(m *bundle.Manifest) { m.Files[0].Size = bundle.MaxBlobSize + 1 }), "kubeadm: it is larger than the limit of 2 GiB",
		},
		"huge content": {
			changed(func(m *bundle.Manifest) {
				for index := range m.Files {
					m.Files[index].Size = bundle.MaxBlobSize
				}
			}),
			"content is larger than the limit",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := useNewHome(t)
			bad := filepath.Join(t.TempDir(), "bad")
			writeFile(t, bad, test.content)

			_, err := run(t, "import", bad)
			require.ErrorContains(t, err, test.want)
			requireNothingKept(t, dir)
		})
	}
}
