package plan_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/scene"
)

const gpu = "nvidia.com/gpu"

func decide(t *testing.T, s scene.Scene) *plan.Plan {
	t.Helper()

	decided, err := plan.Decide(t.Context(), s.Snapshot)
	require.NoError(t, err)

	return decided
}

// grown spells the hosts that are added as "pool:host,host pool:host".
func grown(decided *plan.Plan) string {
	var parts []string

	for pool, growth := range decided.Growth {
		if growth.Added > 0 {
			parts = append(parts, pool.Name+":"+strings.Join(growth.Hosts[max(0, len(growth.Hosts)-int(growth.Added)):], ","))
		}
	}

	return strings.Join(slices.Sorted(slices.Values(parts)), " ")
}

func wantsGPU(pod *corev1.Pod) {
	pod.Spec.Containers[0].Resources.Requests[gpu] = resource.MustParse("1")
}

// stage has the pools a and b, at zero, and the free hosts big (8 processors), small1 and small2 (2 each).
type stage struct {
	scene.Scene

	a, b                *plan.Pool
	big, small1, small2 *v1alpha1.Host
}

func newStage() stage {
	s := scene.New()

	return stage{s, s.Pool("a", 5), s.Pool("b", 5), s.Host("big", 8), s.Host("small1", 2), s.Host("small2", 2)}
}

func (s stage) daemon(app string) *appsv1.DaemonSet {
	set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace}}
	set.Spec.Template.Labels = labels.Set{"app": app}
	s.Cluster.DaemonSets = append(s.Cluster.DaemonSets, set)

	return set
}

func beside(app string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: scene.Terms(app)}}
	}
}

