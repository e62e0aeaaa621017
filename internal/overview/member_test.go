package overview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/test/fixture"
)

func (w world) enlist(name string, stage v1alpha1.MemberStage) fixture.Node {
	node := fixture.Member(name).At(v1alpha1.WorkBootstrapped)
	fixture.Enlist(w.ControlPlane, node.Machine, stage)
	w.add(node)

	return node
}

// ofThree sums up a cluster that is to have three members and has two, after a change.
func ofThree(change func(world)) overview.Cluster {
	return summarise(func(w world) {
		w.ControlPlane.Spec.Replicas = new(int32(3))
		w.enlist("n", v1alpha1.MemberVoting)
		change(w)
	})
}

// awaitingCleanUp has a machine out of etcd, and its host told to clean up.
func (w world) awaitingCleanUp(name string) fixture.Node {
	node := w.enlist(name, v1alpha1.MemberRemoved)
	node.Host.Spec.Claim.Release = true
	fixture.Delete(node.Machine)

	return node
}

func TestAControlPlaneIsSettledOnlyWithExactlyItsVoters(t *testing.T) {
	whole := func(more func(world)) func(world) {
		return func(w world) { w.enlist("o", v1alpha1.MemberVoting); more(w) }
	}

	for name, test := range map[string]struct {
		change  func(world)
		ready   int32
		settled bool
	}{
		"all vote":              {whole(func(world) {}), 3, true},
		"one is missing":        {func(world) {}, 2, false},
		"a node has no vote":    {func(w world) { w.enlist("o", v1alpha1.MemberJoining) }, 2, false},
		"there is a spare":      {whole(func(w world) { w.enlist("p", v1alpha1.MemberWaiting) }), 3, false},
		"one more is leaving":   {whole(func(w world) { w.enlist("p", v1alpha1.MemberLeaving) }), 3, false},
		"one more cleans up":    {whole(func(w world) { w.awaitingCleanUp("p") }), 3, false},
		"one more lingers":      {whole(func(w world) { w.awaitingCleanUp("p").Host.Status.Connection = nil }), 3, true},
		"the status is old":     {whole(func(w world) { w.ControlPlane.Generation++ }), 3, false},
		"a rollout is to begin": {whole(func(w world) { set(&w.ControlPlane.Status.Conditions, v1alpha1.ReadyCondition, "RollingOut", "") }), 3, false},
		"a spare is planned": {whole(func(w world) {
			fixture.Enlist(w.ControlPlane, fixture.Member("p").Machine, v1alpha1.MemberPlanned)
		}), 3, false},
		"a member is unhealthy": {whole(func(w world) {
			set(&w.member.Machine.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition, "Unreachable", "")
		}), 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := ofThree(test.change)

			assert.Equal(t, test.ready, cluster.Pool("control-plane").Ready)
			assert.Equal(t, test.settled, cluster.Pool("control-plane").Settled)
			assert.Equal(t, test.settled, cluster.State == overview.Ready)
		})
	}
}

func TestAMachineThatLingersForADeadHostIsNamed(t *testing.T) {
	cluster := summarise(func(w world) { w.awaitingCleanUp("p").Host.Status.Connection = nil })

	assert.Contains(t, cluster.Note, "The Machine p has left the cluster")
	assert.Contains(t, cluster.Note, "hostler host remove p-host --force")
}

func TestEachMemberSaysItsStageAndWhatItWaitsFor(t *testing.T) {
	for want, test := range map[string]struct {
		stage  v1alpha1.MemberStage
		change func(fixture.Node)
	}{
		"Waiting: for its turn to join": {v1alpha1.MemberWaiting, func(n fixture.Node) {
			fixture.Reach(n.Host, v1alpha1.WorkInstalled)
		}},
		"Leaving: giving up the endpoint and its place in etcd": {v1alpha1.MemberLeaving, func(fixture.Node) {}},
		"NotReady: no answer": {v1alpha1.MemberVoting, func(n fixture.Node) {
			set(&n.Machine.Status.Conditions, v1alpha1.EtcdMemberHealthyCondition, "Unreachable", "no answer")
		}},
	} {
		machine := summarise(func(w world) { test.change(w.enlist("n", test.stage)) }).Machines[1]

		assert.Equal(t, test.stage, machine.Stage)
		assert.Equal(t, want, machine.State+": "+machine.Detail)
	}
}

func TestEtcdIsShownAsTheAgentsSeeIt(t *testing.T) {
	cluster := summarise(func(w world) {
		w.ControlPlane.Status.Etcd = &v1alpha1.EtcdStatus{
			Leader: "b2", Alarms: []string{"NOSPACE"}, DatabaseSize: resource.MustParse("1Ki"),
			Members: []v1alpha1.EtcdMember{{ID: "c3", Name: "c", Learner: true, Healthy: true}, {ID: "b2", Name: "b", Healthy: true}, {ID: "a1", Name: "a"}},
		}
	})

	assert.Equal(t, &overview.Etcd{Seen: true, Alarms: []string{"NOSPACE"}, DatabaseBytes: 1024, Members: []overview.EtcdMember{
		{Name: "a", ID: "a1", Role: "voter", Health: "unhealthy"},
		{Name: "b", ID: "b2", Role: "leader", Health: "healthy"},
		{Name: "c", ID: "c3", Role: "learner", Health: "healthy"},
	}}, cluster.Etcd)
}

func TestSilentAgentsAreNotTakenForALostQuorum(t *testing.T) {
	silent := summarise(func(world) {}).Etcd
	lost := summarise(func(w world) { set(&w.ControlPlane.Status.Conditions, v1alpha1.EtcdHealthyCondition, "QuorumLost", "") }).Etcd

	require.Equal(t, []overview.EtcdMember{{Name: "m-host", Role: "voter", Health: "unknown"}}, silent.Members)
	assert.False(t, silent.QuorumLost)
	assert.True(t, lost.QuorumLost)
}
