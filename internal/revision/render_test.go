package revision_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
)

const fromSecret = `files: [{path: /etc/key, contentFrom: {secretKeyRef: {name: site, key: key}}}]`

// merged names the fragments in the order given, and hands them over backwards.
func merged(t *testing.T, texts ...string) []v1alpha1.Fragment {
	t.Helper()

	fragments := make([]v1alpha1.Fragment, len(texts))

	for i, text := range texts {
		fragment := &fragments[len(texts)-1-i]
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), fragment))
		fragment.Name = fmt.Sprint("fragment-", i)
	}

	fragments, err := revision.Merge(fragments)
	require.NoError(t, err)

	return fragments
}

func rendered(t *testing.T, texts ...string) *wire.Revision {
	t.Helper()

	result, err := revision.Render(merged(t, texts...), nil)
	require.NoError(t, err)

	return result
}

func named(t *testing.T, result *wire.Revision, key string) string {
	t.Helper()

	name, err := revision.Name("demo-workers", result, []byte(key))
	require.NoError(t, err)

	return name
}

func contents(result *wire.Revision) map[string]string {
	files := map[string]string{}

	for _, item := range result.GetItems() {
		if file := item.GetFile(); file != nil {
			files[file.GetPath()] = strings.TrimPrefix(string(file.GetContent()), "# Written by Hostler, from NodeConfigs.\n")
		}
	}

	return files
}

func TestLaterFragmentWinsPerPathUnitAndKey(t *testing.T) {
	result := rendered(t, `
files: [{path: /a, content: early}, {path: /b, content: early}]
units: [{name: a.service, enabled: true, content: early, dropIns: [{name: 1.conf, content: early}, {name: 2.conf, content: early}]}]
sysctls: {net/ipv4/conf/eth0.1/rp_filter: 1, vm.swappiness: 1, kernel.shmmax: 68719476736}
kernelModules: [{name: ip-vs, options: [a=1]}]
kubelet: {maxPods: 1, podPidsLimit: 9007199254740993}
sshAuthorizedKeys: [{user: root, keys: [early]}]
registryMirrors: [{registry: docker.io, endpoints: ["https://early"]}]`, `
files: [{path: /a, content: ""}]
units: [{name: a.service, dropIns: [{name: 2.conf, content: late}]}]
sysctls: {net.ipv4.conf.eth0/1.rp_filter: "2"}
kernelModules: [{name: ip_vs}]
kubelet: {kind: KubeletConfiguration, maxPods: 2}
sshAuthorizedKeys: [{user: root, keys: ["late\n", early]}]
registryMirrors: [{registry: docker.io, endpoints: ["https://late/v2/proxy"], caFile: '/a"b'}]`)

	const kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"

	files := contents(result)
	assert.Contains(t, files[revision.KubeletDropIn], "--config-dir="+revision.KubeletFolder)
	delete(files, revision.KubeletDropIn)

	assert.Equal(t, map[string]string{
		"/a": "", "/b": "early",
		"/etc/systemd/system/a.service":                 "early",
		"/etc/systemd/system/a.service.d/1.conf":        "early",
		"/etc/systemd/system/a.service.d/2.conf":        "late",
		revision.SysctlFile:                             "kernel.shmmax = 68719476736\nnet.ipv4.conf.eth0/1.rp_filter = 2\nvm.swappiness = 1\n",
		revision.ModulesFile:                            "ip_vs\n",
		"/etc/hostler/kubelet.conf.d/maxPods.conf":      kubelet + "maxPods: 2\n",
		"/etc/hostler/kubelet.conf.d/podPidsLimit.conf": kubelet + "podPidsLimit: 9007199254740993\n",
		"/etc/containerd/certs.d/docker.io/hosts.toml": "\n[host.\"https://late/v2/proxy\"]\ncapabilities = [\"pull\", \"resolve\"]\n" +
			"ca = \"/a\\\"b\"\noverride_path = true\n",
	}, files)
	assert.Equal(t, []string{"early", "late"}, result.GetItems()[0].GetAuthorizedKeys().GetKeys())
}

