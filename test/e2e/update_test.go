//go:build e2e

package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/test/driver"
)

// muteAgent passes for a program, and never connects.
const muteAgent = "#!/bin/sh\ntest \"$1\" = version\n"

func TestAgentsUpdateThemselvesAndFallBack(t *testing.T) {
	built, err := driver.New("../..", "")
	require.NoError(t, err)

	// The server hands out the agent that is beside it.
	folder, hosts := t.TempDir(), []string{"host-1", "host-2", "host-3"}
	put := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o755))
	}
	take := func(name string) string {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(built.Binary), name))
		require.NoError(t, err)

		return string(content)
	}

	agent := take("hostler-agent")
	put("hostler", take(filepath.Base(built.Binary)))
	put("hostler-agent", agent)
	t.Setenv("HOSTLER_BIN", filepath.Join(folder, "hostler"))

	lab := startLab(t, len(hosts))
	lab.must("cluster", "create", "demo", "--workers", "1", "--virtual-ip", virtualIP)

	nodes := lab.readyNodes("demo")
	serve := func(content string) {
		lab.must("lab", "kill", "server")
		put("hostler-agent", content)
		lab.must("lab", "start", "server")
	}

	serve(muteAgent)
	lab.until("did not connect within 1m0s", "kubectl", "get", "hosts", "-o", "jsonpath={.items[*].status.agentFailure.message}")

	var tried []string

	for _, host := range hosts {
		if strings.Contains(lab.on(host, "cat /var/lib/hostler/work.log 2>/dev/null || true"), "updating the agent") {
			tried = append(tried, host)
		}
	}

	require.Len(t, tried, 1)
	assert.NotContains(t, lab.hostsOf("demo", "control-plane"), tried[0])
	assert.Contains(t, lab.must("host", "show", tried[0]), "fell back")

	newer := agent + "a newer build"
	serve(newer)

	for _, host := range hosts {
		lab.until(fmt.Sprintf("%x", sha256.Sum256([]byte(newer))), "kubectl", "get", "host", host, "-o", "jsonpath={.status.facts.agentDigest}")
		lab.until("none left", "lab", "exec", host, "--", "sh", "-c", "ls /usr/local/bin /etc/systemd/system | grep 'agent[-.][upn]' || echo none left")
	}

	lab.until("ok", "cluster", "kubectl", "demo", "get", "--raw", "/readyz")
	assert.Equal(t, nodes, lab.readyNodes("demo"))
}
