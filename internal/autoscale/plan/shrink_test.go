package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/scene"
)

// quiet has a pool of two nodes with 4 processors. On busy, 2.5 are in use. The other has been idle for long enough.
type quiet struct {
	scene.Scene

	pool       *plan.Pool
	busy, idle scene.Member
}

func newQuiet() quiet {
	s := scene.New()
	pool := s.Pool("a", 9)
	q := quiet{s, pool, s.Running(pool, "busy", 4), s.Running(pool, "idle", 4)}

	s.Pods("load", 1, 2500, "busy-host")
	s.Since(q.idle.Machine, metav1.ConditionFalse, scaling.DefaultScaleDownAfter)
	s.Budget.Ledger.Spec.MaxUnavailable = new(intstr.FromString("100%"))

	return q
}

func (q quiet) guard(allowed int32) {
	q.Cluster.Budgets = append(q.Cluster.Budgets, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: scene.Selector("web")},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	})
}

func (q quiet) anotherIdle(name string) scene.Member {
	member := q.Running(q.pool, name, 4)
	q.Since(member.Machine, metav1.ConditionFalse, time.Hour)

	return member
}

func removed(decided *plan.Plan) (names []string) {
	for _, removal := range decided.Removals {
		names = append(names, removal.Machine.Name)
	}

	return names
}

func TestWhyAnIdleNodeStays(t *testing.T) {
	with := func(changes ...func(*corev1.Pod)) func(quiet) {
		return func(q quiet) { q.Pods("web", 1, 100, "idle-host", changes...) }
	}
	annotated := func(key, value string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Annotations = labels.Set{key: value} }
	}
	expendable := func(pod *corev1.Pod) { pod.Spec.Priority = new(int32(-100)) }
	byNode := func(pod *corev1.Pod) {
		scene.Spread(pod)
		pod.Spec.TopologySpreadConstraints[0].TopologyKey = corev1.LabelHostname
	}
	bare := func(pod *corev1.Pod) { pod.OwnerReferences = nil }
	scratch := func(medium corev1.StorageMedium) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Spec.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: medium}}}}
		}
	}
	unready := func(q quiet) {
		for i := range 2 {
			q.Running(q.pool, fmt.Sprint(i), 4).Node.Status.Conditions = nil
		}
	}

	for name, given := range map[string]struct {
		arrange func(quiet)
		reason  string
	}{
		"empty":        {func(quiet) {}, ""},
		"its pod fits": {with(), ""},
		"a DaemonSet's pod": {func(q quiet) {
			q.Pods("log", 1, 3000, "idle-host", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" })
		}, ""},
		"half used":                {func(q quiet) { q.Pods("web", 2, 1000, "idle-host") }, "InUse"},
		"a pod is about to be":     {func(q quiet) { q.Pods("web", 1, 2000, "") }, "InUse"},
		"not for long enough":      {func(q quiet) { q.Now = q.Now.Add(-time.Second) }, "UnderUsed"},
		"no room":                  {func(q quiet) { q.Pods("web", 1, 1600, "idle-host") }, "NoRoomElsewhere"},
		"anti-affinity":            {with(scene.Shunning("load")), "NoRoomElsewhere"},
		"a local volume":           {func(q quiet) { with(q.Mounts("data", corev1.LabelHostname, "idle-host"))(q) }, "NoRoomElsewhere"},
		"room that is coming":      {func(q quiet) { q.Pods("web", 1, 1600, "idle-host"); q.Joining(q.pool, "new", 4) }, "NoRoomElsewhere"},
		"the minimum":              {func(q quiet) { q.pool.Policy.Min = 2 }, "AtMinimum"},
		"a bare pod":               {with(bare), "PodCannotMove"},
		"that is safe":             {with(bare, annotated(packing.SafeToEvictAnnotation, "true")), ""},
		"an unsafe pod":            {with(annotated(packing.SafeToEvictAnnotation, "false")), "PodCannotMove"},
		"local storage":            {with(scratch("")), "PodCannotMove"},
		"that is only memory":      {with(scratch(corev1.StorageMediumMemory)), ""},
		"that is declared safe":    {with(scratch(""), annotated(packing.SafeVolumesAnnotation, "a, tmp")), ""},
		"a spent budget":           {func(q quiet) { with()(q); q.guard(0) }, "PodDisruptionBudget"},
		"a budget with room":       {func(q quiet) { with()(q); q.guard(1) }, ""},
		"two budgets":              {func(q quiet) { with()(q); q.guard(1); q.guard(1) }, "PodDisruptionBudget"},
		"an expendable pod":        {func(q quiet) { q.Pods("web", 1, 3900, "idle-host", expendable) }, ""},
		"that has a budget":        {func(q quiet) { with(expendable)(q); q.guard(0) }, "PodDisruptionBudget"},
		"pods that spread by node": {func(q quiet) { q.Pods("web", 1, 1, "busy-host", byNode); with(byNode)(q) }, "NoRoomElsewhere"},
		"disabled":                 {func(q quiet) { q.idle.Node.Annotations = labels.Set{plan.DisabledAnnotation: "true"} }, "ScaleDownDisabled"},
		"cordoned by its user":     {func(q quiet) { q.idle.Node.Spec.Unschedulable = true }, "Cordoned"},
		"a rollout":                {func(q quiet) { q.pool.Rolling = true }, "RollingOut"},
		"the API is away":          {func(q quiet) { q.Doubt = reconcile.Waitf("ClusterUnreachable", "") }, "ClusterUnreachable"},
		"many are unready":         {unready, "ManyNodesUnready"},
		"no turn": {func(q quiet) {
			q.Budget.Ledger.Spec.MaxUnavailable = nil
			q.Budget = q.Budget.Assume(q.busy.Machine.Machine, "NodeConfig")
		}, "WaitingForTurn"},
	} {
		q := newQuiet()
		given.arrange(q)
		decided := decide(t, q.Scene)

		assert.Equal(t, given.reason, decided.Standings[q.idle.Machine].Reason, name)
		assert.Equal(t, map[bool][]string{true: {"idle"}}[given.reason == ""], removed(decided), name)
	}
}