func TestWhichHostsAreAddedForWaitingPods(t *testing.T) {
	for name, given := range map[string]struct {
		arrange func(stage)
		want    string
	}{
		"none without a pod":         {func(stage) {}, ""},
		"the one with least waste":   {func(s stage) { s.Pods("web", 3, 500, "") }, "a:small1"},
		"the one that is big enough": {func(s stage) { s.Pods("web", 1, 3000, "") }, "a:big"},
		"one for many":               {func(s stage) { s.Pods("web", 7, 1100, "") }, "a:big"},
		"by priority":                {func(s stage) { s.b.Policy.Priority = 1; s.Pods("web", 1, 500, "") }, "b:small1"},
		"priority before waste": {func(s stage) {
			s.big.Labels["rack"], s.b.Policy.Priority, s.b.Need.Selector = "b", 1, labels.SelectorFromSet(labels.Set{"rack": "b"})
			s.Pods("web", 1, 500, "")
		}, "b:big"},
		"a preferred pool without a free host is passed over": {func(s stage) {
			s.a.Policy.Priority, s.a.Need.Selector = 1, labels.Nothing()
			s.Pods("web", 1, 500, "")
		}, "b:small1"},
		"so is one whose machine waits for a host in vain": {func(s stage) {
			s.a.Policy.Priority, s.a.Need.Selector, *s.a.Spec.Replicas = 1, labels.Nothing(), 1
			s.Pods("web", 1, 500, "")
		}, "b:small1"},
		"so is one that backs off": {func(s stage) { s.a.Record.BackOff.Fail("", s.Now); s.Pods("web", 1, 500, "") }, "b:small1"},
		"so is one that is broken": {func(s stage) { s.a.Policy, s.a.Need = nil, nil; s.Pods("web", 1, 500, "") }, "b:small1"},
		"so is one whose machine has just missed its deadline": {func(s stage) {
			s.Since(s.Joining(s.a, "late", 2), metav1.ConditionUnknown, s.a.Policy.RegisterWithin)
			s.Pods("web", 1, 500, "")
		}, "b:small1"},
		"but not for as long as its removal waits": {func(s stage) {
			s.Since(s.Joining(s.a, "late", 2), metav1.ConditionUnknown, time.Hour)
			s.Pods("web", 1, 500, "")
		}, "a:small1"},
		"a host that failed comes last": {func(s stage) {
			s.a.Record.BackOff.Fail("small1", s.Now.Add(-time.Hour))
			s.b.Policy = nil
			s.Pods("web", 1, 500, "")
		}, "a:small2"},
		"the maximum holds, and no host is counted twice": {func(s stage) {
			s.a.Policy.Max = 1
			s.Pods("web", 9, 1500, "", scene.Shunning("web"))
		}, "a:small1 b:small2,big"},
		"up to the minimum": {func(s stage) { s.b.Policy.Min = 2 }, "b:"},
		"on a host that suits the pod": {func(s stage) {
			s.a.Policy.Priority, s.b.Policy.Min, s.b.Policy.Max = 1, 1, 1
			s.Pods("web", 1, 500, "")
		}, "b:small1"},
		"a pool whose machines are not made is passed over": {func(s stage) {
			*s.a.Spec.Replicas, s.a.Record.Hosts = 1, []string{"small1"}
			s.a.Status.Conditions = []metav1.Condition{{Type: "ScalingUp", Status: "True", LastTransitionTime: metav1.NewTime(s.Now.Add(-time.Minute))}}
			s.Pods("web", 1, 500, "")
		}, "b:small1"},
		"none for a pod that a DaemonSet repels": {func(s stage) { s.daemon("log"); s.Pods("web", 1, 1, "", scene.Shunning("log")) }, ""},
		"one for a pod that needs a DaemonSet":   {func(s stage) { s.daemon("log"); s.Pods("web", 1, 1, "", beside("log")) }, "a:small1"},
		"one beside a node that is full while it warms up": {func(s stage) {
			s.Running(s.b, "new", 2).Node.CreationTimestamp = metav1.NewTime(s.Now)
			s.b.Annotations = labels.Set{v1alpha1.CapacityAnnotation: gpu + "=1"}
			s.Pods("load", 1, 1900, "new-host")
			s.Pods("web", 1, 1000, "")
		}, "a:small1"},
		"by selector": {func(s stage) {
			s.Pods("web", 1, 1, "", func(p *corev1.Pod) { p.Spec.NodeSelector = labels.Set{"pool": "b"} })
		}, "b:small1"},
		"by taint": {func(s stage) {
			s.a.Template.Bootstrap.Taints = []corev1.Taint{{Key: "own", Effect: corev1.TaintEffectNoSchedule}}
			s.Pods("web", 1, 1, "")
		}, "b:small1"},
		"by host port": {func(s stage) {
			s.Pods("web", 2, 1, "", func(pod *corev1.Pod) { pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} })
		}, "a:small1,small2"},
		"by the anti-affinity of a pod that is placed later": {func(s stage) {
			s.Pods("first", 1, 600, "", scene.Shunning("second"))
			s.Pods("second", 1, 500, "")
		}, "a:small1,small2"},
		"beside a pod that is placed later": {func(s stage) {
			s.Pods("cache", 1, 100, "")
			s.Pods("web", 1, 500, "", beside("cache"))
		}, "a:small1"},
		"by spread over zones": {func(s stage) {
			s.small1.Labels[corev1.LabelTopologyZone], s.small2.Labels[corev1.LabelTopologyZone] = "one", "two"
			s.Running(s.b, "full", 1).Node.Labels[corev1.LabelTopologyZone] = "two"
			s.Pods("other", 1, 1000, "full-host")
			s.Pods("web", 4, 100, "", scene.Spread)
		}, "a:small1,small2"},
		"by a volume's zone": {func(s stage) {
			s.big.Labels[corev1.LabelTopologyZone] = "two"
			s.Pods("db", 1, 1, "", s.Mounts("data", corev1.LabelTopologyZone, "two"))
		}, "a:big"},
		"by a local volume": {func(s stage) { s.Pods("db", 1, 1, "", s.Mounts("data", corev1.LabelHostname, "small2")) }, "a:small2"},
		"by a host's GPUs": {func(s stage) {
			s.big.Annotations = labels.Set{v1alpha1.CapacityAnnotation: gpu + "=2"}
			s.Pods("ai", 2, 1, "", wantsGPU)
		}, "a:big"},
		"by a pool's GPUs": {func(s stage) {
			s.b.Annotations = labels.Set{v1alpha1.CapacityAnnotation: gpu + "=1"}
			s.Pods("ai", 1, 1, "", wantsGPU)
		}, "b:small1"},
		"no GPU for a plain pod": {func(s stage) {
			s.a.Annotations = labels.Set{v1alpha1.CapacityAnnotation: gpu + "=1"}
			s.Pods("web", 1, 1, "")
		}, "b:small1"},
		"none for an expendable pod": {func(s stage) { s.Pods("web", 1, 1, "", func(p *corev1.Pod) { p.Spec.Priority = new(int32(-11)) }) }, ""},
		"with what DaemonSets take by their limits": {func(s stage) {
			s.daemon("log").Spec.Template.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{
				Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("600m")},
			}}}
			s.Pods("web", 1, 1500, "")
		}, "a:big"},
		"with what a NodeConfig reserves": {func(s stage) {
			reserving := v1alpha1.NodeSettings{Kubelet: &runtime.RawExtension{Raw: []byte(`{"systemReserved": {"cpu": "1"}}`)}}
			s.a.Template.Fragments = []v1alpha1.Fragment{{NodeSettings: reserving}}
			s.Pods("web", 1, 1500, "")
		}, "b:small1"},
	} {
		s := newStage()
		given.arrange(s)
		assert.Equal(t, given.want, grown(decide(t, s.Scene)), name)
	}
}

