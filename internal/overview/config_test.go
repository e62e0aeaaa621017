package overview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/test/fixture"
)

func TestAPoolMentionsOnlyARolloutThatIsInTrouble(t *testing.T) {
	for reason, want := range map[string]string{
		"Updating": "", v1alpha1.RolloutPausedReason: "",
		v1alpha1.RolloutHaltedReason: "Node configuration (RolloutHalted): Why.\nSee `hostler config status demo`.",
	} {
		cluster := summarise(func(w world) {
			w.ConfigPools.Items = []v1alpha1.NodeConfigPool{{ObjectMeta: metav1.ObjectMeta{Name: "demo-workers"}}}
			set(&w.ConfigPools.Items[0].Status.Conditions, v1alpha1.ReadyCondition, reason, "Why.\nThe log.")
		})

		assert.Equal(t, want, cluster.Pool("workers").Troubles(), reason)
		assert.Equal(t, overview.Ready, cluster.State, "its nodes still run")
	}
}

func TestANewMachineSaysThatItsConfigurationHoldsItUp(t *testing.T) {
	for phase, want := range map[v1alpha1.WorkPhase]string{v1alpha1.WorkInstalled: overview.ConfigFailing, v1alpha1.WorkBootstrapped: overview.Running} {
		worker := summarise(func(w world) {
			host := w.worker.Host
			host.Status.Config = &v1alpha1.ConfigReport{ClaimID: host.Spec.Claim.ID, OrderID: host.ConfigOrder().ID, Failure: "/a is read-only"}
			fixture.Reach(host, phase)
		}).Machines[1]

		assert.Equal(t, want, worker.State)

		if want == overview.ConfigFailing {
			assert.Contains(t, worker.Detail, "/a is read-only")
		}
	}
}
