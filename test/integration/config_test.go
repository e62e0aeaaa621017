package integration_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/wire"
)

// fragment returns a NodeConfig for the workers of demo, with these lines in its spec.
func fragment(lines ...string) string {
	return "apiVersion: hostler.dev/v1alpha1\nkind: NodeConfig\nmetadata: {name: site}\nspec:\n  clusterName: demo\n  pools: [workers]\n  " +
		strings.Join(lines, "\n  ") + "\n"
}

func motd(text string) string {
	return fragment(fmt.Sprintf("files: [{path: /etc/motd, content: %q}]", text))
}

func secretWith(text string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: site}\nstringData: {key: " + text + "}\n"
}

const secretFile = "files: [{path: /etc/key, contentFrom: {secretKeyRef: {name: site, key: key}}}]"

func (n tenant) mustApply(manifest string) {
	n.t.Helper()

	done := n.apply(manifest)
	require.Zero(n.t, done.code, done.stderr)
}

// publish applies a manifest that changes the workers' configuration, and returns the revision's name and its items by their keys.
func (n tenant) publish(manifest string) (string, map[string]*wire.Item) {
	n.t.Helper()

	before := n.latestOtherThan("")
	n.mustApply(manifest)

	name, items := n.latestOtherThan(before), map[string]*wire.Item{}

	stored, err := configview.Revision(n.t.Context(), n.api, n.namespace, name)
	require.NoError(n.t, err)

	for _, item := range stored.GetItems() {
		items[configplan.Key(item)] = item
	}

	return name, items
}

func (n tenant) latestOtherThan(name string) string {
	n.t.Helper()

	var settings v1alpha1.NodeConfigPool

	eventually(n.t, func(c *assert.CollectT) {
		require.NoError(c, n.api.Get(n.t.Context(), n.key("demo-workers"), &settings))
		assert.NotContains(c, []string{"", name}, settings.Status.LatestRevision)
	})

	return settings.Status.LatestRevision
}

func TestABadNodeConfigIsRefusedByTheServerAndByDiffAlike(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	for line, cause := range map[string]string{
		"files: [{path: etc/motd, content: a}]":                   "must be absolute",
		"files: [{path: /etc/kubernetes/admin.conf, content: a}]": "belongs to kubeadm",
		"files: [{path: /etc/motd, content: a, mode: 0644}]":      `write "0644" if you wrote 0644`,
		"units: [{name: chrony, enabled: true}]":                  "such as chrony.service",
		"sysctls: {net..core: 1}":                                 "not the name of a sysctl",
		"sysctls: {kernel.shmmax: 18446744073692774399}":          "kernel.shmmax",
		"kubelet: {maxpods: 5}":                                   `unknown field "maxpods"`,
	} {
		applied, previewed := tenant.apply(fragment(line)), tenant.diff(fragment(line))

		assert.Contains(t, applied.stderr, cause)
		assert.Contains(t, previewed.stderr, cause)
		assert.Contains(t, previewed.stderr, "standard input, line 7: ")
		assert.Equal(t, 1, previewed.code, line)
	}

	large := tenant.run(t, motd(text(300<<10)), "kubectl", "create", "-n", tenant.namespace, "-f", "-")
	assert.Contains(t, large.stderr, "a file may have 256 KiB")
	assert.Less(t, len(large.stderr), 500)
	assert.Empty(t, tenant.objects(t))

	assert.Contains(t, tenant.apply(motd("a")).stderr, "Warning: The NodeConfig site has no effect until there is a cluster demo")
}

func TestAManifestFromWindowsArrivesByteForByte(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")

	saved := "\ufeff" + strings.ReplaceAll("---\n# For all workers.\n---\n"+fragment(
		"sysctls: {net.core.somaxconn: 4096, kernel.shmall: 9007199254740993}",
		"files:",
		`- {path: /a, content: "\uFEFFé\r\n\t <&> "}`,
		"- {path: /b, data: AP8NCg==, mode: '0755', owner: 1000}",
		"- {path: /c, content: ''}",
		"- path: /d", "  content: |", "    one", "      two",
	)+"---\n", "\n", "\r\n")
	_, items := tenant.publish(saved)

	for path, want := range map[string]string{"/a": "\ufeffé\r\n\t <&> ", "/b": "\x00\xff\r\n", "/c": "", "/d": "one\n  two\n"} {
		require.Contains(t, items, "file "+path)
		assert.Equal(t, want, string(items["file "+path].GetFile().GetContent()), path)
	}

	assert.Equal(t, "4096", items["sysctl net.core.somaxconn"].GetSysctl().GetValue())
	assert.Equal(t, "9007199254740993", items["sysctl kernel.shmall"].GetSysctl().GetValue())
	assert.Contains(t, tenant.diff(saved).stdout, ": no change\n", "diff reads it as kubectl did")
}

