package claim

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

func (c *Controller) apply(ctx context.Context, snapshot *Snapshot, decision Decision) error {
	edit := func(change func(*v1alpha1.HostMachine)) error {
		return reconcile.Patch(ctx, c.Client, snapshot.HostMachine, change)
	}

	switch decision.Action {
	case Hold:
		return edit(func(machine *v1alpha1.HostMachine) { controllerutil.AddFinalizer(machine, v1alpha1.Finalizer) })
	case Intend:
		if reconcile.IsControlPlane(snapshot.Machine) {
			return c.spreadMember(ctx, snapshot)
		}

		return c.intend(ctx, snapshot, decision.Host)
	case Claim:
		return c.claim(ctx, snapshot)
	case Confirm:
		return edit(func(machine *v1alpha1.HostMachine) { machine.Spec.ProviderID = snapshot.Host.Spec.Claim.ProviderID })
	case Forget:
		return edit(func(machine *v1alpha1.HostMachine) { machine.Spec.Claim = nil })
	case Fence:
		return c.fence(ctx, snapshot)
	case DeleteMachine:
		return c.deleteMachine(ctx, snapshot)
	case Release:
		return c.release(ctx, snapshot)
	case Quarantine:
		return c.quarantine(ctx, snapshot)
	case Finalise:
		return edit(func(machine *v1alpha1.HostMachine) { controllerutil.RemoveFinalizer(machine, v1alpha1.Finalizer) })
	default:
		return nil
	}
}

// intend looks at the host once more, so that a cache that is behind costs a read and not three writes.
func (c *Controller) intend(ctx context.Context, snapshot *Snapshot, chosen *v1alpha1.Host) error {
	host, err := reconcile.Find[v1alpha1.Host](ctx, c.Live, chosen.Namespace, chosen.Name)
	if err != nil {
		return err
	}

	if host == nil || host.ResourceVersion != chosen.ResourceVersion {
		snapshot.Market.replace(chosen.Name, host)

		return nil
	}

	snapshot.Host = host

	return reconcile.Patch(ctx, c.Client, snapshot.HostMachine, func(machine *v1alpha1.HostMachine) {
		controllerutil.AddFinalizer(machine, v1alpha1.Finalizer)

		machine.Spec.ID = cmp.Or(machine.Spec.ID, c.NewID())
		machine.Spec.Claim = &v1alpha1.ClaimIntent{
			ID: c.NewID(), HostName: host.Name, HostID: host.Spec.ID, HostResourceVersion: host.ResourceVersion,
		}
	})
}

// claim relies on CanLand: the host in the snapshot is at the intent's version, which is the precondition of the write.
func (c *Controller) claim(ctx context.Context, snapshot *Snapshot) error {
	holder, intent := snapshot.HostMachine, snapshot.HostMachine.Spec.Claim

	err := reconcile.Patch(ctx, c.Client, snapshot.Host, func(host *v1alpha1.Host) {
		host.Spec.Claim = &v1alpha1.Claim{
			ID:          intent.ID,
			Holder:      v1alpha1.ClaimHolder{Kind: v1alpha1.HostMachineKind, Name: holder.Name, ID: holder.Spec.ID},
			ClusterName: snapshot.Cluster.Name,
			MachineName: snapshot.Machine.Name,
			ProviderID:  providerid.ForClaim(host.Namespace, host.Name, intent.ID),
			Address:     snapshot.Setting.NodeNetworks.Pick(host.Status.Facts.Addresses),
		}
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The version has moved, perhaps by an earlier attempt at this very claim.
		snapshot.Host, err = reconcile.Find[v1alpha1.Host](ctx, c.Live, holder.Namespace, intent.HostName)
		snapshot.Market.replace(intent.HostName, snapshot.Host)
	}

	if err == nil && snapshot.Holds() {
		log.FromContext(ctx).Info("Host claimed", "host", intent.HostName, "claim", intent.ID)
	}

	return err
}

func (c *Controller) fence(ctx context.Context, snapshot *Snapshot) error {
	return reconcile.Patch(ctx, c.Client, snapshot.Host, func(host *v1alpha1.Host) {
		metav1.SetMetaDataAnnotation(&host.ObjectMeta, v1alpha1.FenceAnnotation, snapshot.HostMachine.Spec.Claim.ID)
	})
}

func (c *Controller) deleteMachine(ctx context.Context, snapshot *Snapshot) error {
	if err := reconcile.Delete(ctx, c.Client, snapshot.Machine); err != nil {
		return err
	}

	snapshot.Machine.DeletionTimestamp = &metav1.Time{Time: c.Clock.Now()}

	return nil
}

func (c *Controller) release(ctx context.Context, snapshot *Snapshot) error {
	err := reconcile.Patch(ctx, c.Client, snapshot.Host, func(host *v1alpha1.Host) { host.Spec.Claim.Release = true })
	if err == nil {
		log.FromContext(ctx).Info("Releasing host", "host", snapshot.Host.Name, "claim", snapshot.Host.Spec.Claim.ID)
	}

	return err
}

func (c *Controller) quarantine(ctx context.Context, snapshot *Snapshot) error {
	err := reconcile.Patch(ctx, c.Client, snapshot.Host, func(host *v1alpha1.Host) { host.Spec.Claim.Quarantine = true })
	if err == nil {
		log.FromContext(ctx).Info("Quarantining host", "host", snapshot.Host.Name, "claim", snapshot.Host.Spec.Claim.ID)
	}

	return err
}

// replace puts a newer copy of a host, which is nil if it is gone, in the place of the cache's.
func (m *Market) replace(name string, newer *v1alpha1.Host) {
	m.Free = slices.DeleteFunc(m.Free, func(host *v1alpha1.Host) bool { return host.Name == name })

	if newer != nil {
		m.Free = append(m.Free, newer)
	}
}
