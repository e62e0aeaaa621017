//go:build e2e

// Package e2e_test runs Hostler's main job on real hosts in the lab: systemd, containerd, kubeadm and
// the kubelet. It needs root, and bin/hostler or $HOSTLER_BIN.
package e2e_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/test/driver"
)

const (
	patience = 5 * time.Minute
	tick     = 500 * time.Millisecond
)

// lab is a running lab, reporting to one test.
type lab struct {
	driver.Hostler

	t reporter
}

// reporter is a test, or one try of eventually.
type reporter interface {
	testing.TB
	Run(name string, run func(*testing.T)) bool
}

func startLab(t *testing.T, hosts int, flags ...string) lab {
	t.Helper()

	hostler, err := driver.New("../..", t.TempDir())
	require.NoError(t, err)

	t.Cleanup(func() {
		if t.Failed() {
			logWreck(t, hostler)
		}

		_, err := hostler.Run(context.WithoutCancel(t.Context()), "lab", "down")
		assert.NoError(t, err)
	})

	// With empty caches this builds the bundle, which takes longer than any other command may.
	_, err = hostler.Run(t.Context(), append([]string{"lab", "up", "--hosts", strconv.Itoa(hosts)}, flags...)...)
	require.NoError(t, err)

	return lab{Hostler: hostler, t: t}
}

// step runs one part of a story, and ends the story if it fails.
func (l lab) step(name string, run func(t *testing.T, lab lab)) {
	l.t.Helper()

	if !l.t.Run(name, func(t *testing.T) { run(t, lab{Hostler: l.Hostler, t: t}) }) {
		l.t.FailNow()
	}
}

func (l lab) must(arguments ...string) string {
	l.t.Helper()

	ctx, cancel := context.WithTimeout(l.t.Context(), patience)
	defer cancel()

	output, err := l.Run(ctx, arguments...)
	require.NoError(l.t, err)

	return output
}

func (l lab) on(host, script string) string {
	l.t.Helper()

	output, err := l.Shell(l.t.Context(), host, script)
	require.NoError(l.t, err)

	return output
}

func (l lab) kubectl(cluster string, arguments ...string) string {
	l.t.Helper()

	return l.must(append([]string{"cluster", "kubectl", cluster}, arguments...)...)
}

func read[T any](l lab, arguments ...string) T {
	l.t.Helper()

	value, err := driver.Read[T](l.t.Context(), l.Hostler, arguments...)
	require.NoError(l.t, err)

	return value
}

// hostsOf returns the hosts of a pool's machines.
func (l lab) hostsOf(cluster, pool string) []string {
	l.t.Helper()

	var hosts []string

	for _, machine := range read[overview.Cluster](l, "cluster", "show", cluster).Machines {
		if machine.Pool == pool {
			hosts = append(hosts, machine.Host)
		}
	}

	return hosts
}

// readyNodes returns the UID of each Node by its name, and fails if one is not Ready.
func (l lab) readyNodes(cluster string) map[string]string {
	l.t.Helper()

	nodes := map[string]string{}

	for _, node := range read[corev1.NodeList](l, "cluster", "kubectl", cluster, "get", "nodes").Items {
		nodes[node.Name] = string(node.UID)

		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				assert.Equal(l.t, corev1.ConditionTrue, condition.Status, "%s: %s", node.Name, condition.Message)
			}
		}
	}

	return nodes
}

// reboot returns when the host's agent has reported from the new boot.
func (l lab) reboot(host string) {
	l.t.Helper()

	const bootID = "cat /proc/sys/kernel/random/boot_id"

	before := l.on(host, bootID)
	l.on(host, "systemd-run --quiet --on-active=100ms --timer-property=AccuracySec=100ms systemctl reboot")

	l.eventually(tick, func(t *assert.CollectT, l tryLab) {
		now := l.on(host, bootID)
		require.NotEqual(t, before, now)
		assert.Contains(t, l.must("host", "show", host), now)
	})
}
