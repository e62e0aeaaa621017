package rollout

import (
	"context"
	"errors"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/workload"
)

// Work is what the disruption budget's turns and the cordons are for.
const Work = "NodeConfig"

// Controller reconciles NodeConfigPools.
type Controller struct {
	reconcile.Environment

	Dial workload.Dialer
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "nodeconfig-rollout" }

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	settings, err := reconcile.Find[v1alpha1.NodeConfigPool](ctx, c.Client, request.Namespace, request.Name)
	if settings == nil {
		return reconcile.Finish(0, err)
	}

	pool, err := revision.FindPool(ctx, c.Client, request.Namespace, request.Name)

	switch {
	case err != nil:
		return reconcile.Finish(0, err)
	case pool == nil:
		return reconcile.Finish(0, c.withoutPool(ctx, settings))
	case reconcile.Paused(pool.Cluster, settings):
		return reconcile.Finish(0, c.setOutcome(ctx, settings, reconcile.Pause))
	case reconcile.Deleting(pool.Cluster):
		return reconcile.Finish(0, c.letGo(ctx, settings))
	}

	snapshot, err := c.observe(ctx, settings, pool)
	if err != nil {
		return reconcile.Finish(0, err)
	}

	p := &pass{Controller: c, Snapshot: snapshot, record: settings.Spec.Rollout.DeepCopy()}

	// A step that fails holds up neither the other nodes nor a halt.
	stepErr := p.advance(ctx)
	if err := p.store(ctx); err != nil {
		return reconcile.Finish(0, errors.Join(stepErr, err))
	}

	err = errors.Join(stepErr, p.deliver(ctx), p.returnTurns(ctx))

	if reconcile.Deleting(settings) && len(p.record.Updates) == 0 && err == nil {
		return reconcile.Finish(0, c.letGo(ctx, settings))
	}

	return reconcile.Finish(p.again, errors.Join(err, p.report(ctx, err)))
}

// withoutPool sees to settings that were applied before their pool, or have outlived it.
func (c *Controller) withoutPool(ctx context.Context, settings *v1alpha1.NodeConfigPool) error {
	pool, err := revision.FindPool(ctx, c.Live, settings.Namespace, settings.Name)

	switch {
	case err != nil:
		return err
	case pool != nil:
		return reconcile.ErrStale
	case reconcile.Deleting(settings):
		return c.letGo(ctx, settings)
	default:
		return c.setOutcome(ctx, settings, reconcile.Waitf("NoSuchPool",
			"No pool has this name. It must be that of a MachineDeployment, or CLUSTER-%s.", v1alpha1.ControlPlanePool))
	}
}

func (c *Controller) setOutcome(ctx context.Context, settings *v1alpha1.NodeConfigPool, wait reconcile.Wait) error {
	return reconcile.PatchStatus(ctx, c.Client, settings, func(settings *v1alpha1.NodeConfigPool) {
		reconcile.SetOutcome(&settings.Status.Conditions, settings, wait)
	})
}

func (c *Controller) letGo(ctx context.Context, settings *v1alpha1.NodeConfigPool) error {
	return client.IgnoreNotFound(reconcile.Patch(ctx, c.Client, settings, func(settings *v1alpha1.NodeConfigPool) {
		controllerutil.RemoveFinalizer(settings, v1alpha1.Finalizer)
	}))
}

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.NodeConfigPool{}),
		reconcile.Itself(&clusterv1.MachineDeployment{}, reconcile.SpecChanges()),
		reconcile.On(afterMachine, reconcile.ChangesOf(bearingOfMachine)),
		reconcile.On(func(ctx context.Context, host *v1alpha1.Host) reconcile.Requests {
			return reconcile.ViaMachine(ctx, c.Client, host, afterMachine)
		}, reconcile.ChangesOf(bearingOfHost)),
		reconcile.OnAny(&clusterv1.Cluster{}, c.inCluster, reconcile.ClusterChanges()),
		reconcile.OnAny(&v1alpha1.DisruptionBudget{}, c.inCluster),
		reconcile.On(func(_ context.Context, controlPlane *v1alpha1.ControlPlane) reconcile.Requests {
			return reconcile.Request(controlPlane.Namespace, revision.ControlPlanePoolName(reconcile.OwningCluster(controlPlane)))
		}, reconcile.SpecChanges()),
		reconcile.On(func(_ context.Context, stored *v1alpha1.NodeConfigRevision) reconcile.Requests {
			return reconcile.Request(stored.Namespace, stored.Spec.PoolName)
		}),
	}
}

func afterMachine(_ context.Context, machine *clusterv1.Machine) reconcile.Requests {
	return reconcile.Request(machine.Namespace, revision.PoolName(machine))
}

// inCluster takes an object that has its cluster's name.
func (c *Controller) inCluster(ctx context.Context, object client.Object) reconcile.Requests {
	return slices.Concat(
		reconcile.Listed(ctx, c.Client, &v1alpha1.NodeConfigPoolList{}, reconcile.InCluster(object.GetNamespace(), object.GetName())...),
		reconcile.Request(object.GetNamespace(), revision.ControlPlanePoolName(object.GetName())),
	)
}

// machineBearing and hostBearing are what a pass depends on. A pass reads the whole pool, so it is spared all other changes.
type machineBearing struct {
	ProviderID, Pool          string
	Leaving, Down, Repairable bool
}

func bearingOfMachine(machine *clusterv1.Machine) machineBearing {
	return machineBearing{
		machine.Spec.ProviderID, revision.PoolName(machine), reconcile.Deleting(machine), disruption.Down(machine), disruption.Repairable(machine),
	}
}

type hostBearing struct {
	Claim             *v1alpha1.Claim
	Config            *v1alpha1.ConfigReport
	Joined, Connected bool
}

func bearingOfHost(host *v1alpha1.Host) hostBearing {
	member := Member{Host: host}

	return hostBearing{host.Spec.Claim, host.Status.Config, member.joined(), member.connected()}
}
