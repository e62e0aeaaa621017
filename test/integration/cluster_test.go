package integration_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
)

// awaitShortage waits until the cluster demo says these things about the hosts that it lacks.
func (n tenant) awaitShortage(phrases ...string) {
	n.t.Helper()
	n.awaitShortageOf("demo", phrases...)
}

func (n tenant) awaitShortageOf(cluster string, phrases ...string) {
	n.t.Helper()

	eventually(n.t, func(c *assert.CollectT) {
		var site v1alpha1.HostCluster

		require.NoError(c, n.api.Get(n.t.Context(), n.key(cluster), &site))

		for _, phrase := range phrases {
			assert.Contains(c, reconcile.WaitOf(site.Status.Conditions, v1alpha1.HostsClaimedCondition).Message, phrase)
		}
	})
}

// awaitOnly waits until all that the namespace holds has one of these prefixes.
func (n tenant) awaitOnly(prefixes ...string) {
	n.t.Helper()

	require.EventuallyWithT(n.t, func(c *assert.CollectT) {
		assert.Empty(c, slices.DeleteFunc(n.objects(c), func(name string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		}))
	}, patience, 20*tick)
}

func TestTheOutputOfADryRunApplies(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	manifest := tenant.must("cluster", "create", "demo", "--workers", "1", "--dry-run")
	require.Empty(t, tenant.objects(t))

	for _, attempt := range []string{"first", "again"} {
		done := tenant.apply(manifest)
		require.Zero(t, done.code, "%s: %s", attempt, done.stderr)
		assert.Empty(t, done.stderr, attempt)
	}

	one, other := tenant.connected("one").install(), tenant.connected("other").install()
	assert.NotEqual(t, one.GetControlPlane(), other.GetControlPlane())
	assert.Equal(t, bundleVersion, one.GetInstall().GetKubernetesVersion())
}

func TestAClusterSaysWhichHostsItLacksAndTakesOnlyOneThatFits(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	neighbour := newTenant(t).connected("neighbour")
	lost, swapping, skewed, reserved := tenant.connected("lost"), tenant.connected("swapping"), tenant.connected("skewed"), tenant.connected("reserved")

	lost.awaitState(v1alpha1.HostFree)
	lost.hangUp()
	lost.awaitState(v1alpha1.HostLost)

	swapping.report.Problems = []*wire.Problem{{Reason: "SwapOn", Message: swapMessage}}
	swapping.send()
	swapping.awaitState(v1alpha1.HostUnfit)

	skewed.skew = time.Hour
	skewed.send()
	skewed.awaitState(v1alpha1.HostUnfit)

	tenant.must("host", "label", "reserved", "reserved=true")
	tenant.must("cluster", "create", "demo", "--workers", "2", "--hosts", "!reserved", "--no-wait")

	phrases := []string{
		"3 hosts are missing", "control-plane needs 1", "workers needs 2",
		"lost is not connected", "swapping is unfit: " + swapMessage, "skewed is unfit: the clock", `reserved is not selected by "!reserved"`,
	}
	tenant.awaitShortage(phrases...)

	shown := tenant.must("cluster", "show", "demo")
	for _, phrase := range phrases {
		assert.Contains(t, shown, phrase)
	}

	fitting := tenant.connected("fitting")
	fitting.install()
	tenant.awaitShortage("2 hosts are missing", "fitting is already claimed")

	for _, host := range []*link{neighbour, lost, swapping, skewed, reserved} {
		assert.Nil(t, host.host().Spec.Claim, host.identity.GetName())
	}

	swapping.report.Problems = nil
	swapping.send()
	swapping.install()
	tenant.awaitShortage("1 host is missing")
}

func TestAWaitThatTimesOutLeavesTheClusterWaiting(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	done := tenant.hostler("cluster", "create", "demo", "--timeout", "1ms")
	assert.Equal(t, 1, done.code)
	assert.Contains(t, done.stderr, "still under way")
	assert.Contains(t, done.stderr, "hostler cluster show demo")

	tenant.awaitShortage("1 host is missing", "no host is enrolled in the namespace "+tenant.namespace)
}

func TestCreateFollowedAtOnceByDeleteLeavesNothing(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)

	tenant.must("cluster", "create", "demo", "--workers", "2", "--no-wait")
	assert.Contains(t, tenant.must("cluster", "delete", "demo", "--yes"), "Cluster demo is deleted")
	tenant.awaitOnly()
}

func TestDeletingAClusterFreesAHostOnlyOnceItIsClean(t *testing.T) {
	t.Parallel()

	tenant := newTenant(t)
	host := tenant.connected("host")

	tenant.must("cluster", "create", "demo", "--no-wait")
	claimID := host.install().GetClaimId()
	host.awaitInit()

	tenant.must("cluster", "delete", "demo", "--yes", "--no-wait")
	assert.Equal(t, claimID, host.awaitState(v1alpha1.HostReleasing).Spec.Claim.ID)

	host.cleanUp()
	assert.Nil(t, host.awaitState(v1alpha1.HostFree).Spec.Claim)
	tenant.awaitOnly("Host/", "Secret/enrolment-token-")
}
