//go:build e2e

package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

const site = `
  files:
    - {path: /etc/site/motd, mode: "0640", owner: "daemon:adm", content: "first\r\n$HOME %i\n"}
    - {path: /etc/site/key, contentFrom: {secretKeyRef: {name: site, key: key}}}
  units:
    - name: site.service
      enabled: true
      content: |
        [Service]
        ExecStart=/bin/sh -c 'cat /etc/site/motd >> /srv/starts; exec sleep infinity'
        [Install]
        WantedBy=multi-user.target
  sysctls: {net.ipv4.tcp_keepalive_time: 321}
  sshAuthorizedKeys:
    - {user: root, keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA site"]}
  registryMirrors:
    - {registry: example.test, endpoints: ["http://10.77.0.1:5000"]}
  onChange: {restart: [site.service]}
  check: {command: [test, -s, /srv/starts]}
`

// configuring is what the steps of the test know of those before.
type configuring struct {
	before       map[string][]string
	controlPlane string
	workers      []string
}

func TestLiveHostsAreConfigured(t *testing.T) {
	lab, story := startLab(t, 4), &configuring{before: map[string][]string{}}

	for _, host := range []string{"host-1", "host-2", "host-3", "host-4"} {
		lab.on(host, countBoots)
		story.before[host] = lab.fingerprint(host)
	}

	lab.must("cluster", "create", "demo", "--workers", "2")
	story.controlPlane, story.workers = lab.hostsOf("demo", "control-plane")[0], lab.hostsOf("demo", "workers")

	lab.step("a file and a unit roll out with no drain, once their Secret exists", story.rollOut)
	lab.step("drift is repaired, or only reported", story.drift)
	lab.step("a new machine joins with its pool's revision", story.scaleUp)
	lab.step("a change that needs it reboots each node once, within the budget", story.rebootForChange)
	lab.step("a change that breaks the kubelet rolls back on the first node", story.breakKubelet)
	lab.step("a read-only target rolls back and a planted link leads nowhere", story.hostileDisk)
	lab.step("the control plane is rebooted on request", story.rebootControlPlane)
	lab.step("released hosts are as before", story.release)
}

// configure applies a fragment for the workers.
func (l lab) configure(name, settings string) {
	l.t.Helper()

	require.NoError(l.t, l.Apply(l.t.Context(), fragment(name, settings)))
}

func fragment(name, settings string) string {
	return fmt.Sprintf("apiVersion: hostler.dev/v1alpha1\nkind: NodeConfig\nmetadata: {name: %s}\nspec:\n  clusterName: demo\n  pools: [workers]\n  %s",
		name, strings.TrimSpace(settings))
}

func (l lab) settle() { l.must("config", "status", "demo", "--wait") }

func (l lab) setPool(settings string) {
	l.must("kubectl", "patch", "nodeconfigpool", "demo-workers", "--type", "merge", "--patch", `{"spec": `+settings+`}`)
}

func (l lab) pool() v1alpha1.NodeConfigPool {
	return read[v1alpha1.NodeConfigPool](l, "kubectl", "get", "nodeconfigpool", "demo-workers")
}

// awaitHalt returns once the node that failed has rolled back.
func (l lab) awaitHalt() v1alpha1.RolloutFailure {
	l.until(v1alpha1.RolloutHaltedReason+" []", "kubectl", "get", "nodeconfigpool", "demo-workers", "-o",
		`jsonpath={.status.conditions[?(@.type=="Ready")].reason} [{.spec.rollout.updates}]`)

	return *l.pool().Spec.Rollout.Failure
}

func assertSite(lab lab, host string) {
	lab.t.Helper()

	assert.Equal(lab.t, "640 daemon adm\n600 root root\nactive\nenabled\n321\nhush\n1\nfirst\r\n$HOME %i\nend", lab.on(host, `
		stat -c '%a %U %G' /etc/site/motd /etc/site/key; systemctl is-active site; systemctl is-enabled site
		sysctl -n net.ipv4.tcp_keepalive_time; cat /etc/site/key; echo; grep -c ' site$' /root/.ssh/authorized_keys; cat /etc/site/motd; echo end`), host)
}

func (s *configuring) rollOut(t *testing.T, lab lab) {
	nodes := watchNodes(lab)

	lab.configure("50-site", site)
	lab.until("the Secret site, which does not exist", "config", "status", "demo")
	lab.must("kubectl", "create", "secret", "generic", "site", "--from-literal", "key=hush")
	lab.settle()

	for _, host := range s.workers {
		assertSite(lab, host)
		assert.Equal(t, "1", lab.on(host, "grep -c first /srv/starts"), "the unit starts once")
		assert.Equal(t, 1, lab.boots(host))
		lab.until(lab.pool().Spec.Rollout.Revision+" Done", "cluster", "kubectl", "demo", "get", "node", host, "-o",
			`jsonpath={.metadata.annotations.hostler\.dev/current-config} {.metadata.annotations.hostler\.dev/config-state}`)
	}

	assert.Empty(t, nodes.stop().cordons)
	assert.Equal(t, "none", lab.on(s.controlPlane, "ls -d /etc/site 2>/dev/null || echo none"))
	assert.NotContains(t, lab.must("kubectl", "get", "nodeconfigrevisions,nodeconfigpools,hosts,configmaps", "-o", "yaml"), "hush")
}

