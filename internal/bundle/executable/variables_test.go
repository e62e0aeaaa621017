package executable

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The other tests of version checks, in bundlecmd, use made-up executables. This one holds their
// assumptions against the real linker.
func TestTheLinkersStampIsToldFromOtherStrings(t *testing.T) {
	const code = `package main

var version, other = "unknown", "v9.9.9"

func main() { println(version, other) }
`

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(code), 0o644))

	build := exec.CommandContext(t.Context(), "go", "build", "-o", "program", "-ldflags=-s -w -X main.version=1.5.3", "main.go")
	build.Dir = dir
	build.Env = append(build.Environ(), "GOOS=linux")

	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))

	content, err := os.ReadFile(filepath.Join(dir, "program"))
	require.NoError(t, err)

	program, err := Parse(bytes.NewReader(content), runtime.GOARCH)
	require.NoError(t, err)

	fromFlags, err := program.Version("runc")
	require.NoError(t, err)
	assert.Equal(t, "v1.5.3", fromFlags)

	fromData, err := program.variableVersions(runc)
	require.NoError(t, err)
	assert.Equal(t, []string{"v1.5.3"}, fromData)
}
