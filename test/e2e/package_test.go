//go:build e2e

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// asServer runs a command on the host that has the package, as the manual says.
const asServer = "cd /; runuser --user hostler -- env HOME=/var/lib/hostler-server hostler "

func (l lab) copyTo(host, source, target string) {
	l.t.Helper()

	file, err := os.Open(source)
	require.NoError(l.t, err)

	defer func() { _ = file.Close() }()

	command := l.Command(l.t.Context(), "lab", "exec", host, "--", "install", "-m", "644", "/dev/stdin", target)
	command.Stdin = file

	output, err := command.CombinedOutput()
	require.NoError(l.t, err, "%s", output)
}

func TestTheDebianPackageMakesACluster(t *testing.T) {
	lab, bundleFile := startLab(t, 3, "--no-server"), filepath.Join(t.TempDir(), "bundle.tar.zst")

	packages, err := filepath.Glob("../../dist/hostler_*.deb")
	require.NoError(t, err)
	require.Len(t, packages, 1, "`make e2e-full` writes it")

	lab.must("bundle", "build", "--from", "source", "--output", bundleFile)
	lab.copyTo("host-1", bundleFile, "/srv/bundle.tar.zst")
	lab.copyTo("host-1", packages[0], "/srv/hostler.deb")

	lab.on("host-1", `dpkg --install /srv/hostler.deb
		echo 'HOSTLER_FLAGS="--advertise https://host-1.lab.test:7443"' > /etc/default/hostler
		systemctl enable --now hostler`)
	lab.until("Hostler is ready", "lab", "exec", "host-1", "--", "journalctl", "--unit", "hostler")
	lab.on("host-1", asServer+"bundle import /srv/bundle.tar.zst")

	line := lab.on("host-1", asServer+"token create --uses 2")
	lab.on("host-2", line)
	lab.on("host-3", line)

	lab.on("host-1", asServer+"cluster create packaged --workers 1 --yes")
	assert.Equal(t, 2, strings.Count(lab.on("host-1", asServer+"cluster kubectl packaged get nodes"), " Ready "))
	lab.on("host-1", asServer+"doctor")

	lab.on("host-1", "dpkg --remove hostler")
	assert.Equal(t, "kept", lab.on("host-1", "pgrep -lx hostler || true; test -d /var/lib/hostler-server/.hostler/server/etcd && echo kept"))
}
