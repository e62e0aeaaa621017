package revision_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/revision"
)

const samplePublicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g ana"

// faultsOf validates fields of a spec that are written as YAML on one line.
func faultsOf(t *testing.T, fields string) string {
	t.Helper()

	spec := v1alpha1.NodeConfigSpec{ClusterName: "demo"}

	encoded, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(encoded, &spec))

	if faults := revision.Validate(spec); len(faults) > 0 {
		return faults.ToAggregate().Error()
	}

	return ""
}

// assertFaults puts each value into the form. An empty cause means that it is accepted.
func assertFaults(t *testing.T, form string, causes map[string]string) {
	t.Helper()

	for value, cause := range causes {
		if faults := faultsOf(t, fmt.Sprintf(form, value)); cause == "" {
			assert.Empty(t, faults, value)
		} else {
			assert.Contains(t, faults, cause, "%.80s", value)
		}
	}
}

func TestAFileHasExactlyOneSourceOfContent(t *testing.T) {
	assertFaults(t, "files: [{path: /etc/motd, %s}]", map[string]string{
		`content: ""`: "", `data: AAE=`: "", `contentFrom: {secretKeyRef: {name: a, key: tls.key}}`: "",

		``:                        "needs one of content",
		`data: ""`:                "for an empty file",
		`content: "", data: AAE=`: "more than one",
		`content: a, contentFrom: {secretKeyRef: {name: a, key: b}}`: "more than one",
		`contentFrom: {secretKeyRef: {name: other/a, key: b}}`:       "own namespace",
		`contentFrom: {secretKeyRef: {name: a, key: ""}}`:            "one of the Secret's keys",
	})
}

func TestAModeIsOctalInQuotes(t *testing.T) {
	assertFaults(t, "files: [{path: /etc/motd, content: a, mode: %s}]", map[string]string{
		`"0644"`: "", `"600"`: "", `"4755"`: "",

		`0644`: `write "0644" if you wrote 0644`, `0755`: `write "0755" if you wrote 0755`, `644`: `write "0644" if you wrote 644`,
		`400`: `"0620" if you wrote 0620, or "0400" if you wrote 400`, `99999`: "in quotes", `-1`: "in quotes",
		`"0999"`: "octal digits", `"64"`: "octal digits", `"00644"`: "octal digits", `u+rw`: "octal digits", `""`: "octal digits",
	})
}

func TestAnOwnerIsAUserWithAnOptionalGroup(t *testing.T) {
	const fault = "USER or USER:GROUP"

	assertFaults(t, "files: [{path: /etc/motd, content: a, owner: %s}]", map[string]string{
		`root`: "", `"root:adm"`: "", `1000`: "", `"0:0"`: "", `_apt`: "", `first.last`: "",

		`""`: fault, `"root:"`: fault, `":adm"`: fault, `"a:b:c"`: fault, `"a b"`: fault, `-1`: fault, `1.5`: fault, `4294967295`: fault,
	})
}

func TestAUnitHasAWellFormedNameAndIsTheUsers(t *testing.T) {
	assertFaults(t, "units: [{%s}]", map[string]string{
		`name: a.service, enabled: true`: "", `name: 'srv-a\x2db.mount', enabled: true`: "", `name: getty@tty2.service, enabled: false`: "",
		`name: a@.service, content: "[Unit]"`:                                    "",
		`name: a.service, content: "\uFEFF# A\r\n\r\n[Unit]\r\nA=b\r\n"`:         "",
		`name: kubelet.service, dropIns: [{name: 50-a.conf, content: "[Unit]"}]`: "",
		`name: a.service, dropIns: [{name: vendor.conf, content: ""}]`:           "",

		`name: chrony, enabled: true`:                                            "such as chrony.service",
		`name: a.scope, enabled: true`:                                           "the types are",
		`name: ../a.service, enabled: true`:                                      "not the name of a unit",
		`name: -a.service, enabled: true`:                                        "not the name of a unit",
		`name: .service, enabled: true`:                                          "not the name of a unit",
		`name: a.service`:                                                        "needs content, enabled or dropIns",
		`name: a@.service, enabled: false`:                                       "a@NAME.service",
		`name: reboot.target, enabled: true`:                                     "take the host down",
		`name: kubelet.service, enabled: true`:                                   "use dropIns",
		`name: containerd.service, content: "[Unit]"`:                            "use dropIns",
		`name: hostler-agent.service, dropIns: [{name: a.conf, content: ""}]`:    "Hostler's agent",
		`name: hostler-.service, dropIns: [{name: a.conf, content: ""}]`:         "Hostler's agent",
		`name: kubelet.service, dropIns: [{name: 10-kubeadm.conf, content: ""}]`: "written by Hostler",
		`name: a.service, dropIns: [{name: limits, content: ""}]`:                "ends in .conf",
		`name: a.service, dropIns: [{name: ../b.conf, content: ""}]`:             "ends in .conf",
		`name: a.service, dropIns: [{name: b.conf, content: "Nice=1"}]`:          "must begin with a section",
		`name: a.service, content: "[Unit] Description=folded"`:                  "on a line of its own",
		`name: a.service, content: "# nothing"`:                                  "has no section",
		`name: a.service, content: "[\0U\0"`:                                     "UTF-8",
	})
}

