package claim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/hosts/claim"
	"hostler.dev/hostler/test/fixture"
)

type (
	change func(*claim.Snapshot)

	// step is a snapshot, as changes to a common one, and the action or the reason to wait that must follow.
	step struct {
		changes []change
		action  claim.Action
		reason  string
	}
)

// snapshotOf always has a spare host on offer, which a machine with an intent must never take.
func snapshotOf(node fixture.Node) *claim.Snapshot {
	return &claim.Snapshot{
		HostMachine: node.HostMachine, Machine: node.Machine, Cluster: fixture.Cluster(), Host: node.Host,
		Setting: fit.Setting{
			FailureDomainLabel: fixture.ZoneLabel, Bundles: []v1alpha1.Bundle{*fixture.Bundle()}, Gateways: sets.New(fixture.Gateway),
		},
		Market: claim.Market{Free: []*v1alpha1.Host{fixture.Host("spare")}},
	}
}

func check(t *testing.T, start func(fixture.Node) fixture.Node, steps map[string]step) {
	t.Helper()

	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			snapshot := snapshotOf(start(fixture.Worker("w")))
			for _, change := range step.changes {
				change(snapshot)
			}

			decision := claim.Decide(snapshot)
			assert.Equal(t, step.action, decision.Action)
			assert.Equal(t, step.reason, decision.Wait.Reason)
		})
	}
}

func does(action claim.Action, changes ...change) step { return step{changes: changes, action: action} }
func waits(reason string, changes ...change) step      { return step{changes: changes, reason: reason} }

func fresh(node fixture.Node) fixture.Node   { return node }
func running(node fixture.Node) fixture.Node { return node.At(v1alpha1.WorkBootstrapped) }

func paused(s *claim.Snapshot)         { s.Cluster.Spec.Paused = new(true) }
func deleted(s *claim.Snapshot)        { fixture.Delete(s.HostMachine) }
func machineDeleted(s *claim.Snapshot) { fixture.Delete(s.Machine) }
func machineGone(s *claim.Snapshot)    { s.Machine = nil }
func clusterGone(s *claim.Snapshot)    { s.Cluster = nil }
func hostGone(s *claim.Snapshot)       { s.Host = nil }
func hostMoved(s *claim.Snapshot)      { s.Host.ResourceVersion = "9" }
func hostLost(s *claim.Snapshot)       { s.Host.Status.Connection = nil }
func hostTaken(s *claim.Snapshot)      { s.Host.Spec.Claim = &v1alpha1.Claim{ID: "a rival's"} }
func hostReplaced(s *claim.Snapshot)   { s.Host.Spec.ID = "enrolled again" }
func released(s *claim.Snapshot)       { s.Host.Spec.Claim.Release = true }
func cleanedUp(s *claim.Snapshot)      { fixture.CleanUp(s.Host) }
func failing(s *claim.Snapshot)        { s.Host.Status.Work.Failure = "the end of the log" }

func at(phase v1alpha1.WorkPhase) change {
	return func(s *claim.Snapshot) { fixture.Reach(s.Host, phase) }
}

func deletionAt(reason string) change {
	return func(s *claim.Snapshot) {
		fixture.Delete(s.HostMachine, s.Machine)
		s.Machine.Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineDeletingCondition, Reason: reason}}
	}
}

func held(node fixture.Node) fixture.Node {
	node.HostMachine.Finalizers = []string{v1alpha1.Finalizer}

	return node
}

func TestAMachineTakesItsFinalizerBeforeItWaitsForAHost(t *testing.T) {
	check(t, fresh, map[string]step{
		"with a host, in the same write as the intent": does(claim.Intend),
		"with none": does(claim.Hold, func(snapshot *claim.Snapshot) { snapshot.Market.Free = nil }),
	})
}

func TestANewMachineChoosesOnlyWhileItIsWanted(t *testing.T) {
	check(t, held, map[string]step{
		"wanted":                 does(claim.Intend),
		"paused":                 waits("Paused", paused),
		"no Machine":             waits("WaitingForMachine", machineGone),
		"no Cluster":             waits("WaitingForMachine", clusterGone),
		"its Machine is going":   waits("Deleting", machineDeleted),
		"its Cluster is going":   waits("Deleting", func(s *claim.Snapshot) { fixture.Delete(s.Cluster) }),
		"deleted with no intent": does(claim.DeleteMachine, deleted),
		"no version":             waits("InvalidSpec", func(s *claim.Snapshot) { s.Machine.Spec.Version = "" }),
		"no free host":           waits("WaitingForHost", func(s *claim.Snapshot) { s.Market.Free = nil }),
		"the host is spoken for": waits("WaitingForHost", func(s *claim.Snapshot) { s.Market.Spoken = sets.New("spare-id") }),
		"before the first member": waits("WaitingForControlPlane", func(s *claim.Snapshot) {
			s.Market.ControlPlanePending = true
		}),
	})
}

