package settle

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Apply carries a plan out. Each write holds only for the copy that the plan was made from, and a new plan goes on where this one stopped.
func Apply(ctx context.Context, live client.Client, plan Plan) error {
	for _, cluster := range plan.Clusters {
		if !cluster.Settles {
			continue
		}

		if err := cluster.apply(ctx, live); err != nil {
			return fmt.Errorf("settling %s/%s: %w", cluster.Namespace, cluster.Name, err)
		}
	}

	if !plan.Held {
		return nil
	}

	return Note.Update(ctx, live, func(record *Record) { record.Held = false })
}

func (p ClusterPlan) apply(ctx context.Context, live client.Client) error {
	for _, node := range p.ended {
		if err := forget(ctx, live, node, p.keeps(node)); err != nil {
			return err
		}
	}

	// The backup's order would reach all nodes at once. One for no revision changes nothing, and leaves the node to the rollout.
	for _, node := range p.reconfigured {
		err := reconcile.Patch(ctx, live, node.host, func(host *v1alpha1.Host) {
			host.Spec.Claim.Config.Order = v1alpha1.ConfigOrder{ID: reconcile.NewID(), Sequence: host.ConfigOrder().Sequence}
		})
		if err != nil {
			return err
		}
	}

	// A working member may have come to a former one's address since, and would be taken for the remains of a failed join.
	if p.controlPlane != nil {
		err := reconcile.Patch(ctx, live, p.controlPlane, func(controlPlane *v1alpha1.ControlPlane) { controlPlane.Spec.Membership.FormerPeers = nil })
		if err != nil {
			return err
		}
	}

	return reconcile.Patch(ctx, live, p.cluster, resume)
}

// keeps reports whether a Machine stays though its claim has ended. Those of the last members are the record that there was a cluster.
func (p ClusterPlan) keeps(n node) bool {
	if !n.member() || p.controlPlane == nil {
		return false
	}

	voters := p.controlPlane.Voters()

	return p.hollow || len(voters) == 1 && voters[0].Is(n.machine)
}

// forget takes the claim last, since that is how a repeat finds the Machine.
func forget(ctx context.Context, live client.Client, n node, keepMachine bool) error {
	if n.machine != nil {
		// Cluster API drains and deletes a Machine's Node by name, and that name may be a later claim's by now.
		err := reconcile.PatchStatus(ctx, live, n.machine, func(machine *clusterv1.Machine) {
			machine.Status.NodeRef = clusterv1.MachineNodeReference{}
		})
		if err == nil && !keepMachine {
			err = reconcile.Delete(ctx, live, n.machine)
		}

		if err != nil {
			return err
		}
	}

	return reconcile.Patch(ctx, live, n.host, func(host *v1alpha1.Host) { host.Spec.Claim = nil })
}

// Within reports whether the plan does nothing but what an earlier one has shown.
func (p Plan) Within(shown Plan) bool {
	for _, cluster := range p.Clusters {
		index := slices.IndexFunc(shown.Clusters, func(other ClusterPlan) bool { return other.cluster.UID == cluster.cluster.UID })
		if index < 0 {
			return false
		}

		if other := shown.Clusters[index]; cluster.Settles != other.Settles ||
			cluster.Settles && (!cluster.within(other.Findings) || !sets.New(other.Doubts...).HasAll(cluster.Doubts...)) {
			return false
		}
	}

	return sets.New(shown.Others.Losses...).HasAll(p.Others.Losses...)
}

func (f Findings) within(shown Findings) bool {
	return sets.New(shown.Differences...).HasAll(f.Differences...) && sets.New(shown.Losses...).HasAll(f.Losses...)
}