func TestTwoRemovalsDoNotCountOnTheSameThing(t *testing.T) {
	both := func(q quiet, millicores int64) {
		q.Pods("web", 1, millicores, "idle-host")
		q.Pods("web", 1, millicores, "other-host")
	}

	for name, arrange := range map[string]func(quiet){
		"room":                    func(q quiet) { both(q, 1000) },
		"a PodDisruptionBudget":   func(q quiet) { both(q, 1); q.guard(1) },
		"the minimum":             func(q quiet) { q.pool.Policy.Min = 2 },
		"the disruption budget":   func(q quiet) { q.Budget.Ledger.Spec.MaxUnavailable = nil },
		"each other, for its pod": func(q quiet) { both(q, 1600) },
	} {
		q := newQuiet()
		q.anotherIdle("other")
		arrange(q)
		require.Equal(t, []string{"idle"}, removed(decide(t, q.Scene)), name)

		q.pool.Record.Removals = []scaling.Removal{{MachineName: "idle", Stage: scaling.Chosen}}
		q.Budget = q.Budget.Assume(q.idle.Machine.Machine, plan.Work)

		again := decide(t, q.Scene)
		assert.Empty(t, removed(again), "%s, in the next pass", name)
		assert.True(t, again.Upheld[q.idle.Machine], name)
	}
}

func TestChosenNodeIsSparedForAPodThatCameSince(t *testing.T) {
	for name, arrange := range map[string]func(quiet){
		"landed on it": func(q quiet) { q.Pods("bare", 1, 1, "idle-host", func(pod *corev1.Pod) { pod.OwnerReferences = nil }) },
		"takes the room of its own": func(q quiet) {
			fixture.Delete(q.Running(q.pool, "z", 4).Machine.Machine)
			q.Pods("web", 1, 1000, "z-host")
			q.Pods("web", 1, 1000, "idle-host")
		},
		"waits": func(q quiet) { q.Pods("web", 1, 3000, "") },
	} {
		q := newQuiet()
		q.pool.Record.Removals = []scaling.Removal{{MachineName: "idle", Stage: scaling.Chosen}}
		q.idle.Node.Spec.Unschedulable, q.idle.Node.Annotations = true, labels.Set{v1alpha1.CordonAnnotation: plan.Work}
		q.Host("free", 4)
		require.True(t, decide(t, q.Scene).Upheld[q.idle.Machine])

		arrange(q)
		assert.False(t, decide(t, q.Scene).Upheld[q.idle.Machine], name)
		assert.Empty(t, grown(decide(t, q.Scene)), name)
	}
}

func TestMachineThatNeverRegistersGoesAtItsDeadline(t *testing.T) {
	q := newQuiet()
	q.pool.Policy.Min = 3
	machine := q.Joining(q.pool, "stopped", 4)
	machine.Host = nil

	first := decide(t, q.Scene)
	require.Equal(t, metav1.ConditionUnknown, first.Standings[machine].Status)
	require.Equal(t, q.Now.Add(scaling.DefaultRegisterWithin), first.Next)

	q.Since(machine, metav1.ConditionUnknown, 0)
	q.Now = first.Next.Add(-time.Second)
	require.Empty(t, removed(decide(t, q.Scene)))

	q.Now, q.Doubt = first.Next, reconcile.Waitf("ClusterUnreachable", "")
	require.Empty(t, removed(decide(t, q.Scene)))

	q.Doubt = reconcile.Wait{}
	assert.Equal(t, []plan.Removal{{Machine: machine, Unregistered: true, Failed: true, Why: "did not become a Node within 15m0s"}},
		decide(t, q.Scene).Removals)
}

func TestMachineWithNoHostInSightGoesUnlessTheMinimumWantsIt(t *testing.T) {
	for name, given := range map[string]struct {
		arrange func(quiet)
		goes    bool
	}{
		"no host":     {func(quiet) {}, true},
		"a free host": {func(q quiet) { q.Host("free", 4) }, false},
		"the minimum": {func(q quiet) { q.pool.Policy.Min = 3 }, false},
	} {
		q := newQuiet()
		q.Pods("load", 1, 2500, "idle-host")

		machine := q.Joining(q.pool, "waiting", 4)
		machine.Host, machine.Spec.ProviderID = nil, ""
		given.arrange(q)

		assert.Equal(t, given.goes, len(decide(t, q.Scene).Removals) == 1, name)
	}
}

func TestProviderIDsMatchByAllOfTheirSegmentsAndADuplicateStopsOnlyItsMachines(t *testing.T) {
	q := newQuiet()
	identify := func(member scene.Member, onMachine, onNode string) {
		member.Spec.ProviderID, member.Node.Spec.ProviderID = onMachine, onNode
	}

	identify(q.idle, "x://a/0", "X:///A//0/")
	identify(q.anotherIdle("other"), "x://b/0", "x://b/0")

	twins := []scene.Member{q.anotherIdle("twin1"), q.anotherIdle("twin2")}
	for _, twin := range twins {
		identify(twin, "x://c/0", strings.ToUpper("x://c/0"))
	}

	decided := decide(t, q.Scene)
	assert.Equal(t, []string{"idle", "other"}, removed(decided))

	for _, twin := range twins {
		assert.Equal(t, "DuplicateProviderID", decided.Standings[twin.Machine].Reason)
	}
}