func TestEachBuiltInPartKnowsWhatItNeeds(t *testing.T) {
	for text, want := range map[string]string{
		`files: [{path: /a, content: a}]`:                                                 "no restart",
		`sysctls: {vm.swappiness: 1}`:                                                     "no restart",
		`kernelModules: [{name: sctp}]`:                                                   "no restart",
		`sshAuthorizedKeys: [{user: root, keys: [a]}]`:                                    "no restart",
		`registryMirrors: [{registry: docker.io, endpoints: ["https://a"]}]`:              "no restart",
		`units: [{name: a.service, enabled: false, content: a}]`:                          "no restart",
		`units: [{name: system.slice, dropIns: [{name: a.conf, content: a}]}]`:            "no restart",
		`units: [{name: a@.service, content: a}]`:                                         "no restart",
		`units: [{name: a.service, enabled: true, content: a}]`:                           "restart a.service",
		`units: [{name: containerd.service, dropIns: [{name: a.conf, content: a}]}]`:      "restart containerd.service",
		`kubelet: {maxPods: 1}`:                                                           "restart kubelet.service",
		`kubelet: {cpuManagerPolicy: static}`:                                             "drain and reboot",
		`kernelModules: [{name: sctp, options: [a=1]}]`:                                   "drain and reboot",
		`{files: [{path: /a, content: a}], onChange: {reload: [sshd], drain: true}}`:      "drain; reload sshd.service",
		`{sysctls: {vm.swappiness: 1}, onChange: {reboot: true}}`:                         "drain and reboot",
		`{sysctls: {a.b: 1}, files: [{path: /old, content: a}], onChange: {drain: true}}`: "no restart",
	} {
		const old = `files: [{path: /old, content: a}]`

		assert.Equal(t, want, configplan.For(configplan.Changes(rendered(t, old), rendered(t, old, text))).String(), text)
	}
}

func TestOnChangeGoesWithTheFilesThatAreOverridden(t *testing.T) {
	result := rendered(t, `{files: [{path: /a, content: a}], sysctls: {a.b: 1}, onChange: {reboot: true}}`, `files: [{path: /a, content: b}]`)

	assert.Equal(t, "no restart", configplan.For(configplan.Changes(nil, result)).String())
}

func TestRevisionIsNamedByItsContentAlone(t *testing.T) {
	const a, b = `{files: [{path: /a, content: a}], check: {command: [a]}}`, `sysctls: {a.b: 1, a.c: 2}`

	name := named(t, rendered(t, a, b), "")

	assert.Equal(t, "demo-workers-d13e925446b0", name, "another name would have every pool roll out after an upgrade")
	assert.Equal(t, name, named(t, rendered(t, `files: [{path: /a, content: overridden}]`, `sysctls: {a.c: "2", a/b: "1"}`, a), "any key"))
	assert.NotEqual(t, name, named(t, rendered(t, a), ""))
}

func TestNameFollowsSecretContentAndGivesNoWayToGuessIt(t *testing.T) {
	name := func(content, key string) string {
		result, err := revision.Render(merged(t, fromSecret), revision.Secrets{{Name: "site", Key: "key"}: []byte(content)})
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, result.GetItems()[0].GetFile().GetMode())

		return named(t, result, key)
	}

	assert.Equal(t, name("a", "key"), name("a", "key"))
	assert.NotEqual(t, name("a", "key"), name("b", "key"))
	assert.NotEqual(t, name("a", "key"), name("a", "other"))
}

func TestFragmentsThatCannotAllHoldAreRefused(t *testing.T) {
	large := func(path string) string {
		return fmt.Sprintf("files: [{path: %s, content: %s}]", path, strings.Repeat("x", revision.MaxFileBytes))
	}

	for want, texts := range map[string][]string{
		"once as a file and once as a built-in part": {
			`files: [{path: /etc/systemd/system/a.service, content: a}]`, `units: [{name: a.service, content: b}]`,
		},
		"/a is a file in the NodeConfig fragment-0": {`files: [{path: /a, content: a}]`, `files: [{path: /a/b/c, content: a}]`},
		"the limit is 512 KiB":                      {large("/a"), large("/b")},
	} {
		_, err := revision.Render(merged(t, texts...), nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestSecretThatCannotBeUsedIsNamedWithTheCause(t *testing.T) {
	data := map[string][]byte{"key": []byte("hush")}

	for want, secret := range map[string]*corev1.Secret{
		"does not exist":      nil,
		"has no key key":      {},
		"more than 256 KiB":   {Data: map[string][]byte{"key": make([]byte, revision.MaxFileBytes+1)}},
		"never sent to hosts": {Type: clusterv1.ClusterSecretType, Data: data},
		"holds credentials":   {ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.PurposeLabel: "token"}}, Data: data},
	} {
		_, err := revision.ReadSecrets(merged(t, fromSecret), func(string) (*corev1.Secret, error) { return secret, nil })
		require.ErrorContains(t, err, "takes /etc/key from the Secret site")
		assert.ErrorContains(t, err, want)
	}
}
