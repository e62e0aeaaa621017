package controlplane_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/controlplane"
	"hostler.dev/hostler/test/fixture"
)

type (
	snapshot = controlplane.Snapshot
	change   func(*snapshot)

	// step is a snapshot, as changes to a common one, and the action or the reason to wait that must follow.
	step struct {
		changes []change
		action  controlplane.Action
		reason  string
	}
)

// initialising returns a control plane whose chosen machine runs init, after the changes.
func initialising(changes ...change) *snapshot {
	node := fixture.Member("m").At(v1alpha1.WorkBootstrapping)
	node.Machine.Annotations[v1alpha1.SettingsHashAnnotation] = "current"

	s := &snapshot{
		ControlPlane: fixture.Choosing(node.Machine), Cluster: fixture.Cluster(), Machines: []*clusterv1.Machine{node.Machine},
		Chosen: node.Machine, Host: node.Host, Template: &unstructured.Unstructured{}, SettingsHash: "current",
	}

	for _, change := range changes {
		change(s)
	}

	// As the controller observes it.
	if len(s.Machines) == 0 || !s.ControlPlane.Chose(s.Machines[0]) {
		s.Chosen, s.Host = nil, nil
	}

	return s
}

func succeeded(s *snapshot) { fixture.Reach(s.Host, v1alpha1.WorkBootstrapped) }
func committed(s *snapshot) { s.ControlPlane.Spec.Init.Committed = true }
func unchosen(s *snapshot)  { s.ControlPlane.Spec.Init = nil }
func otherChosen(s *snapshot) {
	s.ControlPlane.Spec.Init = &v1alpha1.InitRecord{ID: "other", MachineName: "other"}
}
func edited(s *snapshot)         { s.SettingsHash = "newer" }
func paused(s *snapshot)         { s.Cluster.Spec.Paused = new(true) }
func noTemplate(s *snapshot)     { s.Template = nil }
func noMachine(s *snapshot)      { s.Machines = nil }
func machineDeleted(s *snapshot) { fixture.Delete(s.Chosen) }
func unhooked(s *snapshot)       { delete(s.Chosen.Annotations, v1alpha1.MemberHook) }
func unmarked(s *snapshot)       { delete(s.Chosen.Annotations, v1alpha1.InitIDAnnotation) }
func hostLost(s *snapshot)       { s.Host.Status.Connection = nil }
func hostReleased(s *snapshot)   { s.Host.Spec.Claim.Release = true }
func hostGone(s *snapshot)       { s.Host = nil }
func deleted(s *snapshot)        { fixture.Delete(s.ControlPlane) }
func clusterDeleted(s *snapshot) { fixture.Delete(s.Cluster) }
func clusterGone(s *snapshot)    { s.Cluster = nil }

func does(action controlplane.Action, changes ...change) step {
	return step{changes: changes, action: action}
}
func waits(reason string, changes ...change) step { return step{changes: changes, reason: reason} }

func check(t *testing.T, common []change, steps map[string]step) {
	t.Helper()

	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			decision := controlplane.Decide(initialising(append(common, step.changes...)...))

			assert.Equal(t, step.action, decision.Action)
			assert.Equal(t, step.reason, decision.Wait.Reason)
		})
	}
}

func TestTheChoiceIsStoredBeforeItsMachineIsMadeAndCommittedAfterItsInit(t *testing.T) {
	check(t, nil, map[string]step{
		"no Cluster":              waits("WaitingForCluster", unchosen, noMachine, clusterGone),
		"no template":             waits("MissingTemplate", unchosen, noMachine, noTemplate),
		"new":                     does(controlplane.Choose, unchosen, noMachine),
		"chosen, and not made":    does(controlplane.Create, noMachine),
		"made, with no host":      waits("Initialising", hostGone),
		"running init":            waits("Initialising"),
		"its agent is away":       waits("Initialising", hostLost),
		"an earlier claim's init": waits("Initialising", succeeded, func(s *snapshot) { s.Host.Status.Work.ClaimID = "old" }),
		"init has succeeded":      does(controlplane.Commit, succeeded),
		"paused":                  waits("Paused", succeeded, paused),
	})
}

