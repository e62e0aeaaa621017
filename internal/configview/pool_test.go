package configview

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/fixture"
)

// world is a control plane whose one member has the revision of a fragment that holds nothing.
type world struct {
	cluster  *clusterv1.Cluster
	settings *v1alpha1.NodeConfigPool
	config   *v1alpha1.NodeConfig
	host     *v1alpha1.Host
}

func (w world) report(reason string) {
	reconcile.SetOutcome(&w.settings.Status.Conditions, w.settings, reconcile.Wait{Reason: reason})
}

func (w world) edit() { w.config.Spec.Sysctls = map[string]v1alpha1.Scalar{"vm.a": {Text: "1"}} }

func (w world) needSecret() {
	w.config.Spec.Files = []v1alpha1.File{{Path: "/a", ContentFrom: &v1alpha1.ContentSource{SecretKeyRef: v1alpha1.SecretKey{Name: "a", Key: "b"}}}}
}

func poolAfter(t *testing.T, change func(world)) Pool {
	t.Helper()

	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name}
	}
	member := fixture.Member("m").At(v1alpha1.WorkBootstrapped)
	w := world{
		cluster: fixture.Cluster(), settings: &v1alpha1.NodeConfigPool{ObjectMeta: named("demo-control-plane")}, host: member.Host,
		config: &v1alpha1.NodeConfig{ObjectMeta: named("a"), Spec: v1alpha1.NodeConfigSpec{ClusterName: fixture.ClusterName}},
	}

	data, err := revision.Encode(&wire.Revision{})
	require.NoError(t, err)

	stored := &corev1.Secret{ObjectMeta: named(fixture.Revision), Data: data}
	stored.Labels = map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeRevision}

	w.settings.Spec.Rollout.Revision, w.settings.Status.LatestRevision = fixture.Revision, fixture.Revision
	w.host.Status.Config = &v1alpha1.ConfigReport{ClaimID: w.host.Spec.Claim.ID, OrderID: w.host.ConfigOrder().ID, State: v1alpha1.ConfigDone}
	w.report("")
	change(w)

	summary, err := Read(t.Context(), fixture.API(w.settings, w.config, w.host, member.Machine, stored), w.cluster)
	require.NoError(t, err)

	return summary.Pools[0]
}

func TestAPoolIsJudgedByWhatIsAskedNowAndNotByAnOlderCondition(t *testing.T) {
	const halted = v1alpha1.RolloutHaltedReason

	for name, each := range map[string]struct {
		change func(world)
		state  string
		stuck  bool
	}{
		"at rest":                     {func(world) {}, Updated, false},
		"a fragment has just changed": {world.edit, "Merging", false},
		"merged, and not aimed at":    {func(w world) { w.settings.Spec.Rollout.Revision = "older" }, updating, false},
		"its spec has just changed":   {func(w world) { w.settings.Generation++ }, updating, false},
		"a reboot was just asked for": {func(w world) { w.settings.Spec.RebootRequest = "a" }, updating, false},
		"it has no settings yet":      {func(w world) { w.settings.Name = "other" }, "Merging", false},
		"halted":                      {func(w world) { w.report(halted) }, halted, true},
		"halted, and just mended":     {func(w world) { w.report(halted); w.edit() }, "Merging", false},
		"halted, and just retried":    {func(w world) { w.report(halted); w.settings.Generation++ }, updating, false},
		"degraded":                    {func(w world) { w.report(v1alpha1.DegradedReason) }, v1alpha1.DegradedReason, true},
		"a drain is blocked":          {func(w world) { w.report(v1alpha1.DrainBlockedReason) }, v1alpha1.DrainBlockedReason, false},
		"a Secret is missing":         {world.needSecret, Stalled, true},
		"the Secret has just come":    {func(w world) { w.report("SecretUnusable") }, "SecretUnusable", false},
		"pinned, whatever is merged":  {func(w world) { w.needSecret(); w.settings.Spec.PinnedRevision = fixture.Revision }, Updated, false},
		"paused with nothing to do":   {func(w world) { w.settings.Spec.Paused = true }, Updated, false},
		"paused before a change": {
			func(w world) { w.settings.Spec.Paused, w.settings.Spec.Rollout.Revision = true, "older" }, v1alpha1.RolloutPausedReason, true,
		},
		"the cluster is paused": {func(w world) { w.cluster.Spec.Paused = new(true) }, "Paused", true},
	} {
		pool := poolAfter(t, each.change)

		assert.Equal(t, each.state, pool.State, name)
		assert.Equal(t, each.stuck, pool.Stuck, name)
	}
}

func TestARebootIsUnderWayUntilEveryNodeHasFulfilledIt(t *testing.T) {
	rebooting := func(request, target, fulfilled string) bool {
		return poolAfter(t, func(w world) {
			w.settings.Spec.RebootRequest, w.settings.Spec.Rollout.Reboot, w.host.Status.Config.Rebooted = request, target, fulfilled
			w.host.Status.Config.State = v1alpha1.ConfigWorking
		}).Rebooting()
	}

	assert.False(t, rebooting("", "", ""))
	assert.True(t, rebooting("b", "a", "a"))
	assert.True(t, rebooting("b", "b", "a"))
	assert.False(t, rebooting("b", "b", "b"), "work on a later revision is no reboot")
}
