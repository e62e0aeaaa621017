package overview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/fixture"
)

func autoscaled(least string, change func(world)) overview.Cluster {
	return summarise(func(w world) {
		w.Deployments.Items[0].Annotations = map[string]string{clusterv1.AutoscalerMinSizeAnnotation: least, clusterv1.AutoscalerMaxSizeAnnotation: "5"}
		change(w)
	})
}

func TestAnAutoscaledPoolThatChangesLeavesItsClusterReady(t *testing.T) {
	replicas := func(count int32) func(world) { return func(w world) { w.Deployments.Items[0].Spec.Replicas = &count } }
	notReady := func(message string) func(world) {
		return func(w world) {
			set(&w.worker.Machine.Status.Conditions, clusterv1.MachineNodeReadyCondition, "NotReady", message)
		}
	}

	for name, test := range map[string]struct {
		least, state string
		change       func(world)
	}{
		"at zero":           {"0", overview.Ready, func(w world) { replicas(0)(w); *w.nodes = []fixture.Node{w.member} }},
		"growing":           {"1", overview.Ready, replicas(3)},
		"a node is new":     {"0", overview.Ready, notReady("NetworkPluginNotReady")},
		"shrinking":         {"0", overview.Ready, func(w world) { fixture.Delete(w.worker.Machine) }},
		"below its minimum": {"2", overview.NotReady, replicas(2)},
		"a node is dead":    {"0", overview.NotReady, notReady("Kubelet stopped posting node status.")},
	} {
		assert.Equal(t, test.state, autoscaled(test.least, test.change).State, name)
	}
}

func TestAPoolSaysWhyItIsNotAutoscaled(t *testing.T) {
	backOff := func(w world) {
		set(&w.Deployments.Items[0].Status.Conditions, v1alpha1.AutoscalingCondition, "BackingOff", "Later.")
	}

	for reason, cluster := range map[string]overview.Cluster{
		"":                autoscaled("0", func(world) {}),
		"BackingOff":      autoscaled("0", backOff),
		"InvalidSettings": autoscaled("6", backOff),
		"Paused":          autoscaled("0", func(w world) { w.Cluster.Spec.Paused = new(true) }),
	} {
		pool := cluster.Pool("workers")

		assert.Equal(t, reason, pool.Autoscaling.Reason)
		assert.Equal(t, reason != "InvalidSettings", pool.Autoscaled(), reason)
		assert.Nil(t, cluster.Pool("control-plane").Autoscaling)
	}
}

func TestAMachineSaysWhyItStaysUnlessItIsBeingRemoved(t *testing.T) {
	for stage, reason := range map[scaling.Stage]string{scaling.Spared: "InUse", scaling.Chosen: "Removing", scaling.Counted: "Removing"} {
		cluster := autoscaled("0", func(w world) {
			set(&w.worker.Machine.Status.Conditions, v1alpha1.NeededCondition, "InUse", "Its pods ask for half of it.")
			scaling.Record{Removals: []scaling.Removal{{MachineName: "a", Stage: stage}}}.Store(&w.Deployments.Items[0])
		})

		if machines := cluster.Pool("workers").Autoscaling.Machines; assert.Len(t, machines, 1) {
			assert.Equal(t, []string{"a", "a-host", reason}, []string{machines[0].Name, machines[0].Host, machines[0].Reason}, stage)
		}
	}
}