func TestAnIntentIsGivenUpOnlyOnceItCanNoLongerLand(t *testing.T) {
	check(t, fixture.Node.Intending, map[string]step{
		"the host is unchanged":       does(claim.Claim),
		"the host has moved":          does(claim.Forget, hostMoved),
		"a rival won":                 does(claim.Forget, hostMoved, hostTaken),
		"the host is gone":            does(claim.Forget, hostGone),
		"another host has its name":   does(claim.Forget, hostReplaced),
		"its Machine is going":        waits("Deleting", machineDeleted),
		"deleted while it could land": does(claim.Fence, deleted, machineGone),
		"deleted after the fence":     does(claim.Finalise, deleted, machineGone, hostMoved),
		"deleted after a rival won":   does(claim.Finalise, deleted, machineGone, hostMoved, hostTaken),
	})
}

func TestAClaimWhoseReplyWasLostIsFoundDone(t *testing.T) {
	check(t, fixture.Node.Landed, map[string]step{
		"and confirmed":            does(claim.Confirm),
		"and released, if deleted": does(claim.Release, deleted, machineGone),
	})
}

func TestAMachineThatHadAHostNeverTakesAnotherAndSaysHowItFares(t *testing.T) {
	check(t, running, map[string]step{
		"a node":                     does(claim.None),
		"a node without its agent":   does(claim.None, hostLost),
		"installing":                 waits("Provisioning", at(v1alpha1.WorkInstalling)),
		"installed":                  waits("Provisioning", at(v1alpha1.WorkInstalled)),
		"failing":                    waits("Failing", at(v1alpha1.WorkBootstrapping), failing),
		"lost on the way":            waits("HostLost", at(v1alpha1.WorkInstalling), hostLost),
		"a report on another claim":  waits("Provisioning", failing, func(s *claim.Snapshot) { s.Host.Status.Work.ClaimID = "old" }),
		"its host was removed":       waits("HostGone", hostGone),
		"its host is another's":      waits("HostGone", hostTaken),
		"its host is being released": waits("Releasing", released),
		"its host was released":      waits("HostGone", cleanedUp),
		"a provider ID by hand":      waits("InvalidSpec", hostGone, func(s *claim.Snapshot) { s.HostMachine.Spec.Claim = nil }),
	})
}

func TestAHostIsReleasedOnlyAfterTheHooksAndLetGoOnlyAfterItsCleanUp(t *testing.T) {
	ready := deletionAt(clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason)
	earlier := func(s *claim.Snapshot) { s.Host.Status.Work, s.Host.Status.ReleasedClaimID = nil, "old" }

	check(t, running, map[string]step{
		"deleted behind its Machine's back": does(claim.DeleteMachine, deleted),
		"the Machine has not begun":         waits("WaitingForHooks", deleted, machineDeleted),
		"draining":                          waits("WaitingForHooks", deletionAt(clusterv1.MachineDeletingDrainingNodeReason)),
		"held by a hook":                    waits("WaitingForHooks", deletionAt(clusterv1.MachineDeletingWaitingForPreTerminateHookReason)),
		"past the hooks":                    does(claim.Release, ready),
		"paused":                            waits("Paused", ready, paused),
		"all else is gone":                  does(claim.Release, deleted, machineGone, clusterGone),
		"cleaning up":                       waits("Releasing", ready, released),
		"failing to clean up":               waits("Failing", ready, released, at(v1alpha1.WorkReleasing), failing),
		"the agent is away":                 waits("HostLost", ready, released, hostLost),
		"an earlier claim is confirmed":     waits("Releasing", ready, released, earlier),
		"clean":                             does(claim.Finalise, ready, cleanedUp),
		"the host was removed":              does(claim.Finalise, ready, hostGone),
		"the host is another's":             does(claim.Finalise, ready, hostTaken),
	})
}

func TestTheHostOfAMachineThatWasReplacedIsQuarantinedAndNotWaitedFor(t *testing.T) {
	ready := deletionAt(clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason)
	repaired := func(s *claim.Snapshot) {
		s.Machine.Status.Conditions = append(s.Machine.Status.Conditions,
			metav1.Condition{Type: clusterv1.MachineOwnerRemediatedCondition, Status: metav1.ConditionFalse})
	}
	member := func(s *claim.Snapshot) { s.HostMachine.Labels[clusterv1.MachineControlPlaneLabel] = "" }

	check(t, running, map[string]step{
		"repaired":                   does(claim.Quarantine, ready, repaired),
		"not before its hooks":       waits("WaitingForHooks", deletionAt(clusterv1.MachineDeletingDrainingNodeReason), repaired),
		"then it goes":               does(claim.Finalise, ready, repaired, hostLost, func(s *claim.Snapshot) { s.Host.Spec.Claim.Quarantine = true }),
		"a worker that is away":      does(claim.Release, ready, hostLost),
		"a member that is there":     does(claim.Release, ready, member),
		"a member that is away":      does(claim.Quarantine, ready, member, hostLost),
		"one whose cluster goes too": does(claim.Release, ready, member, hostLost, func(s *claim.Snapshot) { fixture.Delete(s.Cluster) }),
	})
}

func TestAFailureOnAHostBringsTheEndOfItsLog(t *testing.T) {
	snapshot := snapshotOf(fixture.Worker("w").At(v1alpha1.WorkInstalling))
	snapshot.Host.Status.Work.Failure, snapshot.Host.Status.Work.FailedAttempts = "100% full", 3

	assert.Equal(t, "Attempt 3 on w-host failed, and the agent will try again. See `hostler host logs w-host`.\n100% full",
		claim.Decide(snapshot).Wait.Message)
}
