package integration_test

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
)

func TestDataSurvivesARestartAndAKill(t *testing.T) {
	t.Parallel()

	own := ownServer(t)
	require.NoError(t, own.start())

	tenant := tenantOf(t, own)
	before, err := installation.ReadAddress(t.Context(), own.api)
	require.NoError(t, err)

	token, first := tenant.token(2, time.Hour), tenant.connected("first")

	require.Zero(t, own.stop(t, syscall.SIGTERM), own.log())
	require.NoError(t, own.start())

	second := tenant.newMachine("second")
	require.NoError(t, second.enrol(token), "a token from before the restart")

	own.stop(t, syscall.SIGKILL)
	require.NoError(t, own.start())

	after, err := installation.ReadAddress(t.Context(), own.api)
	require.NoError(t, err)
	assert.Equal(t, installation.Address{URL: own.gateway, Pin: before.Pin, Version: before.Version}, after)

	require.NoError(t, second.renew(), "a certificate from just before the kill")
	require.NoError(t, tenant.newMachine("third").enrol(token))
	require.ErrorContains(t, tenant.newMachine("fourth").enrol(token), "spent")

	// This takes the webhooks on their new port, the controllers and the gateway.
	tenant.must("cluster", "create", "demo", "--no-wait")
	assert.True(t, first.attach().install().GetControlPlane())
}

func TestASecondServerOnTheSameFolderIsRefused(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	tenant.refuses("another server is running on "+tenant.dir.Server(), onLoopback...)
	assert.Equal(t, "[]\n", tenant.must("host", "list", "-o", "json"), "the first server and its kubeconfig are unharmed")
}

func TestTheAPIRefusesACallerWithNoCredential(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.enrolled("host")

	anonymous, err := rest.HTTPClientFor(rest.AnonymousClientConfig(tenant.config))
	require.NoError(t, err)

	require.True(t, host.trust.AppendCertsFromPEM(tenant.config.CAData))

	for name, caller := range map[string]*http.Client{"no certificate": anonymous, "a host's certificate": host.client()} {
		for _, path := range []string{"/version", "/api/v1/secrets", "/apis/hostler.dev/v1alpha1/hosts"} {
			status, _ := get(tenant, caller, tenant.config.Host+path)
			assert.Equal(t, http.StatusUnauthorized, status, "%s with %s", path, name)
		}
	}
}

func TestEtcdAndTheCredentialAreClosedToOtherUsers(t *testing.T) {
	t.Parallel()

	dir := newTenant(t).dir
	mode := func(path string) fs.FileMode {
		info, err := os.Stat(path)
		require.NoError(t, err)

		return info.Mode()
	}

	assert.Equal(t, fs.ModeSocket, mode(filepath.Join(dir.Server(), "etcd.sock")).Type())
	assert.Equal(t, fs.ModeDir|0o700, mode(dir.Server()))
	assert.Equal(t, fs.FileMode(0o600), mode(dir.Kubeconfig()))
}

func TestTheServerListensOnlyForTheAPITheGatewayAndItsWebhooks(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	var webhooks admissionv1.ValidatingWebhookConfiguration

	require.NoError(t, tenant.api.Get(t.Context(), client.ObjectKey{Name: "hostler"}, &webhooks))

	var wanted []string

	for _, address := range []string{tenant.config.Host, tenant.gateway, *webhooks.Webhooks[0].ClientConfig.URL} {
		parsed, err := url.Parse(address)
		require.NoError(t, err)

		port, err := strconv.Atoi(parsed.Port())
		require.NoError(t, err)

		// That is 127.0.0.1, as the kernel prints it.
		wanted = append(wanted, fmt.Sprintf("0100007F:%04X", port))
	}

	assert.ElementsMatch(t, wanted, listeners(t, tenant.process.Process.Pid))
}

