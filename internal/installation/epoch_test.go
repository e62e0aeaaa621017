package installation_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/test/fixture"
)

func TestEachRestoreOfOneBackupStartsALaterEpoch(t *testing.T) {
	now := time.Now()

	restore := func(at time.Time) int64 {
		api := fixture.API()

		restored, err := installation.Ensure(t.Context(), api, now)
		require.NoError(t, err)
		require.NoError(t, restored.StartEpoch(t.Context(), api, at))

		restarted, err := installation.Ensure(t.Context(), api, at)
		require.NoError(t, err)
		assert.Equal(t, restored.Epoch, restarted.Epoch)

		return restarted.Epoch
	}

	assert.Greater(t, restore(time.Unix(0, 0)), int64(1), "with a clock that was never set")
	assert.Greater(t, restore(now.Add(time.Hour)), restore(now))
}