func TestAMissingSecretStallsAndItsContentStaysOutOfSight(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")
	tenant.must("config", "status", "demo", "--wait")
	tenant.mustApply(fragment(secretFile))

	const cause = "takes /etc/key from the Secret site, which does not exist"

	assert.Contains(t, tenant.hostler("config", "status", "demo", "--wait").stderr, cause)
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, tenant.must("cluster", "show", "demo"), cause) })

	for _, content := range []string{"hush-one", "hush-two"} {
		previewed := tenant.diff(secretWith(content))
		assert.Contains(t, previewed.stdout, "content from a Secret is not shown")
		assert.NotContains(t, previewed.stdout+previewed.stderr, "hush")

		_, items := tenant.publish(secretWith(content))
		assert.Equal(t, content, string(items["file /etc/key"].GetFile().GetContent()))
	}

	assert.NotRegexp(t, "hush|aHVzaC", tenant.must("kubectl", "get", "nodeconfigrevisions,nodeconfigpools", "-o", "yaml"))
	assert.Contains(t, tenant.diff(secretWith("a"), "--delete").stderr, cause)

	tenant.must("pool", "remove", "demo", "workers", "--yes")
	assert.Contains(t, tenant.must("config", "status", "demo"), "The NodeConfig site matches no pool")

	tenant.must("cluster", "delete", "demo", "--yes")
	tenant.awaitOnly("NodeConfig/site", "Secret/site")
	assert.Len(t, tenant.objects(t), 2, "what the user wrote stays")
}

func TestARevisionCannotBeChangedAndIsKeptWhileInUse(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--protect=false", "--no-wait")

	pinned, _ := tenant.publish(motd("pinned"))
	tenant.must("config", "pin", "demo", "workers", configview.Short(pinned)[:8])

	stored := &v1alpha1.NodeConfigRevision{ObjectMeta: metav1.ObjectMeta{Namespace: tenant.namespace, Name: pinned}}
	patch := func(text string) error {
		return tenant.api.Patch(t.Context(), stored, client.RawPatch(client.Merge.Type(), []byte(text)))
	}

	require.ErrorContains(t, patch(`{"spec": {"fragments": []}}`), "cannot be changed")
	require.NoError(t, patch(`{"metadata": {"labels": {"kept": "true"}}}`))
	require.ErrorContains(t, tenant.api.Delete(t.Context(), stored), "is pinned")

	unused, _ := tenant.publish(motd("unused"))
	for i := range 10 {
		tenant.publish(motd(fmt.Sprint(i)))
	}

	eventually(t, func(c *assert.CollectT) {
		history := printed[[]named](tenant, "config", "history", "demo", "workers")

		assert.Len(c, history, 11)
		assert.Contains(c, history, named{pinned})
		assert.NotContains(c, history, named{unused})
	})

	require.NoError(t, tenant.api.Get(t.Context(), tenant.key(pinned), &corev1.Secret{}))

	tenant.must("kubectl", "delete", "namespace", tenant.namespace, "--wait=false")
	tenant.awaitOnly()
}

func TestOnlyAControlPlaneIsHeldToOneNodeAtATime(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "demo", "--no-wait")
	tenant.must("pool", "add", "demo", "near-control-plane", "--replicas", "0", "--no-wait")
	tenant.must("config", "status", "demo", "--wait")

	widen := func(pool, limit string) error {
		settings := &v1alpha1.NodeConfigPool{ObjectMeta: metav1.ObjectMeta{Namespace: tenant.namespace, Name: "demo-" + pool}}

		return tenant.api.Patch(t.Context(), settings, client.RawPatch(client.Merge.Type(), []byte(`{"spec": {"maxUnavailable": `+limit+`}}`)))
	}

	assert.ErrorContains(t, widen("control-plane", "2"), "one member at a time")
	assert.ErrorContains(t, widen("control-plane", `"50%"`), "one member at a time")
	assert.NoError(t, widen("control-plane", "1"))
	assert.NoError(t, widen("workers", `"50%"`))
	assert.NoError(t, widen("near-control-plane", "2"))
}
