package disruption

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller looks after the Machines of one Cluster at a time.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "disruption" }

// Watches implements reconcile.Controller.
func (*Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&clusterv1.Cluster{}),
		reconcile.Itself(&v1alpha1.DisruptionBudget{}),
		reconcile.On(func(_ context.Context, machine *clusterv1.Machine) reconcile.Requests {
			return reconcile.Request(machine.Namespace, machine.Spec.ClusterName)
		}),
		reconcile.On(func(_ context.Context, pool *clusterv1.MachineDeployment) reconcile.Requests {
			return reconcile.Request(pool.Namespace, pool.Spec.ClusterName)
		}, reconcile.SpecChanges()),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	// Cluster API drains no machine of a Cluster that is being deleted, and waits for no hook before that.
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Client, request.Namespace, request.Name)
	if cluster == nil || reconcile.Deleting(cluster) || reconcile.Paused(cluster, cluster) {
		return reconcile.Finish(0, err)
	}

	budget, err := Observe(ctx, c.Client, cluster)
	if err != nil {
		return reconcile.Finish(0, err)
	}

	next, err := c.endTurns(ctx, cluster, budget)
	now, faults := c.Clock.Now(), []error{err}

	for _, machine := range budget.Machines {
		if !reconcile.RefersTo(machine.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapKind) || reconcile.Paused(cluster, machine) {
			continue
		}

		wanted := marksFor(machine, budget.TurnOf(machine), now)
		next = earlier(next, wanted.until)

		switch {
		case !wanted.on(machine):
			faults = append(faults, c.mark(ctx, budget.Ledger, machine, wanted))
		case held(machine):
			faults = append(faults, c.admit(ctx, cluster, &budget, machine.DeepCopy()))
		}
	}

	return reconcile.Finish(max(next.Sub(now), 0), errors.Join(faults...))
}

// mark lets repair go on only if the API server agrees: a cache that lacks the turn would have a node replaced in its reboot.
func (c *Controller) mark(ctx context.Context, ledger *v1alpha1.DisruptionBudget, machine *clusterv1.Machine, wanted marks) error {
	if !wanted.noRepair && machine.Annotations[clusterv1.MachineSkipRemediationAnnotation] == ownSuspension {
		live, err := reconcile.Find[v1alpha1.DisruptionBudget](ctx, c.Live, ledger.Namespace, ledger.Name)
		if err != nil {
			return err
		}

		if live != nil && marksFor(machine, Budget{Ledger: live}.TurnOf(machine), c.Clock.Now()).noRepair {
			return reconcile.ErrStale
		}
	}

	return reconcile.Patch(ctx, c.Client, machine.DeepCopy(), wanted.apply)
}

// held reports whether a deletion waits for this controller. A ControlPlane takes the turns of its own Machines, in an order that suits etcd.
func held(machine *clusterv1.Machine) bool {
	return reconcile.Deleting(machine) && metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.TurnHook) &&
		reconcile.ControllerName(machine, v1alpha1.ControlPlaneKind) == ""
}

// admit lets a deletion go on to its drain, or says on the Machine why not.
func (c *Controller) admit(ctx context.Context, cluster *clusterv1.Cluster, budget *Budget, machine *clusterv1.Machine) (err error) {
	wait := budget.Check(machine, Deletion)
	if wait.Done() {
		if wait, err = Take(ctx, c.Environment, Request{Cluster: cluster, Machine: machine, Work: Deletion}); err != nil {
			return err
		}
	}

	if !wait.Done() || meta.IsStatusConditionFalse(machine.Status.Conditions, v1alpha1.TurnGrantedCondition) {
		err = reconcile.PatchStatus(ctx, c.Client, machine, func(machine *clusterv1.Machine) {
			reconcile.SetCondition(&machine.Status.Conditions, v1alpha1.TurnGrantedCondition, wait, 0)
		})
	}

	if err != nil || !wait.Done() {
		return err
	}

	// The rest of the pass then asks the API server only for the turns that are likely to be left.
	budget.Ledger.Spec.Turns = append(budget.Ledger.Spec.Turns, v1alpha1.Turn{MachineName: machine.Name, ProviderID: machine.Spec.ProviderID})

	return reconcile.Patch(ctx, c.Client, machine, func(machine *clusterv1.Machine) { delete(machine.Annotations, v1alpha1.TurnHook) })
}
