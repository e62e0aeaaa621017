package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeconfig/rollout"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/test/fixture"
)

// scene is a pool of eight nodes at the first revision, which is to go to B, three at a time.
type scene struct {
	*rollout.Snapshot

	record *v1alpha1.Rollout
}

func newScene() scene {
	settings := &v1alpha1.NodeConfigPool{}
	settings.Spec.MaxUnavailable, settings.Status.LatestRevision = new(intstr.FromString("30%")), "B"

	s := scene{
		Snapshot: &rollout.Snapshot{
			Now: fixture.Now, Settings: settings, Pool: &revision.Pool{Cluster: fixture.Cluster(), Deployment: &clusterv1.MachineDeployment{}},
		},
		record: &v1alpha1.Rollout{Sequence: 2, Revision: "B", Stable: fixture.Revision},
	}

	for i := range 8 {
		node := fixture.Worker(fmt.Sprint(i)).At(v1alpha1.WorkBootstrapped)
		s.Members = append(s.Members, rollout.Member{Machine: node.Machine, Host: node.Host})
		s.answer(i, v1alpha1.ConfigReport{State: v1alpha1.ConfigDone})
	}

	return s
}

func (s scene) answer(i int, report v1alpha1.ConfigReport) {
	host := s.Members[i].Host
	report.ClaimID, report.OrderID = host.Spec.Claim.ID, host.ConfigOrder().ID
	host.Status.Config = &report
}

// order has a node chosen for the target, and its Host show that.
func (s scene) order(i int) {
	host := s.Members[i].Host
	host.Spec.Claim.Config.Order = v1alpha1.ConfigOrder{ID: fmt.Sprint("order-", i), Sequence: 2, Revision: s.record.Revision}
	s.record.Updates = append(s.record.Updates, v1alpha1.NodeUpdate{
		HostName: host.Name, ClaimID: host.Spec.Claim.ID, Order: host.ConfigOrder(), Stage: v1alpha1.UpdateOrdered, Since: metav1.NewTime(s.Now),
	})
}

func (s scene) takeDown(i int) {
	status := &s.Members[i].Machine.Status
	status.NodeRef.Name = "node"
	status.Conditions = []metav1.Condition{{
		Type: clusterv1.MachineNodeReadyCondition, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(fixture.Now),
	}}
}

func TestWhoIsChosen(t *testing.T) {
	for name, given := range map[string]struct {
		arrange func(scene)
		want    string
	}{
		"one goes first":              {func(scene) {}, "0"},
		"nobody follows it yet":       {func(s scene) { s.order(0) }, ""},
		"the rest follow, rounded up": {func(s scene) { s.record.Proven = true }, "012"},
		"a control plane goes singly": {func(s scene) { s.record.Proven, s.Pool.Deployment = true, nil }, "0"},
		"a chosen node counts before its Host shows it": {func(s scene) {
			before := s.Members[0].Host.DeepCopy()
			s.order(0)
			s.record.Proven, s.Members[0].Host = true, before
		}, "12"},
		"nodes on their way to an old target count": {func(s scene) {
			s.order(0)
			s.order(1)
			s.order(2)
			s.Settings.Status.LatestRevision = "C"
		}, ""},
		"a failure halts at once": {func(s scene) {
			s.order(0)
			s.answer(0, v1alpha1.ConfigReport{State: v1alpha1.ConfigWorking, Failure: "bad"})
			s.record.Proven = true
		}, ""},
		"a new target ends the halt, and begins with the node that failed": {func(s scene) {
			s.answer(5, v1alpha1.ConfigReport{State: v1alpha1.ConfigDegraded, Failure: "bad"})
			s.record.Proven, s.record.Failure, s.Settings.Status.LatestRevision = true, &v1alpha1.RolloutFailure{}, "C"
		}, "5"},
		"a host that does not come back halts it when it is replaced": {func(s scene) {
			s.order(0)
			s.record.Proven, s.record.Updates[0].Order.Permit, s.Members[0].Host.Status.Connection = true, v1alpha1.PermitReboot, nil
			fixture.Delete(s.Members[0].Machine)
		}, ""},
		"or after a long time": {func(s scene) {
			s.order(0)
			s.record.Proven, s.record.Updates[0].Order.Permit, s.Now = true, v1alpha1.PermitReboot, s.Now.Add(time.Hour)
		}, ""},
		"paused":                  {func(s scene) { s.Settings.Spec.Paused = true }, ""},
		"pinned to what they run": {func(s scene) { s.Settings.Spec.PinnedRevision = fixture.Revision }, ""},
		"a reboot is a new target": {func(s scene) {
			s.record.Proven, s.Settings.Spec.PinnedRevision, s.Settings.Spec.RebootRequest = true, fixture.Revision, "now"
		}, "0"},
		"not those that are away, leaving or joining": {func(s scene) {
			s.Members[0].Host.Status.Connection = nil
			fixture.Delete(s.Members[1].Machine)
			fixture.Reach(s.Members[2].Host, v1alpha1.WorkInstalled)
		}, "3"},
	} {
		s := newScene()
		given.arrange(s)
		rollout.Aim(s.Snapshot, s.record)

		var chosen string
		for _, member := range rollout.Choose(s.Snapshot, s.record) {
			chosen += member.Machine.Name
		}

		assert.Equal(t, given.want, chosen, name)
	}
}