func TestMachinesOnTheirWayCountAtEveryStage(t *testing.T) {
	young := func(s stage) *corev1.Node {
		node := s.Running(s.a, "new", 8).Node
		node.CreationTimestamp = metav1.NewTime(s.Now)

		return node
	}

	for name, given := range map[string]struct {
		arrange func(stage)
		counts  bool
	}{
		"the count is raised":       {func(s stage) { *s.a.Spec.Replicas, s.a.Record.Hosts = 1, []string{"big"} }, true},
		"by hand, in another pool":  {func(s stage) { *s.b.Spec.Replicas, s.b.Policy = 1, nil }, true},
		"the host is joining":       {func(s stage) { s.Joining(s.a, "new", 8) }, true},
		"its Node is not Ready yet": {func(s stage) { young(s).Status.Conditions[0].Status = corev1.ConditionFalse }, true},
		"its Node has a startup taint": {func(s stage) {
			young(s).Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: "NoSchedule"}}
		}, true},
		"the scheduler has yet to bind": {func(s stage) { young(s) }, true},
		"the cache lacks the Machine": {func(s stage) {
			*s.a.Spec.Replicas, s.a.Record.Hosts, s.a.Arriving, s.Free = 1, []string{"big"}, s.Free[:1], s.Free[1:]
			s.Host("spare", 8)
		}, true},
		"its agent is gone":    {func(s stage) { s.Joining(s.a, "new", 8).Host.Status.Connection = nil }, false},
		"its deadline is past": {func(s stage) { s.Since(s.Joining(s.a, "new", 8), metav1.ConditionUnknown, time.Hour) }, false},
		"its kubelet is gone":  {func(s stage) { young(s).Status.Conditions[0].Status = corev1.ConditionUnknown }, false},
		"it is being deleted":  {func(s stage) { fixture.Delete(s.Running(s.a, "old", 8).Machine.Machine); *s.a.Spec.Replicas = 0 }, false},
	} {
		s := newStage()
		s.Pods("web", 1, 3000, "")
		given.arrange(s)
		assert.Equal(t, given.counts, grown(decide(t, s.Scene)) == "", name)
	}
}

func TestPodsThatSpreadOverThreeZonesGetANodeInEach(t *testing.T) {
	s := scene.New()
	pool := s.Pool("a", 9)

	for _, zone := range []string{"1", "2", "3"} {
		s.Host("free"+zone, 8).Labels[corev1.LabelTopologyZone] = zone
		s.Running(pool, zone, 1).Node.Labels[corev1.LabelTopologyZone] = zone
	}

	s.Pods("web", 6, 1100, "", scene.Spread)

	for range 20 {
		require.Equal(t, "a:free1,free2,free3", grown(decide(t, s)))
	}
}

func TestNodeThatIsNotAsExpectedEndsTheGrowthAndStaysAsTheRecordOfThat(t *testing.T) {
	s := scene.New()
	pool := s.Pool("a", 9)
	s.Host("free", 4)
	s.Running(pool, "old", 4).Node.Labels["disk"] = "ssd"
	s.Pods("load", 1, 3500, "old-host")
	s.Pods("db", 1, 1000, "", func(pod *corev1.Pod) { pod.Spec.NodeSelector = labels.Set{"disk": "ssd"} })
	require.Equal(t, "a:free", grown(decide(t, s)))

	added := s.Running(pool, "new", 4)
	added.Node.CreationTimestamp = metav1.NewTime(s.Now.Add(time.Minute))
	s.Now = s.Now.Add(5 * time.Minute)

	decided := decide(t, s)
	assert.Empty(t, grown(decided))
	assert.Contains(t, decided.Notices[0].Message, "its new node new-host is not as expected")
	assert.Equal(t, "NotAsExpected", decided.Standings[added.Machine].Reason)
}

func TestYoungNodeIsGivenTimeToShowItsGPUs(t *testing.T) {
	s := newStage()
	member := s.Running(s.a, "new", 8)
	member.Node.CreationTimestamp = metav1.NewTime(s.Now)
	s.a.Annotations = labels.Set{v1alpha1.CapacityAnnotation: gpu + "=1"}
	s.Pods("ai", 1, 1, "", wantsGPU)
	assert.Empty(t, grown(decide(t, s.Scene)))

	s.Now = s.Now.Add(time.Hour)
	assert.Equal(t, "a:small1", grown(decide(t, s.Scene)))
}

func TestPodThatFitsNowhereIsToldWhyForEachPool(t *testing.T) {
	s := newStage()
	s.b.Policy.Max = 0
	s.Pool("c", 1).Need.Selector = labels.Nothing()
	s.Pods("huge", 1, 9000, "")
	s.Pods("lost", 1, 1, "", scene.New().Mounts("data", "", ""))

	told := map[string]bool{}
	for _, notice := range decide(t, s.Scene).Notices {
		told[notice.Message] = notice.Helped
	}

	assert.ElementsMatch(t, []string{
		"No pool can grow for this pod. a: Insufficient cpu; b: at the maximum of 0; c: no free host.",
		"No node would help: the PersistentVolumeClaim data does not exist.",
	}, slices.Collect(maps.Keys(told)))
}
