package disk

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderIsSurveyedUpToTheLimitAndNoFurther(t *testing.T) {
	host := Disk{Root: t.TempDir()}
	require.NoError(t, os.Mkdir(host.Path("/full"), 0o700))

	for i := range maxEntries {
		require.NoError(t, os.WriteFile(host.Path("/full/"+strconv.Itoa(i)), nil, 0o600))
	}

	_, err := host.Survey("/full")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(host.Path("/full/more"), nil, 0o600))

	_, err = host.Survey("/full")
	assert.ErrorContains(t, err, "more than 5000 files")
}
