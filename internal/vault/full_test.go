package vault_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"hostler.dev/hostler/test/isolated"
)

func TestMain(m *testing.M) { isolated.Main(m) }

func TestASnapshotLeavesRoomForTheServersOwnData(t *testing.T) {
	keeper := newVault(t)

	require.NoError(t, os.Mkdir(keeper.Folder, 0o700))
	require.NoError(t, unix.Mount("tmpfs", keeper.Folder, "tmpfs", 0, "size=513m"))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(keeper.Folder, unix.MNT_DETACH)) })

	_, err := keep(t, keeper, attempted("a", nil), whole())
	require.NoError(t, err)

	intake, err := keeper.Receive()
	require.NoError(t, err)

	for written := 0; err == nil && written < 100; written++ {
		_, err = intake.Write(make([]byte, 32<<10))
	}

	require.ErrorContains(t, err, "the server's disk has less than 512 MiB free")

	intake.Close()
	assert.Len(t, files(t, keeper), 2, "nothing is left of the one that failed")
}
