package poolcmd

import (
	"cmp"
	"context"
	"fmt"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/goals"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// autoscale leaves the replicas alone: a lower count would let Cluster API choose which machines go.
func autoscale(ctx context.Context, api *session.Session, cluster, pool string, settings blueprint.Autoscaling) (session.Goal, error) {
	if pool == v1alpha1.ControlPlanePool {
		return session.Goal{}, fmt.Errorf("the control plane is never autoscaled; set its size with `hostler pool scale %s %s N`", cluster, pool)
	}

	deployment, err := find(ctx, api, cluster, pool)
	if err != nil {
		return session.Goal{}, err
	}

	policy, err := settings.Apply(deployment.DeepCopy())
	if err != nil {
		return session.Goal{}, err
	}

	bootstrapName := reconcile.NameIn(deployment.Spec.Template.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapTemplateKind)
	bootstrap, err := reconcile.Find[v1alpha1.NodeBootstrapTemplate](ctx, api, api.Namespace, bootstrapName)

	if err := cmp.Or(err, checkRoom(ctx, api, cluster, pool, policy.Max)); err != nil {
		return session.Goal{}, err
	}

	var refusal error

	err = session.Update(ctx, api, deployment, func(deployment *clusterv1.MachineDeployment) {
		if policy, refusal = settings.Apply(deployment); refusal == nil && bootstrap != nil {
			blueprint.DescribeNodes(deployment, bootstrap.Spec.Template.Spec)
		}
	})
	if err := cmp.Or(err, refusal); err != nil {
		return session.Goal{}, err
	}

	return autoscaled(api, cluster, pool, policy), resizeRepair(ctx, api, deployment, policy.Min)
}

// autoscaled waits for the minimum alone. What the pool has beyond that is for its pods to decide.
func autoscaled(api *session.Session, cluster, name string, policy scaling.Policy) session.Goal {
	goal := goals.Cluster(client.ObjectKey{Namespace: api.Namespace, Name: cluster}, name, func(summary *overview.Cluster) (bool, error) {
		if summary == nil || summary.Pool(name) == nil || !summary.Pool(name).Autoscaled() || summary.Pool(name).Autoscaling.Min != policy.Min {
			return false, fmt.Errorf("the pool %s was changed or removed meanwhile", name)
		}

		return summary.Pool(name).HasMinimum(), nil
	})
	goal.Reached = fmt.Sprintf("Pool %s is autoscaled from %d to %s.", name, policy.Min, console.Count(policy.Max, "machine"))
	goal.Begun = fmt.Sprintf("%s Follow it with `hostler pool list %s`.", goal.Reached, cluster)

	return goal
}
