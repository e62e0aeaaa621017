package bounded_test

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/bounded"
)

func TestInputIsReadUpToTheLimitAndRefusedPastIt(t *testing.T) {
	require.NoError(t, iotest.TestReader(&bounded.Reader{Source: strings.NewReader("whole"), Limit: 5}, []byte("whole")))

	_, err := bounded.ReadAll(iotest.DataErrReader(strings.NewReader("whole!")), 5)
	require.EqualError(t, err, "it is larger than the limit of 5 bytes")

	_, err = bounded.ReadFile("/dev/zero", 1<<20)
	assert.EqualError(t, err, "it is larger than the limit of 1 MiB")
}
