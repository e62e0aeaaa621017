package disruption_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clocktesting "k8s.io/utils/clock/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

// rig is a cluster with the ready workers a to h and the ready members x, y and z.
type rig struct {
	disruption.Controller

	t *testing.T
}

func ready(node fixture.Node) *clusterv1.Machine {
	machine := node.At(v1alpha1.WorkBootstrapped).Machine
	machine.Finalizers, machine.Status.NodeRef.Name = []string{clusterv1.MachineFinalizer}, node.Host.Name
	machine.Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineNodeReadyCondition, Status: metav1.ConditionTrue}}

	return machine
}

func newRig(t *testing.T) *rig {
	t.Helper()

	objects := []client.Object{fixture.Cluster()}

	for _, name := range "abcdefghxyz" {
		node := fixture.Worker(string(name))
		if name >= 'x' {
			node = fixture.Member(string(name))
		}

		objects = append(objects, ready(node))
	}

	r := &rig{t: t, Controller: disruption.Controller{Environment: fixture.Environment(fixture.API(objects...))}}
	r.pass()

	return r
}

func (r *rig) pass() time.Duration {
	r.t.Helper()

	result, err := r.Reconcile(r.t.Context(), ctrlreconcile.Request{NamespacedName: client.ObjectKeyFromObject(fixture.Cluster())})
	require.NoError(r.t, err)

	return result.RequeueAfter
}

func (r *rig) machine(name string) *clusterv1.Machine {
	r.t.Helper()

	machine, err := reconcile.Find[clusterv1.Machine](r.t.Context(), r.Client, fixture.Namespace, name)
	require.NoError(r.t, err)

	return machine
}

func (r *rig) set(name, condition string, status metav1.ConditionStatus, reason string) {
	r.t.Helper()

	require.NoError(r.t, reconcile.PatchStatus(r.t.Context(), r.Client, r.machine(name), func(machine *clusterv1.Machine) {
		meta.SetStatusCondition(&machine.Status.Conditions, metav1.Condition{
			Type: condition, Status: status, Reason: reason, LastTransitionTime: metav1.NewTime(fixture.Now),
		})
	}))
}

func (r *rig) kill(name string) {
	r.set(name, clusterv1.MachineNodeReadyCondition, metav1.ConditionUnknown, clusterv1.MachineNodeReadyUnknownReason)
}

func (r *rig) remove(names string) {
	r.t.Helper()

	for _, name := range names {
		require.NoError(r.t, r.Client.Delete(r.t.Context(), r.machine(string(name))))
	}

	r.pass()
}

func (r *rig) request(name, work string) disruption.Request {
	return disruption.Request{Cluster: fixture.Cluster(), Machine: r.machine(name), Work: work, NoRepairFor: time.Hour}
}

// takes returns those of the machines that get a turn.
func (r *rig) takes(names string) (granted string) {
	r.t.Helper()

	for _, name := range names {
		wait, err := disruption.Take(r.t.Context(), r.Environment, r.request(string(name), "Reboot"))
		require.NoError(r.t, err)

		if wait.Done() {
			granted += string(name)
		}
	}

	return granted
}

func (r *rig) has(annotation, names string) (having string) {
	for _, name := range names {
		if metav1.HasAnnotation(r.machine(string(name)).ObjectMeta, annotation) {
			having += string(name)
		}
	}

	return having
}

func (r *rig) wait(elapsed time.Duration) time.Duration {
	r.Clock = clocktesting.NewFakePassiveClock(fixture.Now.Add(elapsed))

	return r.pass()
}

func TestAQuarterOfTheWorkersAndOneMemberGetATurn(t *testing.T) {
	r := newRig(t)

	assert.Equal(t, "abx", r.takes("abcdxyz"))
	assert.Equal(t, "abx", r.takes("abcdxyz"), "a repeat")

	require.NoError(t, disruption.Return(t.Context(), r.Environment, r.request("a", "Upgrade")))
	assert.Empty(t, r.takes("c"), "other work has returned a turn that it never had")

	require.NoError(t, disruption.Return(t.Context(), r.Environment, r.request("a", "Reboot")))
	assert.Equal(t, "c", r.takes("cd"))
}

func TestTheUsersLimitHoldsForWorkersOnly(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Client.Create(t.Context(), &v1alpha1.DisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: fixture.ClusterName},
		Spec:       v1alpha1.DisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(3))},
	}))

	assert.Equal(t, "abcx", r.takes("abcdxyz"))
}

func TestAMachineThatIsDownCountsAndWaitsForNoTurn(t *testing.T) {
	r := newRig(t)

	for _, name := range []string{"f", "g", "h"} {
		r.kill(name)
	}

	r.set("z", v1alpha1.EtcdMemberHealthyCondition, metav1.ConditionFalse, "Unreachable")

	assert.Equal(t, "fghz", r.takes("afghxz"))
}

