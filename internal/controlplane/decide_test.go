package controlplane

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

type (
	change func(*Snapshot)

	// step is a snapshot, as changes to a common one, and the action or the reason to wait that must follow.
	step struct {
		changes []change
		action  Action
		reason  string
	}
)

// initialising returns a control plane whose chosen machine runs init, after the changes.
func initialising(changes ...change) *Snapshot {
	node := fixture.Member("m").At(v1alpha1.WorkBootstrapping)
	node.Machine.Annotations[v1alpha1.SettingsHashAnnotation] = "current"

	s := &Snapshot{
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

func succeeded(s *Snapshot) { fixture.Reach(s.Host, v1alpha1.WorkBootstrapped) }
func committed(s *Snapshot) { s.ControlPlane.Spec.Init.Committed = true }
func unchosen(s *Snapshot)  { s.ControlPlane.Spec.Init = nil }
func otherChosen(s *Snapshot) {
	s.ControlPlane.Spec.Init = &v1alpha1.InitRecord{ID: "other", MachineName: "other"}
}
func edited(s *Snapshot)         { s.SettingsHash = "newer" }
func paused(s *Snapshot)         { s.Cluster.Spec.Paused = new(true) }
func noTemplate(s *Snapshot)     { s.Template = nil }
func noMachine(s *Snapshot)      { s.Machines = nil }
func machineDeleted(s *Snapshot) { fixture.Delete(s.Chosen) }
func unhooked(s *Snapshot)       { delete(s.Chosen.Annotations, v1alpha1.MemberHook) }
func unmarked(s *Snapshot)       { delete(s.Chosen.Annotations, v1alpha1.InitIDAnnotation) }
func hostLost(s *Snapshot)       { s.Host.Status.Connection = nil }
func hostReleased(s *Snapshot)   { s.Host.Spec.Claim.Release = true }
func hostGone(s *Snapshot)       { s.Host = nil }
func deleted(s *Snapshot)        { fixture.Delete(s.ControlPlane) }
func clusterDeleted(s *Snapshot) { fixture.Delete(s.Cluster) }
func clusterGone(s *Snapshot)    { s.Cluster = nil }

func does(action Action, changes ...change) step {
	return step{changes: changes, action: action}
}
func waits(reason string, changes ...change) step { return step{changes: changes, reason: reason} }

func check(t *testing.T, common []change, steps map[string]step) {
	t.Helper()

	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			decision := Decide(initialising(append(common, step.changes...)...))

			assert.Equal(t, step.action, decision.Action)
			assert.Equal(t, step.reason, decision.Wait.Reason)
		})
	}
}

func TestTheChoiceIsStoredBeforeItsMachineIsMadeAndCommittedAfterItsInit(t *testing.T) {
	check(t, nil, map[string]step{
		"no Cluster":              waits("WaitingForCluster", unchosen, noMachine, clusterGone),
		"no template":             waits("MissingTemplate", unchosen, noMachine, noTemplate),
		"new":                     does(Choose, unchosen, noMachine),
		"chosen, and not made":    does(Create, noMachine),
		"made, with no host":      waits("Initialising", hostGone),
		"running init":            waits("Initialising"),
		"its agent is away":       waits("Initialising", hostLost),
		"an earlier claim's init": waits("Initialising", succeeded, func(s *Snapshot) { s.Host.Status.Work.ClaimID = "old" }),
		"init has succeeded":      does(Commit, succeeded),
		"paused":                  waits("Paused", succeeded, paused),
	})
}

func TestTheSuccessOfAMachineThatIsGoingDoesNotCount(t *testing.T) {
	check(t, nil, map[string]step{
		"deleted before init ends":       does(Unchoose, machineDeleted),
		"deleted, and then it succeeds":  does(Unchoose, machineDeleted, succeeded),
		"the settings have changed":      does(Unchoose, edited, succeeded),
		"its host is being released":     waits("Initialising", succeeded, hostReleased),
		"given up, it is deleted":        does(Delete, succeeded, unchosen),
		"another is chosen":              does(Delete, succeeded, otherChosen),
		"given up, it loses its hook":    does(Unhook, machineDeleted, unchosen),
		"then another is chosen at once": does(Choose, machineDeleted, unhooked, unchosen),
	})
}

func TestTheLastMemberIsHeldAndNeverReplaced(t *testing.T) {
	check(t, []change{succeeded, committed}, map[string]step{
		"running":                     does(None),
		"its agent is away":           does(None, hostLost),
		"the settings have changed":   does(None, edited),
		"deleted":                     waits("LastMember", machineDeleted),
		"deleted, and its agent away": waits("LastMember", machineDeleted, hostLost),
		"deleted, and its host gone":  does(Unhook, machineDeleted, hostGone),
		"let go":                      waits("MemberLost", machineDeleted, hostGone, unhooked),
		"gone":                        waits("MemberLost", noMachine),
		"its ControlPlane is deleted": waits("ClusterRemains", deleted),
		"both are deleted":            waits("ClusterRemains", deleted, machineDeleted),
		"the Cluster is missing":      waits("WaitingForCluster", machineDeleted, clusterGone),
		"it lost its annotation":      waits("MemberInDoubt", unmarked),
		"it lost that and is deleted": waits("MemberInDoubt", unmarked, machineDeleted),
		"a stranger beside it goes": does(Delete, func(s *Snapshot) {
			s.Machines = append(s.Machines, fixture.Member("stranger").Machine)
		}),
	})
}

func TestDeletionWorksFromEveryPartialState(t *testing.T) {
	check(t, []change{clusterDeleted}, map[string]step{
		"workers go first":          waits("Deleting", committed),
		"no machine is made":        waits("Deleting", noMachine),
		"no init is committed":      waits("Deleting", succeeded),
		"nothing was chosen":        does(Finalise, deleted, unchosen, noMachine),
		"chosen, and not made":      does(Unchoose, deleted, noMachine, noTemplate),
		"running init":              does(Delete, deleted),
		"started":                   does(Delete, deleted, committed),
		"started, the Cluster gone": does(Delete, deleted, committed, clusterGone),
		"a member in doubt":         does(Delete, deleted, committed, unmarked),
		"a held member in doubt":    does(Unhook, deleted, committed, unmarked, machineDeleted),
		"a held member":             does(Unhook, committed, machineDeleted),
		"its host cleans up":        waits("Deleting", deleted, committed, machineDeleted, unhooked),
		"the member is gone":        does(Finalise, deleted, committed, noMachine),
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
		allowed := []Action{None}

		switch {
		case s.Cluster != nil && s.Cluster.DeletionTimestamp != nil, s.Cluster == nil && s.ControlPlane.DeletionTimestamp != nil:
			allowed = append(allowed, Delete, Unhook, Finalise)
		case s.Chosen != nil && s.Host == nil:
			allowed = append(allowed, Unhook)
		}

		require.Contains(t, allowed, Decide(s).Action, "round %d", round)
	}
}
