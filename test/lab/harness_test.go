//go:build e2e

// Package lab_test checks the lab itself, on bare hosts. It needs root, and bin/hostler or $HOSTLER_BIN.
package lab_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/control"
)

const (
	patience = time.Minute
	tick     = 50 * time.Millisecond
)

// testLab drives the lab of a temporary state folder through the binary.
type testLab struct {
	t      *testing.T
	binary string
	dir    home.Dir
}

type result struct {
	stdout, stderr string
	code           int
}

func newLab(t *testing.T) testLab {
	t.Helper()

	binary, err := filepath.Abs(cmp.Or(os.Getenv("HOSTLER_BIN"), "../../bin/hostler"))
	require.NoError(t, err)
	require.FileExists(t, binary, "run `make build`, or set HOSTLER_BIN")

	// The name is hard on mount options and, with its length, on socket addresses.
	lab := testLab{t: t, binary: binary, dir: home.Dir(filepath.Join(t.TempDir(), "a, b: "+strings.Repeat("c", 100)))}
	t.Cleanup(func() { lab.must("down") })

	return lab
}

func startLab(t *testing.T, hosts int) testLab {
	t.Helper()

	lab := newLab(t)
	lab.must("up", "--no-server", "--hosts", strconv.Itoa(hosts))

	return lab
}

// in returns the same lab, reporting to a subtest.
func (l testLab) in(t *testing.T) testLab {
	l.t = t

	return l
}

func (l testLab) command(arguments ...string) *exec.Cmd {
	command := exec.Command(l.binary, append([]string{"lab"}, arguments...)...)
	command.Env = append(os.Environ(), home.Variable+"="+string(l.dir))

	return command
}

func (l testLab) run(arguments ...string) result {
	var stdout, stderr bytes.Buffer

	command := l.command(arguments...)
	command.Stdout, command.Stderr = &stdout, &stderr

	if err := command.Run(); command.ProcessState == nil {
		return result{stderr: err.Error(), code: -1}
	}

	return result{strings.TrimSpace(stdout.String()), stderr.String(), command.ProcessState.ExitCode()}
}

func (l testLab) must(arguments ...string) string {
	l.t.Helper()

	outcome := l.run(arguments...)
	require.Zero(l.t, outcome.code, "lab %v: %s\n%s", arguments, outcome.stdout, outcome.stderr)

	return outcome.stdout
}

func (l testLab) on(host string, arguments ...string) string {
	l.t.Helper()

	return l.must(append([]string{"exec", host, "--"}, arguments...)...)
}

func (l testLab) write(host, path, content string) {
	l.t.Helper()

	l.on(host, "sh", "-c", `echo "$1" > "$0"`, path, content)
}

func (l testLab) refuses(reason string, arguments ...string) {
	l.t.Helper()

	outcome := l.run(arguments...)
	assert.NotZero(l.t, outcome.code, "lab %v", arguments)
	assert.Contains(l.t, outcome.stderr, reason)
}

// states maps each member's name to its state. It is empty when the lab does not answer.
func (l testLab) states() map[string]control.State {
	states := map[string]control.State{}

	var members []control.Member
	if json.Unmarshal([]byte(l.run("list", "-o", "json").stdout), &members) == nil {
		for _, member := range members {
			states[member.Name] = member.State
		}
	}

	return states
}

func (l testLab) await(host string, state control.State) {
	l.t.Helper()

	require.Eventually(l.t, func() bool { return l.states()[host] == state }, patience, tick, "%s is not %s", host, state)
}

func read(t *testing.T, path string) string {
	t.Helper()

	content, err := os.ReadFile(path)
	require.NoError(t, err)

	return strings.TrimSpace(string(content))
}
