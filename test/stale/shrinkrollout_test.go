package stale_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

const nextTemplate = "next"

func (w scaled) addNextTemplate(role string) {
	template := &v1alpha1.HostMachineTemplate{ObjectMeta: w.meta(nextTemplate)}
	template.Spec.Template.Spec.HostSelector.MatchLabels = map[string]string{"role": role}
	w.create(template)
}

func (w scaled) rollOut() {
	w.changePool(func(pool *clusterv1.MachineDeployment) { pool.Spec.Template.Spec.InfrastructureRef.Name = nextTemplate })
}

func TestARemovalWaitsForARolloutThatBeganBeforeIt(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	world.serve(&link{}, &autoscaler{})

	// The rollout stalls after its first deletion, for want of a host.
	world.addNextTemplate("later")

	machines, end := world.idlePool(2, 0), world.recordHistory()

	world.rollOut()
	world.goes(machines[0])
	world.passDeadline(machines[1], metav1.ConditionFalse)
	world.needs(machines[1], "RollingOut")

	world.addHost("later-0", "later", "4")
	world.addHost("later-1", "later", "4")
	world.restsAt(2)

	happened := end()
	assert.Equal(t, []int32{2}, happened.counts)
	assert.Equal(t, machines, happened.deleted)
	assert.Len(t, happened.made, 4)
}

func TestARolloutThatBeginsInTheMiddleOfARemovalEndsAndLosesNoNewMachine(t *testing.T) {
	t.Parallel()

	for name, acting := range map[string]func(act func()) *autoscaler{
		"Doomed":  func(act func()) *autoscaler { return actingAt(scaling.Doomed, act) },
		"Deleted": func(act func()) *autoscaler { return &autoscaler{onDelete: func(string) { act() }} },
		"Counted": func(act func()) *autoscaler { return actingAt(scaling.Counted, act) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()

			world := newScaled(t)
			world.addNextTemplate("work")
			world.serve(&link{}, acting(world.rollOut))

			machines, end := world.idlePool(2, 0), world.recordHistory()

			world.passDeadline(machines[1], metav1.ConditionFalse)
			world.goes(machines[1])

			// Whether the count falls depends on who sees whose write first. Either is right.
			size := int(*world.pool(t).Spec.Replicas)
			world.restsAt(size)

			happened := end()
			assert.Contains(t, [][]int32{{2}, {2, 1}}, happened.counts)
			assert.Equal(t, machines, happened.deleted)
			assert.Len(t, happened.made, 2+size)
		})
	}
}

func TestAMachineThatIsBeingRemovedIsNotHeldByATemplateThatDoesNotExist(t *testing.T) {
	t.Parallel()

	world := newScaled(t)
	world.serve(&link{}, &autoscaler{onDelete: func(string) { world.rollOut() }})

	machines := world.idlePool(2, 0)
	host := world.placed(machines[1])

	world.passDeadline(machines[1], metav1.ConditionFalse)
	world.goes(machines[1])
	world.becomes(host, v1alpha1.HostFree)

	assert.Contains(t, world.says(scaledPool, "InvalidTemplate"), nextTemplate)
	require.False(t, reconcile.Deleting(get[clusterv1.Machine](t, world.world, machines[0])))
}