func TestOnChangeNamesUnitsThatMayBeRestarted(t *testing.T) {
	for _, form := range []string{"onChange: {restart: [%q]}", "onChange: {reload: [%q]}"} {
		assertFaults(t, form, map[string]string{
			"chrony": "", "kubelet.service": "", "php8.2-fpm": "", "sleep": "",

			"": "not the name", "--force": "not the name", "a b": "not the name", "*": "not the name", "getty@": "template",
			"hostler-agent": "Hostler's agent", "reboot": "down", "poweroff.target": "down", "systemd-reboot": "down", "runlevel6.target": "down",
		})
	}
}

func TestASysctlHasOneNameAndOneLine(t *testing.T) {
	assertFaults(t, "sysctls: {%s}", map[string]string{
		`net.core.somaxconn: 4096`: "", `kernel.shmmax: 68719476736`: "", `net.ipv4.tcp_rmem: "1 2\t3"`: "", `vm.a: -1`: "",
		`net/ipv4/conf/eth0.1/rp_filter: 0`: "", `net.ipv4.conf.eth0/1.rp_filter: 0`: "", `net.ipv4.ip_forward: 1`: "", `kernel.panic: "10"`: "",

		`somaxconn: 1`: "not the name", `net..core: 1`: "not the name", `net/../../etc: 1`: "not the name", `net.//.a: 1`: "not the name",
		`/proc/sys/vm/a: 1`: "not the name", `-vm.a: 1`: "not the name", `"vm.a = 1": 1`: "not the name", `"net.*.a": 1`: "is a pattern",
		`vm.a: ""`: "needs a value", `vm.a: "1\nvm.b = 2"`: "one line", `vm.a: 0.5`: "in quotes", `vm.a: 18446744073692774399`: "in quotes",
		`net/ipv4/ip_forward: 0`: "is set to 1 for the pod network", `vm.overcommit_memory: 2`: "for the kubelet",
		`vm.a: 1, vm/a: 1`: "another spelling of vm.a",
	})
}

