package stale_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

func (w scaled) firstWorker() (name string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		machines := w.workers(t)
		require.NotEmpty(t, machines)

		name = machines[0].Name
	})

	return name
}

func TestAMachineThatNeverBecomesANodeIsRemovedAtItsDeadlineAndItsPoolBacksOff(t *testing.T) {
	t.Parallel()

	for name, ending := range map[string]v1alpha1.HostState{"its agent is there": v1alpha1.HostFree, "its agent is gone": v1alpha1.HostQuarantined} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			world := newScaled(t)
			world.serve(&link{}, &autoscaler{})

			host := world.addHost("broken", brokenRole, "4")
			world.addPool("batch", 0, "--min 0 --max 3")

			end := world.recordHistory()
			world.addWaitingPod("waiting", "1")

			machine := world.firstWorker()
			require.Equal(t, host, world.placed(machine))

			if ending == v1alpha1.HostQuarantined {
				world.report(host, func(host *v1alpha1.Host) { host.Status.Connection = nil })
			}

			world.passDeadline(machine, metav1.ConditionUnknown)
			world.goes(machine)

			// A host that was away is set aside, and says so once it is back.
			world.report(host, func(host *v1alpha1.Host) {
				host.Status.Connection = &v1alpha1.Connection{Gateway: gateway, Session: "2"}
			})
			world.becomes(host, ending)
			world.says(scaledPool, "BackingOff")
			world.restsAt(0)

			record, err := scaling.RecordOf(world.pool(t))
			require.NoError(t, err)
			assert.Equal(t, []string{host}, record.BackOff.Hosts)
			assert.Equal(t, history{counts: []int32{0, 1, 0}, made: []string{machine}, deleted: []string{machine}}, end())
		})
	}
}

func TestAMachineThatBecomesANodeJustBeforeItIsDeletedStays(t *testing.T) {
	t.Parallel()

	world, registered := newScaled(t), &atomic.Bool{}
	host := world.addHost("slow", brokenRole, "4")

	world.serve(&link{}, actingAt(scaling.Doomed, func() {
		defer registered.Store(true)

		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			mend := func(host *v1alpha1.Host) { host.Labels["role"] = "work" }
			require.NoError(t, reconcile.Patch(world.t.Context(), api, get[v1alpha1.Host](t, world.world, host), mend))
			assert.True(t, world.workers(t)[0].Status.NodeRef.IsDefined())
		}, patience, tick)
	}))
	world.addPool("batch", 1, "--min 1 --max 3")

	machine := world.firstWorker()
	world.passDeadline(machine, metav1.ConditionUnknown)
	require.Eventually(t, registered.Load, patience, tick)

	assert.Equal(t, []string{machine}, world.restsAt(1))
}
