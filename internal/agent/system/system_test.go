package system_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/system"
)

func TestProgramsGetNeitherTheAgentsPathNorItsProxy(t *testing.T) {
	t.Setenv("PATH", "")
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")

	var output strings.Builder

	require.NoError(t, system.Linux{}.Run(t.Context(), &output, "env"))
	require.Equal(t, "PATH="+strings.Join(system.SearchPath(), ":")+"\nLC_ALL=C\n", output.String())
}

// cancelOnOutput ends a command once it has shown that it runs.
type cancelOnOutput context.CancelFunc

func (c cancelOnOutput) Write(content []byte) (int, error) {
	c()

	return len(content), nil
}

func TestProgramEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	err := system.Linux{}.Run(ctx, cancelOnOutput(cancel), "sh", "-c", "echo running; exec tail -f /dev/null")
	require.ErrorContains(t, err, "killed")
}

func TestOnlyExitStatusFiveMeansThatAUnitIsMissing(t *testing.T) {
	require.True(t, system.UnitMissing(system.Linux{}.Run(t.Context(), io.Discard, "sh", "-c", "exit 5")))
	require.False(t, system.UnitMissing(system.Linux{}.Run(t.Context(), io.Discard, "sh", "-c", "exit 1")))
}