func TestTheOtherPartsAreCheckedForTheirForm(t *testing.T) {
	assertFaults(t, "%s", map[string]string{
		`pools: [workers, control-plane]`: "", `pools: ["a,b"]`: "not the name of a pool", `clusterName: Demo`: "name of a cluster",

		`kernelModules: [{name: nf-conntrack, options: ["a=1,2", b, 'c="d e"']}]`: "",
		`kernelModules: [{name: dummy.ko}]`:                                       "not the name of a module",
		`kernelModules: [{name: -r}]`:                                             "not the name of a module",
		`kernelModules: [{name: a, options: ["b=1\ninstall a c"]}]`:               "one KEY=VALUE",

		`check: {command: [sh, -c, "a b"]}`: "", `check: {command: [""]}`: "begin with a program",
		`check: {command: [a, "\0"]}`: "NUL", `check: {command: [chronyc tracking]}`: "no shell",
	})

	assertFaults(t, "kubelet: %s", map[string]string{
		`{maxPods: -5, imageGCHighThresholdPercent: 500}`:                         "",
		`{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration}`: "",

		`{maxpods: 5}`: `unknown field "maxpods"`, `{logging: {colour: true}}`: `"logging.colour"`, `{maxPods: many}`: "spec.kubelet.maxPods",
		`{kind: Pod}`: "must be KubeletConfiguration", `{providerID: a}`: "Hostler's to set", `{healthzPort: 0}`: "Hostler's to set", `[a]`: "must hold",
	})

	assertFaults(t, "registryMirrors: [{registry: %q, endpoints: ['https://a.test']}]", map[string]string{
		"docker.io": "", "_default": "", "localhost:5000": "", "[::1]:5000": "",
		"": "a host", "..": "a host", "https://docker.io": "a host", "docker.io/library": "a host", "a:70000": "a host",
	})

	assertFaults(t, "registryMirrors: [{registry: docker.io, %s}]", map[string]string{
		`endpoints: ["http://192.0.2.1:5000/v2/hub"], caFile: /etc/ca.crt`: "", `endpoints: ["https://a.test"], caFile: ca.crt`: "absolute",
		`endpoints: []`: "needs a URL", `endpoints: [a.test]`: "must be a URL", `endpoints: ["ftp://a.test"]`: "must be a URL",
	})

	assertFaults(t, "sshAuthorizedKeys: [{user: root, keys: [%q]}]", map[string]string{
		samplePublicKey + "\r\n": "", `from="192.0.2.1",no-pty ` + samplePublicKey: "",
		samplePublicKey + "\n" + samplePublicKey: "one line", samplePublicKey[:40]: "not a public key", "": "not a public key",
	})
}

func TestNothingIsGivenTwiceInOneFragment(t *testing.T) {
	assertFaults(t, "%s", map[string]string{
		`pools: [a, a]`: "is also in spec.pools[0]",
		`files: [{path: /a, content: ""}, {path: /a, content: ""}]`:                                         "is also in spec.files[0]",
		`units: [{name: a.service, enabled: true}, {name: a.service, enabled: true}]`:                       "is also in spec.units[0]",
		`kernelModules: [{name: a-b}, {name: a_b}]`:                                                         "is also in",
		`files: [{path: /a, content: ""}, {path: /a/b, content: ""}]`:                                       "cannot hold /a/b",
		`files: [{path: /etc/systemd/system/a.path, content: ""}], units: [{name: a.path, content: "[A]"}]`: "keep one",
	})
}

func TestARefusalIsShortAndRepeatsNothingSecret(t *testing.T) {
	large := strings.Repeat("hush", revision.MaxFileBytes/4)
	assert.Empty(t, faultsOf(t, "files: [{path: /a, content: "+large+"}]"))

	for fields, cause := range map[string]string{
		"files: [{path: /a, content: " + large + "!}]":                                        "has 257 KiB, and a file may have 256 KiB",
		"files: [{path: /a, content: " + large + "}, {path: /b, content: " + large + "}]":     "all NodeConfigs of a pool may have 512 KiB",
		"files: [{path: /" + large + ", content: a}]":                                         "too long",
		"files: [" + strings.Repeat("{path: hush},", 5000) + "]":                              "at most 256 items",
		"files: [{path: /a, content: a, owner: " + large + "}]":                               "may have 64 bytes",
		"units: [{name: a.service, dropIns: [{name: " + large + ".conf}]}]":                   "may have 255 bytes",
		"kernelModules: [{name: " + large + "}]":                                              "may have 55 bytes",
		"kernelModules: [{name: a, options: [" + large + "]}]":                                "may have 4096 bytes",
		"registryMirrors: [{registry: a, endpoints: ['https://a/" + large + "']}]":            "may have 1024 bytes",
		"units: [{name: a.service, content: hush}]":                                           "not a unit file",
		`sshAuthorizedKeys: [{user: a, keys: ["-----BEGIN OPENSSH PRIVATE KEY-----\nhush"]}]`: "is a private key",
		`registryMirrors: [{registry: a.test, endpoints: ["https://a:hush@b.test"]}]`:         "no credentials",
	} {
		faults := faultsOf(t, fields)

		assert.Contains(t, faults, cause)
		assert.NotContains(t, faults, "hush", cause)
		assert.Less(t, len(faults), 500, cause)
	}
}
