package backup_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/test/isolated"
)

func TestMain(m *testing.M) { isolated.Main(m) }

var manifest = backup.Manifest{
	Taken: time.Unix(1e9, 0).UTC(), Build: "v1", Advertised: "https://hostler.test:7443", Files: map[string][]byte{"ca.pem": []byte("a key")},
}

// snapshot returns random bytes that end in their hash, as etcd's do.
func snapshot(size int) []byte {
	database := make([]byte, size)
	_, _ = rand.Read(database)
	sum := sha256.Sum256(database)

	return append(database, sum[:]...)
}

func newKey(t *testing.T) *age.X25519Identity {
	t.Helper()

	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)

	return key
}

func written(t *testing.T, content []byte, recipients ...age.Recipient) []byte {
	t.Helper()

	var file bytes.Buffer
	require.NoError(t, backup.Write(&file, manifest, bytes.NewReader(content), recipients))

	return file.Bytes()
}

func refusal(file []byte, identities ...age.Identity) error {
	_, err := backup.Read(bytes.NewReader(file), identities, io.Discard)

	return err
}

func TestABackupReadsBackWithAnyOfItsKeys(t *testing.T) {
	content, first, second := snapshot(300<<10), newKey(t), newKey(t)
	sealed := written(t, content, first.Recipient(), second.Recipient())

	for _, test := range []struct {
		file []byte
		keys []age.Identity
	}{{written(t, content), nil}, {sealed, []age.Identity{first}}, {sealed, []age.Identity{newKey(t), second}}} {
		var copied bytes.Buffer

		read, err := backup.Read(bytes.NewReader(test.file), test.keys, &copied)
		require.NoError(t, err)
		assert.Equal(t, manifest, read)
		assert.True(t, bytes.Equal(content, copied.Bytes()))
	}
}

func TestABackupThatIsCutOrAlteredAnywhereIsRefused(t *testing.T) {
	key := newKey(t)

	for _, test := range []struct {
		file []byte
		keys []age.Identity
	}{{written(t, snapshot(16)), nil}, {written(t, snapshot(16), key.Recipient()), []age.Identity{key}}} {
		require.NoError(t, refusal(test.file, test.keys...))

		for at := range test.file {
			altered := slices.Clone(test.file)
			altered[at] ^= 1

			require.Error(t, refusal(altered, test.keys...), "altered at %d", at)
			require.Error(t, refusal(test.file[:at], test.keys...), "cut at %d", at)
		}

		require.ErrorContains(t, refusal(test.file[:len(test.file)-40], test.keys...), "cut short or was altered")
		require.ErrorContains(t, refusal(append(test.file, '\n'), test.keys...), "cut short or was altered")
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	key := newKey(t)
	plain, sealed := written(t, snapshot(16)), written(t, snapshot(16), key.Recipient())

	assert.ErrorContains(t, refusal(sealed), "it is encrypted")
	assert.ErrorContains(t, refusal(sealed, newKey(t)), "for another key")
	assert.ErrorContains(t, refusal(plain, key), "not encrypted")
	assert.ErrorContains(t, refusal(nil), "cut short")
	assert.ErrorContains(t, refusal(make([]byte, 1<<20)), "not a backup of a Hostler server")
	assert.ErrorContains(t, refusal([]byte("hostler-backup 2\nanything")), "format 2, and this build reads up to 1; use a newer hostler")
}

func TestWhatIsReadBeforeTheHashHasALimitThatNoBackupPasses(t *testing.T) {
	bomb := bytes.NewBufferString("hostler-backup 1\n")
	packed := gzip.NewWriter(bomb)

	_, err := packed.Write(make([]byte, 2<<20))
	require.NoError(t, err)
	require.NoError(t, packed.Close())

	assert.ErrorContains(t, refusal(append(bomb.Bytes(), make([]byte, 64)...)), "its manifest: it is larger than the limit of 1 MiB")
	assert.ErrorContains(t, refusal(append([]byte("age-encryption.org/v1\n"), make([]byte, 2<<20)...), newKey(t)), "limit of 1 MiB")

	large := backup.Manifest{Files: map[string][]byte{"a": make([]byte, 1<<20)}}
	assert.ErrorContains(t, backup.Write(io.Discard, large, bytes.NewReader(snapshot(16)), nil), "limit of 1 MiB")

	key, err := age.GenerateHybridIdentity()
	require.NoError(t, err)

	crowd := slices.Repeat([]age.Recipient{key.Recipient()}, 700)
	assert.ErrorContains(t, backup.Write(io.Discard, manifest, bytes.NewReader(snapshot(16)), crowd), "700 keys take more than the limit")
}

func sourceOf(content []byte) backup.Source {
	return func(context.Context) (backup.Manifest, io.ReadCloser, error) {
		return manifest, io.NopCloser(bytes.NewReader(content)), nil
	}
}

func TestAFailedBackupLeavesTheLastGoodOne(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "hostler.backup")

	require.NoError(t, unix.Mount("tmpfs", folder, "tmpfs", 0, "size=256k"))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	require.NoError(t, sourceOf(snapshot(1<<10)).Save(t.Context(), path, nil))

	good, err := os.ReadFile(path)
	require.NoError(t, err)

	for _, keys := range [][]string{nil, {newKey(t).Recipient().String()}} {
		require.ErrorContains(t, sourceOf(snapshot(1<<20)).Save(t.Context(), path, keys), "the disk that holds "+folder+" is full")
	}

	require.ErrorContains(t, sourceOf(snapshot(1 << 10)[:1000]).Save(t.Context(), path, nil), "etcd's snapshot does not end in its hash")

	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Len(t, left, 1)

	found, err := left[0].Info()
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), found.Mode())

	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, good, after)
}
