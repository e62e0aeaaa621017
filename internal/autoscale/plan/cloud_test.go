package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/test/scene"
)

// hybrid has the pool own, with one free host of 4 processors, and after it the pool ec2, in the zones a and b.
type hybrid struct {
	scene.Scene

	own, ec2 *plan.Pool
}

func newHybrid() hybrid {
	shape := func(name string, cpus, gpus int64) v1alpha1.InstanceType {
		return v1alpha1.InstanceType{
			Name: name, Architecture: "amd64", CPUs: cpus, Memory: *resource.NewQuantity(4*cpus<<30, resource.BinarySI), GPUs: gpus,
		}
	}

	s := scene.New()
	h := hybrid{Scene: s, ec2: s.Pool("ec2", 10), own: s.Pool("own", 10)}
	h.own.Policy.Priority = 1
	h.ec2.Need, h.ec2.Cloud = nil, &plan.Cloud{
		Zones: []string{"a", "b"}, Types: []v1alpha1.InstanceType{shape("medium", 4, 0), shape("small", 2, 0), shape("gpu", 16, 1)},
	}
	s.Host("host", 4)

	return h
}

// launched adds a machine that was launched a minute ago for a wish, and has not enrolled.
func (h hybrid) launched(wish, zone string) *plan.Machine {
	machine := h.Joining(h.ec2, "instance", 0)
	machine.Spec.ProviderID = ""
	machine.Launch = &v1alpha1.Launch{At: metav1.NewTime(h.Now.Add(-time.Minute)), InstanceType: h.ec2.Cloud.Types[0], Zone: zone, Wish: wish}
	machine.Host = nodeshape.Instance(machine.Name, machine.Launch)
	machine.Host.Status.Connection = &v1alpha1.Connection{}
	h.ec2.Record.Hosts = []string{wish}

	return machine
}

func (h hybrid) failing(reason string) *plan.Machine {
	machine := h.Joining(h.ec2, "failing", 0)
	machine.Spec.ProviderID, machine.Host = "", nil
	machine.Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineInfrastructureReadyCondition, Status: metav1.ConditionFalse, Reason: reason}}

	return machine
}

func inZone(zone string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: zone} }
}

func TestAnEC2PoolGrowsByWhatThePodsNeed(t *testing.T) {
	for name, test := range map[string]struct {
		set  func(hybrid)
		want string
	}{
		"own hosts come first":     {func(h hybrid) { h.Pods("app", 1, 3000, "") }, "own:host"},
		"then EC2, zone by zone":   {func(h hybrid) { h.Pods("app", 4, 3000, "") }, "ec2:ec2/medium/a/1,ec2/medium/b/1,ec2/medium/a/2 own:host"},
		"the first type that fits": {func(h hybrid) { h.Pods("app", 1, 100, "", inZone("b")) }, "ec2:ec2/medium/b/1"},
		"a later one that has to":  {func(h hybrid) { h.Pods("app", 1, 100, "", wantsGPU) }, "ec2:ec2/gpu/a/1"},
		"no type is large enough":  {func(h hybrid) { h.Pods("app", 1, 17000, "") }, ""},
		"up to the maximum": {func(h hybrid) {
			h.ec2.Policy.Max = 1
			h.Pods("app", 3, 3000, "", inZone("a"))
		}, "ec2:ec2/medium/a/1"},
		"a wish counts before its machine exists": {func(h hybrid) {
			h.ec2.Spec.Replicas, h.ec2.Record.Hosts = new(int32(1)), []string{"ec2/medium/a/1"}
			h.Pods("app", 2, 3000, "", inZone("a"))
		}, "ec2:ec2/medium/a/2"},
		"and once, when that has launched": {func(h hybrid) {
			h.launched("ec2/medium/a/1", "a")
			h.Pods("app", 2, 3000, "", inZone("a"))
		}, "ec2:ec2/medium/a/2"},
		"a zone that AWS could not give is not asked for again": {func(h hybrid) {
			h.launched("ec2/medium/a/1", "b")
			h.Pods("app", 1, 3000, "", inZone("a"))
		}, ""},
		"nor is spot, when a launch has fallen back to on-demand": {func(h hybrid) {
			h.ec2.Cloud.Spot = true
			h.launched("ec2/medium/a/1", "a")
			h.Pods("app", 1, 100, "", func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{v1alpha1.MarketLabel: "spot"} })
		}, ""},
		"until some minutes have passed": {func(h hybrid) {
			h.launched("ec2/medium/a/1", "b").Launch.At.Time = h.Now.Add(-5 * time.Minute)
			h.Pods("app", 1, 3000, "", inZone("a"))
		}, "ec2:ec2/medium/a/2"},
		"a preferred pool without capacity is passed over at once": {func(h hybrid) {
			h.ec2.Policy.Priority = 2
			h.failing(v1alpha1.NoCapacityReason)
			h.Pods("app", 2, 3000, "")
		}, "own:host"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHybrid()
			test.set(h)

			assert.Equal(t, test.want, grown(decide(t, h.Scene)))
		})
	}
}

func TestAMachineThatCannotLaunchGoesAtOnceUnlessThePoolIsAtItsMinimum(t *testing.T) {
	for _, reason := range []string{v1alpha1.NoCapacityReason, v1alpha1.LaunchRefusedReason, v1alpha1.InstanceLostReason} {
		h := newHybrid()
		machine := h.failing(reason)

		removals := decide(t, h.Scene).Removals
		require.Len(t, removals, 1, reason)
		assert.Equal(t, machine, removals[0].Machine)
		assert.True(t, removals[0].Failed, "the pool backs off")

		h.ec2.Policy.Min = 1
		assert.Empty(t, decide(t, h.Scene).Removals)
	}
}

func TestAnInstanceThatNeverEnrolsGoesAtItsDeadlineThoughItsMachineHasNoProviderID(t *testing.T) {
	h := newHybrid()
	h.Since(h.launched("", "a"), metav1.ConditionUnknown, 14*time.Minute)
	assert.Empty(t, decide(t, h.Scene).Removals)

	h.Now = h.Now.Add(time.Minute)
	assert.Len(t, decide(t, h.Scene).Removals, 1)
}
