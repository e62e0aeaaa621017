// Package site reports on a HostCluster: its failure domains, and the hosts that its machines lack.
// Own hosts need nothing built around them, so it changes nothing but the status.
package site

import (
	"context"
	"errors"

	coordinationv1 "k8s.io/api/coordination/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/reconcile"
)

// Controller reconciles HostClusters.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "site" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.HostCluster{}),
		reconcile.OnAny(&v1alpha1.Host{}, c.neighbours, reconcile.ChangesOf(bearingOfHost)),
		reconcile.OnAny(&v1alpha1.HostMachine{}, c.neighbours, reconcile.ChangesOf(bearingOfMachine)),
		reconcile.OnAny(&v1alpha1.Bundle{}, c.neighbours),
		reconcile.OnAny(&coordinationv1.Lease{}, c.neighbours, reconcile.GatewayChanges(c.Clock)),
		reconcile.OnAny(&clusterv1.Cluster{}, c.neighbours, reconcile.ClusterChanges()),
	}
}

// bearing is what a pass depends on: everything of a free host or of a machine that has none, and little of the others.
type bearing struct {
	Version                       string
	Labels                        map[string]string
	Release, Quarantine, Deleting bool
}

func bearingOfHost(host *v1alpha1.Host) bearing {
	if claim := host.Spec.Claim; claim != nil {
		return bearing{Labels: host.Labels, Release: claim.Release, Quarantine: claim.Quarantine, Deleting: reconcile.Deleting(host)}
	}

	return bearing{Version: host.ResourceVersion}
}

func bearingOfMachine(machine *v1alpha1.HostMachine) bearing {
	if machine.Spec.ProviderID != "" {
		return bearing{}
	}

	return bearing{Version: machine.ResourceVersion}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	site, err := reconcile.Find[v1alpha1.HostCluster](ctx, c.Client, request.Namespace, request.Name)
	if site == nil {
		return reconcile.Finish(0, err)
	}

	snapshot, err := c.observe(ctx, site)
	if err != nil {
		return reconcile.Finish(0, err)
	}

	return reconcile.Finish(0, reconcile.PatchStatus(ctx, c.Client, site, snapshot.Report))
}

func (c *Controller) observe(ctx context.Context, site *v1alpha1.HostCluster) (Snapshot, error) {
	cluster, err := reconcile.ClusterOf(ctx, c.Client, site, v1alpha1.HostClusterKind)
	if cluster == nil {
		return Snapshot{}, err
	}

	var (
		hosts    v1alpha1.HostList
		unplaced v1alpha1.HostMachineList
	)

	setting, err := fit.Observe(ctx, c.Environment, cluster)
	err = errors.Join(err,
		c.Client.List(ctx, &hosts, client.InNamespace(site.Namespace), client.UnsafeDisableDeepCopy),
		c.Client.List(ctx, &unplaced, append(reconcile.InCluster(site.Namespace, cluster.Name),
			client.MatchingFields{reconcile.HostMachinesByClaim: reconcile.Unclaimed}, client.UnsafeDisableDeepCopy)...),
	)
	snapshot := Snapshot{Cluster: cluster, Hosts: hosts.Items, Setting: setting}

	for i := range unplaced.Items {
		hostMachine := &unplaced.Items[i]
		if reconcile.WaitOf(hostMachine.Status.Conditions, v1alpha1.ReadyCondition).Reason != v1alpha1.WaitingForHostReason {
			continue
		}

		machine, machineErr := reconcile.MachineOf(ctx, c.Client, hostMachine, v1alpha1.HostMachineKind)
		if err = errors.Join(err, machineErr); machine != nil {
			snapshot.Waiting = append(snapshot.Waiting, Waiting{HostMachine: hostMachine, Machine: machine})
		}
	}

	return snapshot, err
}

func (c *Controller) neighbours(ctx context.Context, object client.Object) reconcile.Requests {
	return reconcile.Listed(ctx, c.Client, &v1alpha1.HostClusterList{}, reconcile.Concerned(object))
}