func TestTheSuccessOfAMachineThatIsGoingDoesNotCount(t *testing.T) {
	check(t, nil, map[string]step{
		"deleted before init ends":       does(controlplane.Unchoose, machineDeleted),
		"deleted, and then it succeeds":  does(controlplane.Unchoose, machineDeleted, succeeded),
		"the settings have changed":      does(controlplane.Unchoose, edited, succeeded),
		"its host is being released":     waits("Initialising", succeeded, hostReleased),
		"given up, it is deleted":        does(controlplane.Delete, succeeded, unchosen),
		"another is chosen":              does(controlplane.Delete, succeeded, otherChosen),
		"given up, it loses its hook":    does(controlplane.Unhook, machineDeleted, unchosen),
		"then another is chosen at once": does(controlplane.Choose, machineDeleted, unhooked, unchosen),
	})
}

func TestTheLastMemberIsHeldAndNeverReplaced(t *testing.T) {
	check(t, []change{succeeded, committed}, map[string]step{
		"running":                     does(controlplane.None),
		"its agent is away":           does(controlplane.None, hostLost),
		"the settings have changed":   does(controlplane.None, edited),
		"deleted":                     waits("LastMember", machineDeleted),
		"deleted, and its agent away": waits("LastMember", machineDeleted, hostLost),
		"deleted, and its host gone":  does(controlplane.Unhook, machineDeleted, hostGone),
		"let go":                      waits("MemberLost", machineDeleted, hostGone, unhooked),
		"gone":                        waits("MemberLost", noMachine),
		"its ControlPlane is deleted": waits("ClusterRemains", deleted),
		"both are deleted":            waits("ClusterRemains", deleted, machineDeleted),
		"the Cluster is missing":      waits("WaitingForCluster", machineDeleted, clusterGone),
		"it lost its annotation":      waits("MemberInDoubt", unmarked),
		"it lost that and is deleted": waits("MemberInDoubt", unmarked, machineDeleted),
		"a stranger beside it goes": does(controlplane.Delete, func(s *snapshot) {
			s.Machines = append(s.Machines, fixture.Member("stranger").Machine)
		}),
	})
}

func TestDeletionWorksFromEveryPartialState(t *testing.T) {
	check(t, []change{clusterDeleted}, map[string]step{
		"workers go first":          waits("Deleting", committed),
		"no machine is made":        waits("Deleting", noMachine),
		"no init is committed":      waits("Deleting", succeeded),
		"nothing was chosen":        does(controlplane.Finalise, deleted, unchosen, noMachine),
		"chosen, and not made":      does(controlplane.Unchoose, deleted, noMachine, noTemplate),
		"running init":              does(controlplane.Delete, deleted),
		"started":                   does(controlplane.Delete, deleted, committed),
		"started, the Cluster gone": does(controlplane.Delete, deleted, committed, clusterGone),
		"a member in doubt":         does(controlplane.Delete, deleted, committed, unmarked),
		"a held member in doubt":    does(controlplane.Unhook, deleted, committed, unmarked, machineDeleted),
		"a held member":             does(controlplane.Unhook, committed, machineDeleted),
		"its host cleans up":        waits("Deleting", deleted, committed, machineDeleted, unhooked),
		"the member is gone":        does(controlplane.Finalise, deleted, committed, noMachine),
		"paused":                    waits("Paused", deleted, committed, paused),
	})
}

func TestOnceCommittedNothingLeadsToASecondInitOrCostsALivingClusterItsData(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))

	// Those that take something away come after those that change it.
	all := []change{
		succeeded, edited, noTemplate, machineDeleted, unhooked, unmarked, hostLost, hostReleased, deleted, clusterDeleted,
		hostGone, noMachine, clusterGone,
	}

	for round := range 3000 {
		changes := []change{committed}

		for _, change := range all {
			if random.IntN(3) == 0 {
				changes = append(changes, change)
			}
		}

		s := initialising(changes...)
		allowed := []controlplane.Action{controlplane.None}

		switch {
		case s.Cluster != nil && s.Cluster.DeletionTimestamp != nil, s.Cluster == nil && s.ControlPlane.DeletionTimestamp != nil:
			allowed = append(allowed, controlplane.Delete, controlplane.Unhook, controlplane.Finalise)
		case s.Chosen != nil && s.Host == nil:
			allowed = append(allowed, controlplane.Unhook)
		}

		require.Contains(t, allowed, controlplane.Decide(s).Action, "round %d", round)
	}
}
