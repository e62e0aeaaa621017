package integration_test

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/wire"
)

func TestARestoredServerRepeatsNoOrderUntilItIsSettled(t *testing.T) {
	t.Parallel()

	own := ownServer(t)
	require.NoError(t, own.start())

	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)

	keyFile := string(own.dir) + ".key"
	require.NoError(t, os.WriteFile(keyFile, []byte("\ufeff# ours\r\n"+key.String()), 0o644))

	tenant := tenantOf(t, own)
	token, host := tenant.token(1, time.Hour), tenant.connected("host")

	// The backup has an order to wipe the host.
	tenant.must("cluster", "create", "demo", "--no-wait")
	host.install()
	tenant.must("cluster", "delete", "demo", "--yes", "--no-wait")
	before := host.awaitAssignment(func(assignment *wire.Assignment) bool { return assignment.GetRelease() != nil })

	var file string

	tenant.must("server", "schedule", "--every", "1h", "--key", keyFile)
	eventually(t, func(c *assert.CollectT) {
		file = regexp.MustCompile(`\S+\.backup\.age`).FindString(tenant.must("server", "schedule"))
		require.NotEmpty(c, file)
	})

	late := tenant.newMachine("late")
	require.NoError(t, late.enrol(token))
	require.NoError(t, host.renew())

	own.stop(t, syscall.SIGKILL)
	tenant.refuses("is not empty", "server", "restore", file, "--key", keyFile)

	content, err := os.ReadFile(file)
	require.NoError(t, err)

	file, cut := string(own.dir)+".backup", string(own.dir)+".cut"
	require.NoError(t, os.WriteFile(file, content, 0o644))
	require.NoError(t, os.WriteFile(cut, content[:len(content)-1], 0o644))
	require.NoError(t, os.Rename(own.dir.Bundles(), string(own.dir)+".bundles"))

	old, err := filepath.Glob(filepath.Join(string(own.dir), "*"))
	require.NoError(t, err)

	for _, path := range old {
		require.NoError(t, os.RemoveAll(path))
	}

	tenant.refuses("cut short", "server", "restore", cut, "--key", keyFile)

	left, err := os.ReadDir(string(own.dir))
	require.NoError(t, err)
	require.Empty(t, left)

	assert.Contains(t, tenant.must("server", "restore", file, "--key", keyFile), "--advertise "+own.gateway)
	require.NoError(t, os.Rename(string(own.dir)+".bundles", own.dir.Bundles()))
	require.NoError(t, own.start())

	host = host.attach()
	assert.Nil(t, host.awaitAssignment(func(*wire.Assignment) bool { return true }).GetOrder())
	require.ErrorContains(t, late.renew(), "run a new join line")
	require.Error(t, tenant.newMachine("third").enrol(token), "the token was spent after the backup")

	unasked := tenant.hostler("server", "settle")
	assert.Contains(t, unasked.stderr, "pass --yes")
	assert.Contains(t, unasked.stdout, "Cannot be undone: host is on its way out, and is wiped.")
	assert.Contains(t, unasked.stdout, tenant.namespace+"/late was enrolled since")
	assert.Contains(t, unasked.stdout, "Restart it with --advertise")
	assert.Nil(t, host.assignment.Load().GetOrder())
	assert.NotContains(t, own.log(), "The restore is settled")

	tenant.must("server", "settle", "--yes")

	after := host.awaitAssignment(func(assignment *wire.Assignment) bool { return assignment.GetRelease() != nil })
	assert.Greater(t, after.GetEpoch(), before.GetEpoch())
	assert.Contains(t, tenant.must("server", "settle"), "nothing to settle")
}
