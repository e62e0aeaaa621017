package claim

import (
	"context"
	"errors"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// maxSteps bounds a pass in which host after host turns out to be taken.
const maxSteps = 32

// backstops are by the reason to wait. Whether a host fits depends on the clock too, which sends no event.
var backstops = map[string]time.Duration{v1alpha1.WaitingForHostReason: time.Minute}

// Controller reconciles HostMachines.
type Controller struct {
	reconcile.Environment

	// choosing holds the clusters of which a control plane machine is choosing its host.
	choosing sync.Map
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "claim" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.HostMachine{}),
		reconcile.On(c.afterRival, reconcile.SpecChanges()),
		reconcile.On(c.afterHost),
		reconcile.On(afterMachine),
		reconcile.On(c.afterCluster, reconcile.ClusterChanges()),
		reconcile.OnAny(&v1alpha1.ControlPlane{}, c.unplaced, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.HostCluster{}, c.unplaced, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.Bundle{}, c.unplaced),
		reconcile.OnAny(&coordinationv1.Lease{}, c.unplaced, reconcile.GatewayChanges(c.Clock)),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	snapshot, err := c.observe(ctx, request)
	if snapshot == nil || err != nil {
		return reconcile.Finish(0, err)
	}

	switch stray, err := c.stray(ctx, snapshot); {
	case err != nil:
		return reconcile.Finish(0, err)
	case stray:
		return reconcile.Finish(0, reconcile.Delete(ctx, c.Client, snapshot.HostMachine))
	}

	for range maxSteps {
		decision := Decide(snapshot)
		if left := reconcile.Premature(decision.Wait, snapshot.HostMachine, c.Clock.Now()); left > 0 {
			return reconcile.Finish(left, nil)
		}

		if decision.Action == None {
			return reconcile.Finish(backstops[decision.Wait.Reason], c.report(ctx, snapshot, decision.Wait))
		}

		if err := c.apply(ctx, snapshot, decision); err != nil || decision.Action == Finalise {
			return reconcile.Finish(0, errors.Join(err, c.reportFailure(ctx, snapshot, err)))
		}
	}

	return reconcile.Finish(0, reconcile.ErrStale)
}

func (c *Controller) afterHost(ctx context.Context, host *v1alpha1.Host) reconcile.Requests {
	if claim := host.Spec.Claim; claim != nil {
		return reconcile.Request(host.Namespace, claim.Holder.Name)
	}

	if host.Status.Connection == nil {
		return nil
	}

	return c.unplaced(ctx, host)
}

// afterRival wakes the machines that may have left a host to this one. It sees both sides of a change.
func (c *Controller) afterRival(ctx context.Context, rival *v1alpha1.HostMachine) reconcile.Requests {
	if rival.Spec.ProviderID != "" || rival.Spec.Claim == nil && !reconcile.IsControlPlane(rival) {
		return nil
	}

	return c.unplaced(ctx, rival)
}

func afterMachine(_ context.Context, machine *clusterv1.Machine) reconcile.Requests {
	return reconcile.Request(machine.Namespace, reconcile.NameIn(machine.Spec.InfrastructureRef, v1alpha1.HostMachineKind))
}

func (c *Controller) afterCluster(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.HostMachineList{}, reconcile.InCluster(cluster.Namespace, cluster.Name)...)
}

func (c *Controller) unplaced(ctx context.Context, cause client.Object) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.HostMachineList{},
		reconcile.Concerned(cause), client.MatchingFields{reconcile.HostMachinesByClaim: reconcile.Unclaimed})
}