// listeners returns the local addresses of a process's listening TCP sockets.
func listeners(t *testing.T, pid int) []string {
	t.Helper()

	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	require.NoError(t, err)

	var held, addresses []string

	for _, descriptor := range descriptors {
		// Connections come and go meanwhile.
		if target, err := os.Readlink(descriptor); err == nil {
			held = append(held, target)
		}
	}

	tables, err := filepath.Glob(fmt.Sprintf("/proc/%d/net/tcp*", pid))
	require.NoError(t, err)

	for _, table := range tables {
		content, err := os.ReadFile(table)
		require.NoError(t, err)

		for line := range strings.Lines(string(content)) {
			const address, state, inode, listening = 1, 3, 9, "0A"

			if fields := strings.Fields(line); fields[state] == listening && slices.Contains(held, "socket:["+fields[inode]+"]") {
				addresses = append(addresses, fields[address])
			}
		}
	}

	// A table that changes while it is read can repeat a line.
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

func TestTheServerNeedsNoRoot(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", tenant.process.Process.Pid))
	require.NoError(t, err)

	assert.Regexp(t, `(?m)^Uid:(\s+[1-9]\d*){4}$`, string(status))
	assert.Regexp(t, `(?m)^CapEff:\s+0+$`, string(status))
	tenant.connected("host").awaitState(v1alpha1.HostFree)
}

func TestBadAddressesOfTheServerAreRefused(t *testing.T) {
	t.Parallel()

	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = taken.Close() })

	own := ownServer(t)

	for _, flag := range [][2]string{
		{"--listen", "7443"},
		{"--listen", "https://127.0.0.1:7443"},
		{"--listen", "127.0.0.1:70000"},
		{"--listen", taken.Addr().String()},
		{"--advertise", "http://127.0.0.1:7443"},
		{"--advertise", "https://127.0.0.1:7443/path"},
		{"--advertise", "https://127.0.0.1:port"},
		{"--advertise", "https://127.0.0.1:70000"},
		{"--certificate-lifetime", "0s"},
		{"--api-listen", "127.0.0.1:70000"},
		{"--api-listen", taken.Addr().String()},
	} {
		done := own.run(t, "", slices.Concat(onLoopback, flag[:])...)

		assert.Equal(t, 1, done.code, flag)
		assert.Contains(t, done.stderr, flag[0], flag)
	}

	assert.NoFileExists(t, own.dir.Kubeconfig())
}

func TestCommandsSayWhenNoServerHasRun(t *testing.T) {
	t.Parallel()

	idle := tenant{server: ownServer(t), t: t, namespace: "default"}

	idle.refuses("start one with `hostler server`", "host", "list")
	idle.refuses("start one with `hostler server`", "kubectl", "get", "hosts")
}

func TestKubectlWorksAndPassesOnItsExitCode(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.enrolled("host")

	assert.Equal(t, "host.hostler.dev/host\n", tenant.must("kubectl", "get", "hosts", "-o", "name"))
	tenant.refuses(`"absent" not found`, "kubectl", "get", "host", "absent")

	// kubectl diff keeps 1 for a difference, and fails with 2.
	assert.Equal(t, 2, tenant.hostler("kubectl", "diff", "-f", "absent.yaml").code)
}

func TestTheWatchOfASettledKindIsToldHowFarItHasCome(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	api, err := client.NewWithWatch(tenant.config, client.Options{Scheme: tenant.api.Scheme()})
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()

	// No test makes either kind. One is built in, and one is defined.
	var watches []watch.Interface

	for _, kind := range []client.ObjectList{&corev1.LimitRangeList{}, &clusterv1.MachineDrainRuleList{}} {
		require.NoError(t, api.List(ctx, kind))

		from := &metav1.ListOptions{AllowWatchBookmarks: true, ResourceVersion: kind.GetResourceVersion()}
		opened, err := api.Watch(ctx, kind, &client.ListOptions{Raw: from})
		require.NoError(t, err)

		watches = append(watches, opened)
	}

	for _, opened := range watches {
		assert.Equal(t, watch.Bookmark, (<-opened.ResultChan()).Type)
	}
}
