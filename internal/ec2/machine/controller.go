package machine

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

// maxSteps bounds a pass in which offer after offer is refused. The next pass goes on where it stopped.
const maxSteps = 32

// Controller reconciles EC2Machines.
type Controller struct {
	reconcile.Environment

	Accounts *cloud.Accounts

	started sync.Once
	since   time.Time
	choices choices
	// notes holds a *note for each machine, by its key.
	notes sync.Map
}

// note is what this process has seen of one launch. Losing it costs time or a repeated call, and nothing else.
type note struct {
	launchID string
	// unsent is true from when the launch was stored until it is first sent.
	unsent bool
	// refusal is why its replays have been refused, each of them since refusedSince.
	refusal      error
	refusedSince time.Time
	// asked is when its instance was last told to terminate, and ended says that AWS has answered that it is terminated.
	asked time.Time
	ended bool
	// tagged is the time of the listing that its tags were last corrected from.
	tagged time.Time
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "ec2-machine" }

// Watches implements reconcile.Controller. No write of a pass wakes it, so a failure is never retried faster than its back-off.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.EC2Machine{}, reconcile.ChangesOf(bearingOfOwn)),
		reconcile.On(afterMachine, reconcile.ChangesOf(bearingOfMachine)),
		reconcile.On(afterHost, reconcile.ChangesOf(bearingOfHost)),
		reconcile.On(func(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
			return c.inCluster(ctx, cluster.Namespace, cluster.Name)
		}, reconcile.ClusterChanges()),
		reconcile.On(func(ctx context.Context, site *v1alpha1.EC2Cluster) reconcile.Requests {
			return c.inCluster(ctx, site.Namespace, reconcile.OwningCluster(site))
		}, reconcile.ChangesOf(bearingOfSite)),
		reconcile.OnAny(&v1alpha1.Bundle{}, func(ctx context.Context, _ client.Object) reconcile.Requests {
			return reconcile.Listed(ctx, c.Client, &v1alpha1.EC2MachineList{})
		}),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	c.started.Do(func() { c.since = c.Clock.Now() })

	snapshot, err := c.observe(ctx, c.Client, request)

	// AWS takes no precondition, so every action rests on the API server's own view.
	if snapshot != nil && err == nil && Decide(snapshot).Action != None {
		snapshot, err = c.observe(ctx, c.Live, request)
	}

	if snapshot == nil {
		return reconcile.Finish(0, err)
	}

	var decision Decision

	for step := 0; err == nil; step++ {
		if decision = Decide(snapshot); decision.Action == None {
			break
		}

		if step == maxSteps {
			return reconcile.Finish(0, reconcile.ErrStale)
		}

		if err = c.apply(ctx, snapshot, decision); err == nil && decision.Action == Finalise {
			return reconcile.Finish(0, nil)
		}
	}

	if reconcile.IsStale(err) {
		return reconcile.Finish(0, err)
	}

	if err != nil {
		decision.Wait = snapshot.waitOf(err)
	}

	if errors.As(err, new(waiting)) {
		err = nil
	}

	return cloud.Finish(snapshot.nextLook(decision.Wait), err, c.report(ctx, snapshot, decision.Wait))
}

func (c *Controller) noteOf(key client.ObjectKey, launchID string) *note {
	if stored, known := c.notes.Load(key); known {
		if kept, _ := stored.(*note); kept.launchID == launchID {
			return kept
		}
	}

	fresh := &note{launchID: launchID}
	c.notes.Store(key, fresh)

	return fresh
}

func (c *Controller) inCluster(ctx context.Context, namespace, name string) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.EC2MachineList{}, reconcile.InCluster(namespace, name)...)
}

func afterMachine(_ context.Context, machine *clusterv1.Machine) reconcile.Requests {
	return reconcile.Request(machine.Namespace, reconcile.NameIn(machine.Spec.InfrastructureRef, v1alpha1.EC2MachineKind))
}

func afterHost(_ context.Context, host *v1alpha1.Host) reconcile.Requests {
	if !host.IsInstance() {
		return nil
	}

	return reconcile.Request(host.Namespace, host.Spec.Claim.Holder.Name)
}

type ownBearing struct {
	Settings         v1alpha1.EC2MachineSettings
	Owners           []metav1.OwnerReference
	Deleting, Paused bool
}

func bearingOfOwn(own *v1alpha1.EC2Machine) ownBearing {
	return ownBearing{own.Spec.EC2MachineSettings, own.OwnerReferences, reconcile.Deleting(own), reconcile.Paused(nil, own)}
}

type machineBearing struct {
	Generation                  int64
	Deleting, PastHooks, Joined bool
}

func bearingOfMachine(machine *clusterv1.Machine) machineBearing {
	return machineBearing{machine.Generation, reconcile.Deleting(machine), reconcile.PastHooks(machine), joined(machine)}
}

type hostBearing struct {
	Progress        reconcile.Wait
	Reported, Bound bool
}

func bearingOfHost(host *v1alpha1.Host) hostBearing {
	if !host.IsInstance() {
		return hostBearing{}
	}

	return hostBearing{reconcile.Progress(host), host.Status.Facts.Architecture != "", host.Spec.Claim.ProviderID != ""}
}

type siteBearing struct {
	Settings    v1alpha1.EC2ClusterSettings
	Provisioned bool
	Layout      v1alpha1.EC2Layout
}

func bearingOfSite(site *v1alpha1.EC2Cluster) siteBearing {
	return siteBearing{site.Spec.EC2ClusterSettings, site.Status.Initialization.Provisioned, site.Status.EC2Layout}
}