func TestNextStepOfANodeThatAsksForADrain(t *testing.T) {
	permit := func(s scene) {
		s.record.Updates[0].Stage, s.record.Updates[0].Order.Permit = v1alpha1.UpdateReleased, v1alpha1.PermitReboot
		s.Members[0].Host.Spec.Claim.Config.Order = s.record.Updates[0].Order
	}

	for name, given := range map[string]struct {
		arrange func(scene)
		want    rollout.Step
	}{
		"the stage is stored first":  {func(scene) {}, rollout.Queue},
		"then the turn is taken":     {func(s scene) { s.record.Updates[0].Stage = v1alpha1.UpdateQueued }, rollout.TakeTurn},
		"then it is drained":         {func(s scene) { s.record.Updates[0].Stage = v1alpha1.UpdateDraining }, rollout.Drain},
		"nodes that are down count":  {func(s scene) { s.takeDown(1); s.takeDown(2); s.takeDown(3) }, rollout.Stay},
		"unless it is down itself":   {func(s scene) { s.takeDown(0); s.takeDown(1); s.takeDown(2); s.takeDown(3) }, rollout.Queue},
		"the target has changed":     {func(s scene) { s.record.Revision = "C" }, rollout.CallOff},
		"another node has failed":    {func(s scene) { s.record.Failure = &v1alpha1.RolloutFailure{} }, rollout.CallOff},
		"the pool is paused":         {func(s scene) { s.Settings.Spec.Paused = true }, rollout.CallOff},
		"its agent is gone":          {func(s scene) { s.Members[0].Host.Status.Connection = nil }, rollout.CallOff},
		"a permit is not taken back": {func(s scene) { permit(s); s.record.Revision = "C"; fixture.Delete(s.Members[0].Machine) }, rollout.Stay},
		"it is done":                 {func(s scene) { permit(s); s.answer(0, v1alpha1.ConfigReport{State: v1alpha1.ConfigDone}) }, rollout.Finish},
		"another order is done": {func(s scene) {
			s.answer(0, v1alpha1.ConfigReport{State: v1alpha1.ConfigDone})
			s.Members[0].Host.Status.Config.OrderID = "earlier"
		}, rollout.Stay},
		"its host has another claim": {func(s scene) { s.Members[0].Host.Spec.Claim.ID = "later" }, rollout.Drop},
		"a member is joining": {func(s scene) {
			s.ControlPlane = fixture.ControlPlane()
			fixture.Enlist(s.ControlPlane, fixture.Member("new").Machine, v1alpha1.MemberJoining)
		}, rollout.Stay},
	} {
		s := newScene()
		s.order(0)
		s.answer(0, v1alpha1.ConfigReport{State: v1alpha1.ConfigWorking, Needs: v1alpha1.PermitReboot})
		given.arrange(s)

		decision := rollout.Decide(s.Snapshot, s.record, s.record.Updates[0])
		assert.Equal(t, given.want, decision.Step, name)
		assert.Equal(t, given.want == rollout.Stay, !decision.Wait.Done(), "%s: every wait says why", name)
	}
}

func TestNewMachinesGetTheTargetUnlessItIsInDoubt(t *testing.T) {
	for name, given := range map[string]struct {
		arrange func(scene)
		want    string
	}{
		"untried":            {func(scene) {}, fixture.Revision},
		"proven":             {func(s scene) { s.record.Proven = true }, "B"},
		"halted":             {func(s scene) { s.record.Proven, s.record.Failure = true, &v1alpha1.RolloutFailure{} }, fixture.Revision},
		"paused":             {func(s scene) { s.record.Proven, s.Settings.Spec.Paused = true, true }, fixture.Revision},
		"no node can try it": {func(s scene) { s.Members = nil }, "B"},
	} {
		s := newScene()
		given.arrange(s)
		rollout.Settle(s.Snapshot, s.record)

		assert.Equal(t, given.want, rollout.Arrival(s.Snapshot, s.record), name)
	}
}

func TestNodesThatHaveNotReportedSinceAMoveDoNotProveAnUntriedRevision(t *testing.T) {
	s := newScene()
	for _, member := range s.Members {
		member.Host.Status, member.Machine.Labels[v1alpha1.JoinedLabel] = v1alpha1.HostStatus{}, "true"
	}

	rollout.Settle(s.Snapshot, s.record)
	assert.Equal(t, fixture.Revision, s.record.Stable)
	assert.Empty(t, rollout.Choose(s.Snapshot, s.record))
}
