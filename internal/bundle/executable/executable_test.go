package executable_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/executable"
	"hostler.dev/hostler/test/standin"
)

func TestASectionPastTheLimitIsRefusedUnread(t *testing.T) {
	start, err := io.ReadAll(io.LimitReader(standin.Program(128<<20+1).Open(), 4096))
	require.NoError(t, err)

	program, err := executable.Parse(bytes.NewReader(start), bundle.ArchAMD64)
	require.NoError(t, err)

	_, err = program.Version(bundle.ComponentPause)
	assert.EqualError(t, err, `its section ".rodata": it is larger than the limit of 128 MiB`)
}