func (s *configuring) drift(t *testing.T, lab lab) {
	host := s.workers[0]

	lab.on(host, "echo mine > /etc/site/motd; sysctl -qw net.ipv4.tcp_keepalive_time=9; systemctl disable --quiet --now site")
	lab.until("/etc/site/motd", "kubectl", "get", "host", host, "-o", "jsonpath={.status.config.repaired}")
	lab.until("active", "lab", "exec", host, "--", "systemctl", "is-active", "site")
	assertSite(lab, host)

	lab.setPool(`{"drift": "Report"}`)
	lab.until("true", "lab", "exec", host, "--", "grep", "onlyReportDrift", "/var/lib/hostler/journal.json")
	lab.on(host, "chmod 666 /etc/site/motd")
	lab.until("/etc/site/motd", "kubectl", "get", "host", host, "-o", "jsonpath={.status.config.drift}")
	assert.Equal(t, "666", lab.on(host, "stat -c %a /etc/site/motd"))

	lab.setPool(`{"drift": "Repair"}`)
	lab.until("Done", "kubectl", "get", "host", host, "-o", "jsonpath={.status.config.state}")
	assertSite(lab, host)
}

func (s *configuring) scaleUp(t *testing.T, lab lab) {
	lab.configure("60-kubelet", "kubelet: {maxPods: 55}")
	lab.settle()
	lab.must("pool", "scale", "demo", "workers", "3")
	lab.settle()

	old := s.workers
	s.workers = lab.hostsOf("demo", "workers")
	added := other(s.workers, old...)

	for _, host := range s.workers {
		node := read[corev1.Node](lab, "cluster", "kubectl", "demo", "get", "node", host)
		assert.EqualValues(t, 55, node.Status.Capacity.Pods().Value(), host)
	}

	log := lab.must("host", "logs", added)
	assertSite(lab, added)
	assert.Equal(t, 1, lab.boots(added))
	assert.Equal(t, 1, strings.Count(log, " applying "), log)
	assert.Less(t, strings.Index(log, " applying "), strings.Index(log, "kubeadm join"))
}

func (s *configuring) breakKubelet(t *testing.T, lab lab) {
	const process = "systemctl show --value --property InvocationID kubelet"

	good, before := lab.pool().Spec.Rollout.Revision, map[string]string{}
	for _, host := range s.workers {
		before[host] = lab.on(host, process)
	}

	lab.setPool(`{"maxUnavailable": "100%", "checkTimeoutSeconds": 20}`)
	lab.configure("60-kubelet", "kubelet: {maxPods: 55, imageGCLowThresholdPercent: 500}")

	failure := lab.awaitHalt()
	assert.Contains(t, failure.Message, "imageGCLowThresholdPercent", "the kubelet's own words")

	_, err := lab.Run(t.Context(), "config", "status", "demo", "--wait")
	require.ErrorContains(t, err, "failed on "+failure.HostName)

	for _, host := range s.workers {
		report := read[v1alpha1.Host](lab, "kubectl", "get", "host", host).Status.Config

		assert.Equal(t, good, report.Current, host)
		assert.Equal(t, host == failure.HostName, report.State == v1alpha1.ConfigDegraded, host)
		assert.Equal(t, host == failure.HostName, lab.on(host, process) != before[host], host)
		assert.Equal(t, "maxPods.conf ok", lab.on(host, "echo $(ls /etc/hostler/kubelet.conf.d) $(curl -s 127.0.0.1:10248/healthz)"))
	}

	lab.configure("60-kubelet", "kubelet: {maxPods: 55}")
	lab.settle()
	assert.Equal(t, good, lab.pool().Spec.Rollout.Revision)
}

func (s *configuring) hostileDisk(t *testing.T, lab lab) {
	const files = `files: [{path: /etc/early, content: new}, {path: /etc/fixed/file, content: new}, {path: /etc/linked, content: new}]`

	for _, host := range s.workers {
		lab.on(host, "mkdir /etc/fixed; mount -t tmpfs -o ro none /etc/fixed; echo victim > /srv/victim; ln -s /srv/victim /etc/linked")
	}

	lab.configure("80-disk", files)

	failure := lab.awaitHalt()
	assert.Contains(t, failure.Message, "read-only")
	assert.Equal(t, "/etc/fixed /etc/linked",
		lab.on(failure.HostName, `echo $(find /etc -name '*early*' -o -name '*linked*' -o -path '/etc/fixed*' | sort)`))

	for _, host := range s.workers {
		lab.on(host, "umount /etc/fixed")
	}

	lab.must("config", "retry", "demo", "workers")
	lab.settle()

	for _, host := range s.workers {
		assert.Equal(t, "newvictim", lab.on(host, "cat /etc/linked /srv/victim"))
	}

	lab.must("kubectl", "delete", "nodeconfig", "80-disk")
	lab.settle()

	for _, host := range s.workers {
		assert.Equal(t, "/srv/victim", lab.on(host, "readlink /etc/linked; rm /etc/linked; rmdir /etc/fixed; test ! -e /etc/early"))
	}
}

func (s *configuring) release(_ *testing.T, lab lab) {
	lab.must("cluster", "delete", "demo", "--yes")

	for host, before := range s.before {
		lab.assertAsBefore(host, before)
	}

	for _, host := range slices.Concat(s.workers, []string{s.controlPlane}) {
		assert.Empty(lab.t, lab.on(host, "grep -rl hush /var/lib/hostler --exclude-dir cache || true"))
	}
}
