//go:build e2e

package e2e_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hostler.dev/hostler/internal/lab/folder"
	"hostler.dev/hostler/test/driver"
)

// logWreck shows how a failed test left its lab, which is about to be removed.
func logWreck(t *testing.T, hostler driver.Hostler) {
	t.Helper()
	t.Log(folder.Tail(filepath.Join(hostler.Home.Lab(), "server.log")))

	ask := func(arguments ...string) string {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 10*time.Second)
		defer cancel()

		output, err := hostler.Run(ctx, arguments...)
		if err != nil {
			t.Log(err)
		} else {
			t.Logf("%s\n%s", strings.Join(arguments, " "), output)
		}

		return output
	}
	names := func(kind string) []string {
		return strings.Fields(ask("kubectl", "get", kind, "-o", "jsonpath={.items[*].metadata.name}"))
	}

	for _, cluster := range names("clusters") {
		ask("cluster", "show", cluster)
		ask("cluster", "kubectl", cluster, "get", "nodes,pods", "--all-namespaces", "-o", "wide")
		ask("cluster", "kubectl", cluster, "get", "events", "--all-namespaces", "--field-selector", "type=Warning")
	}

	for _, host := range names("hosts") {
		ask("lab", "exec", host, "--", "sh", "-c", "tail -n 12 /var/lib/hostler/work.log; journalctl --lines 12 --output cat --unit kubelet")
	}
}

// logGuestWreck shows the cluster on which Hostler ran.
func logGuestWreck(t *testing.T, there driver.Hostler) {
	t.Helper()

	for _, line := range []string{
		"kubectl get pods,clusters,machines,hosts --all-namespaces",
		"kubectl get hostmachines,controlplanes,clusters --output jsonpath={.items[*].status.conditions[*].message}",
		"kubectl --namespace hostler-system logs --selector app.kubernetes.io/name=hostler --tail 40",
		"kubectl --namespace capi-system logs deployment/capi-controller-manager --tail 20",
		"lab exec host-3 -- tail -n 20 /var/lib/hostler/work.log",
	} {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 10*time.Second)
		output, err := there.Run(ctx, strings.Fields(line)...)

		cancel()
		t.Logf("%s\n%s\n%v", line, output, err)
	}
}
