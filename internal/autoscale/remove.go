package autoscale

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// advanceRemovals takes the next step of each removal that is stored.
func (p *pass) advanceRemovals(ctx context.Context, next *change) error {
	if len(next.record.Removals) == 0 {
		return nil
	}

	if err := p.confirm(ctx); err != nil {
		return err
	}

	// Cached ones could show a count that has since been raised, or hide a rollout.
	if err := p.readSets(ctx, p.Live); err != nil {
		return err
	}

	var faults []error

	next.record.Removals = nil

	for _, removal := range next.Record.Removals {
		over, err := p.advance(ctx, next, &removal)
		if faults = append(faults, err); !over || err != nil {
			next.record.Removals = append(next.record.Removals, removal)
		}
	}

	return errors.Join(faults...)
}

// advance reports whether the removal is over. The Machine is read past the cache: each step rests on what it lacks.
func (p *pass) advance(ctx context.Context, next *change, removal *scaling.Removal) (over bool, err error) {
	machine, err := reconcile.Find[clusterv1.Machine](ctx, p.Live, next.Namespace, removal.MachineName)
	if err != nil {
		return false, err
	}

	// A machine without a host may have found one since. Then it is not the machine that was meant.
	hooked := machine != nil && machine.Annotations[v1alpha1.RemovalHook] == removal.ID
	if machine == nil || !hooked && (machine.Spec.ProviderID != removal.ProviderID || reconcile.Deleting(machine)) {
		return true, nil
	}

	switch ending := reconcile.Deleting(next) || reconcile.Deleting(p.cluster); {
	case ending:
		return true, p.unhook(ctx, machine)
	case removal.Stage == scaling.Chosen:
		return false, p.isolate(ctx, next, removal)
	case removal.Stage == scaling.Spared:
		return true, p.uncordon(ctx, machine)
	case removal.Stage == scaling.Doomed && !reconcile.Deleting(machine) && overtaken(next.Pool, *removal, machine):
		next.spare(removal)

		return false, nil
	case removal.Stage == scaling.Doomed && !reconcile.Deleting(machine) && (p.Cluster == nil || !p.Doubt.Done()):
		return false, nil
	case removal.Stage == scaling.Doomed && !reconcile.Deleting(machine):
		return false, p.delete(ctx, machine, *removal)
	case removal.Stage == scaling.Doomed:
		return false, p.count(ctx, next, removal, machine)
	case digested(next.MachineDeployment, p.sets[next.Name]):
		return true, p.unhook(ctx, machine)
	default:
		return false, nil
	}
}

// overtaken reports whether the grounds for a removal have gone since it was decided, which a restart can make long ago.
func overtaken(pool *plan.Pool, removal scaling.Removal, machine *clusterv1.Machine) bool {
	switch {
	case pool.Policy == nil:
		return true
	case removal.Unregistered:
		return machine.Status.NodeRef.IsDefined()
	default:
		return pool.Replicas()-pool.Record.Uncounted() < pool.Policy.Min
	}
}

func (c *change) spare(removal *scaling.Removal) {
	removal.Stage = scaling.Spared
	c.tell(corev1.EventTypeNormal, "ScaleDownCalledOff", "%s stays after all.", removal.MachineName)
}

// delete hooks the Machine first. Without that it could be gone, and replaced, before the count is lower.
func (p *pass) delete(ctx context.Context, machine *clusterv1.Machine, removal scaling.Removal) error {
	err := reconcile.Patch(ctx, p.Client, machine, func(machine *clusterv1.Machine) {
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.RemovalHook, removal.ID)

		if removal.Unregistered {
			metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.UnregisteredAnnotation, "")
		}
	})
	if err != nil {
		return err
	}

	return reconcile.Delete(ctx, p.Client, machine)
}

// count takes a deleted machine off the replicas, unless another could go for it. Then it is only replaced.
func (p *pass) count(ctx context.Context, next *change, removal *scaling.Removal, machine *clusterv1.Machine) error {
	if !seenDeleting(machine) || !digested(next.MachineDeployment, p.sets[next.Name]) {
		return nil
	}

	var machines clusterv1.MachineList

	err := p.Live.List(ctx, &machines, client.InNamespace(next.Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: next.Name})
	if err != nil {
		return err
	}

	staying := len(slices.DeleteFunc(machines.Items, func(other clusterv1.Machine) bool { return reconcile.Deleting(&other) }))
	removal.Stage = scaling.Counted

	if next.Policy != nil && next.replicas > max(next.Policy.Min, int32(staying)) && !rolling(next.MachineDeployment, p.sets[next.Name]) {
		next.replicas--
		next.tell(corev1.EventTypeNormal, "ScaledDown", "Shrinking to %d without %s.", next.replicas, machine.Name)
	}

	return nil
}

func (p *pass) unhook(ctx context.Context, machine *clusterv1.Machine) error {
	return client.IgnoreNotFound(reconcile.Patch(ctx, p.Client, machine, func(machine *clusterv1.Machine) {
		if delete(machine.Annotations, v1alpha1.RemovalHook); !reconcile.Deleting(machine) {
			delete(machine.Annotations, v1alpha1.UnregisteredAnnotation)
		}
	}))
}

// sweep takes back the hooks and turns that no stored removal accounts for. That also covers requests that landed late.
func (p *pass) sweep(ctx context.Context) error {
	pools := map[string]*plan.Pool{}
	for _, pool := range p.Pools {
		pools[pool.Name] = pool
	}

	var faults []error

	for _, machine := range p.Budget.Machines {
		hooked, turn := metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.RemovalHook), p.Budget.TurnOf(machine)

		// The turn of a machine that is being deleted passes to its deletion.
		holdsTurn := turn != nil && turn.Work == plan.Work && !reconcile.Deleting(machine)
		if !hooked && !holdsTurn {
			continue
		}

		if pool := pools[machine.Labels[clusterv1.MachineDeploymentNameLabel]]; pool != nil && pool.Record.RemovalOf(machine.Name) != nil {
			continue
		}

		if err := p.confirm(ctx); err != nil {
			return err
		}

		faults = append(faults, p.unhook(ctx, machine.DeepCopy()))

		if holdsTurn {
			// The turn is all that is left to find a cordon by.
			err := p.uncordon(ctx, machine)
			if err == nil {
				err = p.returnTurn(ctx, machine)
			}

			faults = append(faults, err)
		}
	}

	return errors.Join(faults...)
}
