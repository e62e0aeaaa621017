package detach

import (
	"testing"

	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
)

func TestOnlyASettledClusterOnOwnHostsIsDetached(t *testing.T) {
	type world struct {
		cluster *clusterv1.Cluster
		pool    clusterv1.MachineDeployment
		machine *clusterv1.Machine
		budget  v1alpha1.DisruptionBudget
	}

	for cause, spoil := range map[string]func(*world){
		"":                          func(*world) {},
		"cluster is being deleted":  func(w *world) { fixture.Delete(w.cluster) },
		"has an EC2Cluster":         func(w *world) { w.cluster.Spec.InfrastructureRef.Kind = v1alpha1.EC2ClusterKind },
		"has an EC2MachineTemplate": func(w *world) { w.pool.Spec.Template.Spec.InfrastructureRef.Kind = v1alpha1.EC2MachineTemplateKind },
		"has an EC2Machine.":        func(w *world) { w.machine.Spec.InfrastructureRef.Kind = v1alpha1.EC2MachineKind },
		"another provider has":      func(w *world) { w.machine.Spec.Bootstrap.ConfigRef.Kind = "KubeadmConfig" },
		"w is being deleted":        func(w *world) { fixture.Delete(w.machine) },
		"has not joined":            func(w *world) { w.machine.Labels = nil },
		"(Maintenance) is under":    func(w *world) { w.budget.Spec.Turns = []v1alpha1.Turn{{MachineName: "w", Work: "Maintenance"}} },
	} {
		w := world{cluster: fixture.Cluster(), machine: fixture.Worker("w").Machine}
		w.cluster.Spec.InfrastructureRef = reconcile.Reference(v1alpha1.HostClusterKind, "demo")
		w.pool.Spec.Template.Spec.InfrastructureRef = reconcile.Reference(v1alpha1.HostMachineTemplateKind, "workers")
		w.machine.Labels[v1alpha1.JoinedLabel] = "true"
		spoil(&w)

		wait := obstacle(w.cluster, []clusterv1.MachineDeployment{w.pool}, []clusterv1.Machine{*w.machine}, &w.budget)
		assert.Equal(t, cause == "", wait.Done(), cause)
		assert.Contains(t, wait.Message, cause)
	}
}
