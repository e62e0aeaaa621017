package integration_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
)

func TestAProtectedClusterSurvivesKubectlDeleteAndAPrune(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	manifest := tenant.must("cluster", "create", "demo", "--workers", "1", "--dry-run")
	tenant.mustApply(manifest)

	tenant.refuses("is protected; run `hostler cluster delete demo`", "kubectl", "delete", "cluster", "demo")
	tenant.refuses("is protected", "kubectl", "delete", "clusters", "--all", "--cascade=foreground")
	assert.Contains(t, tenant.hostler("kubectl", "delete", "namespace", tenant.namespace).stderr, "the protected cluster demo needs the Namespace")

	pruned := tenant.run(t, manifest, "kubectl", "delete", "-f", "-")
	assert.Equal(t, 1, pruned.code)
	assert.Equal(t, 1, strings.Count(pruned.stdout, " deleted"), pruned.stdout)
	assert.Contains(t, pruned.stdout, "machinehealthcheck")
	assert.NotContains(t, tenant.must("kubectl", "get", "hostler,clusters,machinedeployments,machines", "-o", "yaml"), "deletionTimestamp")

	// The commands ask, and lift it.
	tenant.refuses("Lift the protection of the cluster demo and delete it", "cluster", "delete", "demo")
	tenant.must("pool", "remove", "demo", "workers", "--yes")
	tenant.refuses("is protected", "kubectl", "delete", "cluster", "demo")
	tenant.must("cluster", "delete", "demo", "--yes")
}

func TestTheHostOfAProtectedClusterGoesOnlyByTheCommand(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.withWorker()

	tenant.refuses("needs the Host worker", "kubectl", "delete", "hosts", "--all")
	tenant.must("host", "remove", "worker", "--force", "--yes", "--no-wait")
	assert.Empty(t, tenant.hosts())
}

func TestKubectlDeletesAClusterThatIsNotProtected(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	tenant.must("cluster", "create", "open", "--protect=false", "--no-wait")
	tenant.must("cluster", "create", "lifted", "--no-wait")
	tenant.must("kubectl", "annotate", "cluster", "lifted", v1alpha1.ProtectedAnnotation+"-")
	tenant.must("kubectl", "delete", "clusters", "open", "lifted")
}

func TestClusterCreateShowsWhichHostsAreEligible(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	for _, name := range []string{"a", "b", "c"} {
		tenant.connected(name).awaitState(v1alpha1.HostFree)
	}

	tenant.must("host", "label", "a", "role=control")
	tenant.must("host", "maintenance", "start", "c", "--reason", "a new fan")
	eventually(t, func(t *assert.CollectT) {
		assert.Regexp(t, `(?s)State: +Maintenance.*a new fan`, tenant.must("host", "show", "c"))
	})

	// With no host for its control plane, nothing starts and nothing is dialled.
	assert.Contains(t, tenant.must("cluster", "create", "demo", "--workers", "3", "--control-plane-hosts", "role=other", "--no-wait"),
		"Eligible for the control plane (1 wanted): none\n  a, b and c are not selected by \"role=other\"\n"+
			"Eligible for the workers (3 wanted): a, b\n  c is in maintenance\n")

	tenant.awaitShortageOf("demo", "c is in maintenance")
	tenant.must("host", "maintenance", "end", "c")
	eventually(t, func(t *assert.CollectT) { assert.Regexp(t, `State: +Claimed`, tenant.must("host", "show", "c")) })
}