func TestMachinesThatCannotBeSeenAreNotTakenForDown(t *testing.T) {
	r := newRig(t)

	for _, name := range "abcdefgh" {
		r.set(string(name), clusterv1.MachineNodeReadyCondition, metav1.ConditionUnknown, clusterv1.MachineNodeConnectionDownReason)
	}

	r.remove("a")
	r.wait(time.Hour)

	assert.Equal(t, "a", r.has(v1alpha1.TurnHook, "a"))
	assert.Empty(t, r.has(clusterv1.ExcludeNodeDrainingAnnotation, "a"))
}

func TestTwoWhoReadTheSameLedgerCannotBothTakeTheLastTurn(t *testing.T) {
	r := newRig(t)
	require.Equal(t, "a", r.takes("a"))

	before, err := disruption.Observe(t.Context(), r.Live, fixture.Cluster())
	require.NoError(t, err)
	require.Equal(t, "b", r.takes("b"))

	late := r.Environment
	late.Live = fixture.API(before.Ledger, r.machine("c"))

	_, err = disruption.Take(t.Context(), late, r.request("c", "Reboot"))
	assert.True(t, reconcile.IsStale(err), "%v", err)
}

func TestDeletionsAreDrainedWithinTheBudgetAndSayWhatTheyWaitFor(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, "true", r.machine("a").Labels[v1alpha1.JoinedLabel])

	r.remove("abc")
	assert.Equal(t, "cd", r.has(v1alpha1.TurnHook, "abcd"))
	assert.Contains(t, reconcile.WaitOf(r.machine("c").Status.Conditions, v1alpha1.TurnGrantedCondition).Message, "these are: a, b")

	// Its host may never confirm the clean-up, and must not keep the turn.
	r.set("a", clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason)
	r.pass()
	r.pass()

	assert.Equal(t, "d", r.has(v1alpha1.TurnHook, "abcd"))
	assert.True(t, meta.IsStatusConditionTrue(r.machine("c").Status.Conditions, v1alpha1.TurnGrantedCondition))
}

func TestADeletionKeepsItsTurnWhileThePoolLacksASuccessor(t *testing.T) {
	for name, end := range map[string]func(*rig, *clusterv1.MachineDeployment){
		"it joins": func(r *rig, _ *clusterv1.MachineDeployment) {
			require.NoError(t, r.Client.Create(t.Context(), ready(fixture.Worker("i"))))
		},
		"the pool shrinks": func(r *rig, pool *clusterv1.MachineDeployment) {
			pool.Spec.Replicas = new(int32(7))
			require.NoError(t, r.Client.Update(t.Context(), pool))
		},
		"it never comes": func(r *rig, _ *clusterv1.MachineDeployment) { r.wait(10 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			pool := &clusterv1.MachineDeployment{
				ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: fixture.ClusterName + "-workers"},
				Spec:       clusterv1.MachineDeploymentSpec{Replicas: new(int32(8))},
			}
			require.NoError(t, r.Client.Create(t.Context(), pool))

			r.remove("abc")
			r.set("a", clusterv1.MachineDeletingCondition, metav1.ConditionTrue, clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason)
			r.pass()

			assert.Equal(t, 10*time.Minute, r.pass())
			assert.Contains(t, reconcile.WaitOf(r.machine("c").Status.Conditions, v1alpha1.TurnGrantedCondition).Message, "b, the successor of a")

			end(r, pool)
			r.pass()
			r.pass()
			assert.Empty(t, r.has(v1alpha1.TurnHook, "c"))
		})
	}
}

func TestPlannedWorkSuspendsRepairUntilItsDeadlineAndLeavesTheUsersSuspension(t *testing.T) {
	r := newRig(t)
	require.NoError(t, reconcile.Patch(t.Context(), r.Client, r.machine("b"), func(machine *clusterv1.Machine) {
		machine.Annotations[clusterv1.MachineSkipRemediationAnnotation] = ""
	}))
	require.Equal(t, "ab", r.takes("ab"))

	assert.Equal(t, time.Hour, r.pass())
	assert.Equal(t, "ab", r.has(clusterv1.MachineSkipRemediationAnnotation, "abc"))

	r.wait(time.Hour)
	assert.Equal(t, "b", r.has(clusterv1.MachineSkipRemediationAnnotation, "abc"))
}

func TestOnlyTheDrainOfADeadNodeIsBounded(t *testing.T) {
	r := newRig(t)
	r.kill("a")
	r.remove("ab")

	assert.Equal(t, time.Second, r.wait(time.Minute-time.Second))
	assert.Empty(t, r.has(clusterv1.ExcludeNodeDrainingAnnotation, "ab"))

	r.wait(time.Minute)
	assert.Equal(t, "a", r.has(clusterv1.ExcludeNodeDrainingAnnotation, "ab"))
	assert.Equal(t, "a", r.has(clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation, "ab"))
}
