//go:build e2e

package lab_test

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	hostlerlab "hostler.dev/hostler/internal/lab"
)

func TestNetworkJoinsTheHostsAndLeadsNowhereElse(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 2)
	lab.on("host-2", "systemd-run", "--service-type=forking", "busybox", "httpd", "-p", "8080", "-h", "/etc")

	t.Run("hosts reach each other by name", func(t *testing.T) {
		assert.Equal(t, "host-2", lab.in(t).on("host-1", "curl", "--silent", "--fail", "http://host-2:8080/hostname"))
	})

	t.Run("other names do not exist", func(t *testing.T) {
		assert.Contains(t, lab.run("exec", "host-1", "--", "busybox", "nslookup", "absent.test").stdout, "NXDOMAIN")
	})

	t.Run("the gateway has no way out", func(t *testing.T) {
		lab := lab.in(t)
		assert.Contains(t, lab.on("host-1", "ip", "route", "show", "default"), "via 10.77.0.1")

		// Below the headings are a route for each bridge, and the lab's links with any tunnels that the kernel puts in every namespace.
		routes := strings.Split(lab.on("server", "cat", "/proc/net/route"), "\n")[1:]
		assert.Len(t, routes, 2)

		for _, route := range routes {
			assert.Regexp(t, `^lab[01]\t00004[DE]0A\t00000000\t`, route, "10.77.0.0 and 10.78.0.0 need no gateway")
		}

		for _, line := range strings.Split(lab.on("server", "cat", "/proc/net/dev"), "\n")[2:] {
			assert.Regexp(t, `^\s*(lo|lab[01]|veth1[12]|(sit|tunl|gre|gretap|erspan|ip6tnl|ip_vti|ip6_vti|ip6gre)0):`, line)
		}
	})

	t.Run("a forwarded port leads from the machine's loopback to a host", func(t *testing.T) {
		local, err := hostlerlab.Forward(t.Context(), lab.dir, "10.77.0.12:8080")
		require.NoError(t, err)
		require.Regexp(t, `^127\.0\.0\.1:\d+$`, local)

		again, err := hostlerlab.Forward(t.Context(), lab.dir, "10.77.0.12:8080")
		require.NoError(t, err)
		assert.Equal(t, local, again)

		response, err := http.Get("http://" + local + "/hostname")
		require.NoError(t, err)

		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, "host-2\n", string(body))
	})
}

func TestImagesAreServedToHostsAddedLater(t *testing.T) {
	t.Parallel()

	lab := startLab(t, 0)

	image, err := random.Image(1024, 2)
	require.NoError(t, err)

	config, err := image.ConfigName()
	require.NoError(t, err)

	archive := filepath.Join(t.TempDir(), "app.tar")
	require.NoError(t, tarball.WriteToFile(archive, name.MustParseReference("registry.test/team/app:v1"), image))

	lab.must("load", archive)
	lab.must("add", "late", "--no-enrol")

	const registry = "http://10.77.0.1:5000"

	assert.Contains(t, lab.on("late", "cat", "/etc/containerd/certs.d/_default/hosts.toml"), registry)
	assert.Contains(t, lab.on("late", "curl", "--silent", registry+"/v2/team/app/manifests/v1?ns=registry.test"), config.String())
	assert.Contains(t, lab.on("late", "curl", "--silent", registry+"/v2/busybox/manifests/latest?ns=lab.test"), `"layers"`)
}
