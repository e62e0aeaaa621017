package backup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hostler.dev/hostler/internal/backup"
)

func keyFile(t *testing.T, content string) string {
	t.Helper()

	path := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))

	return path
}

func TestAKeyFileWorksHoweverItWasSaved(t *testing.T) {
	key := newKey(t)
	public := key.Recipient().String()
	clean := "# created: 2030-01-02T03:04:05Z\n# public key: " + public + "\n" + key.String() + "\n"

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)

	for name, content := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": wide, "a mark before a comment": "\ufeff" + clean,
		"a mark and no final newline": "\ufeff" + key.String(), "spaces and a comment": "\n  " + key.String() + " # ours\n\n",
	} {
		keys, err := backup.ReadKeys(keyFile(t, content))
		require.NoError(t, err, name)
		assert.Equal(t, []string{public}, keys.Public, name)
		assert.NoError(t, refusal(written(t, snapshot(16), key.Recipient()), keys.Secret...), name)
	}

	keys, err := backup.ReadKeys(public, keyFile(t, "Public key: "+public+"\r\n"))
	require.NoError(t, err)
	assert.Equal(t, backup.Keys{Public: []string{public, public}}, keys)
}

func TestABadKeyIsRefusedAndNotRepeated(t *testing.T) {
	secret := newKey(t).String()

	for argument, cause := range map[string]string{
		secret:                                 "put a secret key into a file",
		keyFile(t, "# a\n"+secret[:60]):        "line 2: this is not a whole key",
		keyFile(t, "ssh-ed25519 AAAA a@b"):     "SSH keys",
		keyFile(t, "# nothing\n"):              "holds no key",
		filepath.Join(t.TempDir(), "age1.key"): "no such file",
		"/dev/zero":                            "larger than the limit of 1 MiB",
		"age1short":                            "not a whole key",
	} {
		_, err := backup.ReadKeys(argument)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), secret[16:40])
	}
}

func TestAPostQuantumKeyWorksAloneAndNotBesideAClassicOne(t *testing.T) {
	hybrid, err := age.GenerateHybridIdentity()
	require.NoError(t, err)

	keys, err := backup.ReadKeys(keyFile(t, hybrid.String()))
	require.NoError(t, err)

	recipients, err := backup.Recipients(keys.Public)
	require.NoError(t, err)
	require.NoError(t, refusal(written(t, snapshot(16), recipients...), keys.Secret...))

	_, err = backup.Recipients(append(keys.Public, newKey(t).Recipient().String()))
	assert.ErrorContains(t, err, "incompatible recipients")
}
