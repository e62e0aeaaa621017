package installation_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/installation"
)

// runLine runs a join line where the only programs are a shell, and a stand-in for curl with this body.
func runLine(t *testing.T, line, curl string) (string, error) {
	t.Helper()

	folder := t.TempDir()
	require.NoError(t, os.Symlink("/bin/sh", filepath.Join(folder, "sh")))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "curl"), []byte("#!/bin/sh\n"+curl+"\n"), 0o700))

	command := exec.CommandContext(t.Context(), "/bin/sh", "-c", line)
	command.Env = []string{"PATH=" + folder}

	output, err := command.CombinedOutput()

	return string(output), err
}

func TestTheJoinLineHandsOverItsWordsUnchanged(t *testing.T) {
	line := installation.Address{URL: "https://[::1]:7443", Pin: "sha256//a+b="}.JoinLine("it's $a token")

	output, err := runLine(t, line, `printf '%s\n' "$@" >&2; echo 'echo "$HOSTLER_TOKEN"'`)
	require.NoError(t, err)
	assert.Equal(t, "-fsSgk\n--pinnedpubkey\nsha256//a+b=\nhttps://[::1]:7443/join\nit's $a token\n", output)
}

func TestTheJoinLineFailsWhenCurlDoes(t *testing.T) {
	_, err := runLine(t, installation.Address{URL: "https://127.0.0.1:7443", Pin: "sha256//a"}.JoinLine("token"), "exit 90")
	assert.EqualError(t, err, "exit status 1")
}
