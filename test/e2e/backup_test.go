//go:build e2e

package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/test/driver"
)

// restoreServer loses the server with all of its files, and starts another from a backup.
func (l lab) restoreServer(arguments ...string) {
	l.t.Helper()
	l.must("lab", "kill", "server")

	fresh := driver.Hostler{Binary: l.Binary, Home: l.Home.LabServer()}
	require.NoError(l.t, os.RemoveAll(string(fresh.Home)))
	require.NoError(l.t, os.Mkdir(string(fresh.Home), 0o700))

	_, err := fresh.Run(l.t.Context(), append([]string{"server", "restore"}, arguments...)...)
	require.NoError(l.t, err)

	l.must("lab", "start", "server")
}

func TestTheServerIsRestoredFromABackupAndScalesAPool(t *testing.T) {
	story := startLab(t, 4)
	safe := t.TempDir()
	file, keyFile := filepath.Join(safe, "hostler.backup"), filepath.Join(safe, "backup.key")

	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(keyFile, []byte(key.String()), 0o600))

	stateOf := func(host string) []string {
		return []string{"kubectl", "get", "host", host, "-o", "jsonpath={.status.state}"}
	}

	var (
		// reclaimed is the backup's worker, and later another Machine's. claimed was free in the backup.
		reclaimed, claimed string
		nodes              map[string]string
	)

	story.step("the cluster moves on from a backup", func(t *testing.T, lab lab) {
		for host, role := range map[string]string{"host-1": "member", "host-2": "worker"} {
			lab.must("host", "label", host, "role="+role)
		}

		lab.must("cluster", "create", "demo", "--workers", "1", "--virtual-ip", virtualIP,
			"--control-plane-hosts", "role=member", "--hosts", "role=worker")
		reclaimed, claimed = "host-2", "host-3"

		lab.must("host", "label", claimed, "role=worker")
		assert.Contains(t, lab.must("server", "backup", file, "--key", key.Recipient().String()), "encrypted for 1 key")

		lab.must("pool", "scale", "demo", "workers", "0", "--yes")
		lab.until("Free", stateOf(reclaimed)...)
		lab.must("pool", "scale", "demo", "workers", "2")
		require.ElementsMatch(t, []string{reclaimed, claimed}, lab.hostsOf("demo", "workers"))

		nodes = lab.readyNodes("demo")
	})

	story.step("the server is lost, and restored into an empty folder", func(_ *testing.T, lab lab) {
		lab.restoreServer(file, "--key", keyFile)
	})

	story.step("it is paused, and shows where the hosts differ", func(t *testing.T, lab lab) {
		plan := lab.must("server", "settle", "--dry-run")
		t.Log(plan)

		assert.Contains(t, plan, "Cluster default/demo resumes.")
		assert.Contains(t, plan, reclaimed+" was claimed anew since")
		assert.Contains(t, plan, "default/"+claimed+" was claimed since")
		assert.Contains(t, plan, "There is no bundle")
		assert.NotContains(t, plan, "Cannot be undone")
		assert.Contains(t, lab.must("cluster", "show", "demo"), "hostler server settle")
	})

	story.step("settling resumes, and touches no node", func(t *testing.T, lab lab) {
		lab.must("bundle", "build", "--from", "source")
		lab.must("server", "settle", "--yes")

		for _, host := range []string{reclaimed, claimed} {
			lab.until("Quarantined", stateOf(host)...)
		}

		// The pool makes up for the Machine that was forgotten.
		lab.must("host", "label", "host-4", "role=worker")
		lab.must("pool", "scale", "demo", "workers", "1")
		require.Equal(t, []string{"host-4"}, lab.hostsOf("demo", "workers"))

		after := lab.readyNodes("demo")
		delete(after, "host-4")
		assert.Equal(t, nodes, after)
		assert.NotContains(t, lab.kubectl("demo", "get", "nodes"), "SchedulingDisabled")
	})

	story.step("a host that was claimed since is released, and the pool grows onto it", func(t *testing.T, lab lab) {
		lab.must("host", "release", claimed, "--yes")
		lab.must("pool", "scale", "demo", "workers", "2")

		assert.ElementsMatch(t, []string{"host-4", claimed}, lab.hostsOf("demo", "workers"))
		assert.NotEqual(t, nodes[claimed], lab.readyNodes("demo")[claimed])
	})
}

func TestTheServerIsRestoredFromABackupThatLacksAMember(t *testing.T) {
	story, file := startLab(t, 4), filepath.Join(t.TempDir(), "hostler.backup")
	first := []string{"host-1", "host-2", "host-3"}

	story.step("a member is replaced after a backup", func(t *testing.T, lab lab) {
		for _, host := range first {
			lab.must("host", "label", host, "role=member")
		}

		lab.must("cluster", "create", ha, "--control-planes", "3", "--workers", "0", "--virtual-ip", virtualIP, "--hosts", "role=member")
		lab.must("server", "backup", file)
		lab.writeData()

		lab.must("host", "label", "host-3", "role-")
		lab.must("host", "label", "host-4", "role=member")
		lab.must("host", "release", "host-3", "--yes")
		require.Contains(t, lab.members(3, "host-3"), "host-4")
	})

	story.step("the restored server makes up for it, and the unknown member leaves when told to", func(t *testing.T, lab lab) {
		lab.restoreServer(file)
		lab.must("bundle", "build", "--from", "source")

		plan := lab.must("server", "settle", "--yes")
		assert.Contains(t, plan, "host-3 was released since")
		assert.Contains(t, plan, "default/host-4 was claimed since")

		lab.until("host-3", "kubectl", "get", "controlplane", haControlPlane, "-o", "jsonpath={.status.etcd.members[?(@.healthy==true)].name}")
		lab.must("host", "release", "host-4", "--yes")

		assert.Equal(t, first, lab.members(3, "host-4"))
		lab.assertData()
	})
}
