package detach

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Obstacle says why a cluster cannot be detached now. Work that is half done would stay so for ever.
func Obstacle(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) (reconcile.Wait, error) {
	var (
		machines clusterv1.MachineList
		pools    clusterv1.MachineDeploymentList
		own      = reconcile.InCluster(cluster.Namespace, cluster.Name)
	)

	budget, err := reconcile.Find[v1alpha1.DisruptionBudget](ctx, reader, cluster.Namespace, cluster.Name)
	if err = errors.Join(err, reader.List(ctx, &machines, own...), reader.List(ctx, &pools, own...)); err != nil {
		return reconcile.Wait{}, err
	}

	return obstacle(cluster, pools.Items, machines.Items, budget), nil
}

func obstacle(
	cluster *clusterv1.Cluster, pools []clusterv1.MachineDeployment, machines []clusterv1.Machine, budget *v1alpha1.DisruptionBudget,
) reconcile.Wait {
	const ownHosts = "Only machines on your own hosts can be detached: "

	switch {
	case reconcile.Deleting(cluster):
		return reconcile.Waitf("Deleting", "The cluster is being deleted.")
	case !reconcile.RefersTo(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind):
		return reconcile.Waitf("NotOnOwnHosts", ownHosts+"this cluster has an %s.", cluster.Spec.InfrastructureRef.Kind)
	case len(machines) == 0:
		return reconcile.Waitf("Unsettled", "The cluster has no machine yet.")
	}

	for _, pool := range pools {
		if template := pool.Spec.Template.Spec.InfrastructureRef; !reconcile.RefersTo(template, v1alpha1.HostMachineTemplateKind) {
			return reconcile.Waitf("NotOnOwnHosts", ownHosts+"remove the pool %s, which has an %s.", pool.Name, template.Kind)
		}
	}

	for i := range machines {
		switch machine := &machines[i]; {
		case !reconcile.RefersTo(machine.Spec.InfrastructureRef, v1alpha1.HostMachineKind):
			return reconcile.Waitf("NotOnOwnHosts", ownHosts+"delete the Machine %s, which has an %s.", machine.Name, machine.Spec.InfrastructureRef.Kind)
		case machine.Spec.Bootstrap.ConfigRef.IsDefined() && !reconcile.RefersTo(machine.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapKind):
			return reconcile.Waitf("OtherProvider", "The Machine %s has a %s, so another provider has a say in it.",
				machine.Name, machine.Spec.Bootstrap.ConfigRef.Kind)
		case reconcile.Deleting(machine):
			return reconcile.Waitf("Unsettled", "The Machine %s is being deleted.", machine.Name)
		case !metav1.HasLabel(machine.ObjectMeta, v1alpha1.JoinedLabel):
			return reconcile.Waitf("Unsettled", "The Machine %s has not joined. If it cannot, scale its pool down.", machine.Name)
		}
	}

	if budget != nil && len(budget.Spec.Turns) > 0 {
		turn := budget.Spec.Turns[0]

		return reconcile.Waitf("Unsettled", "Planned work (%s) is under way on the Machine %s.", turn.Work, turn.MachineName)
	}

	return reconcile.Wait{}
}
