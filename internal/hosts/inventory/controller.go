// Package inventory says what state each Host is in, and ends claims.
//
// A host is free again only when its agent has confirmed the clean-up of that very claim and the
// Machine is gone, since Cluster API deletes the Node by name last of all. A claim whose holder is
// missing is never released for that reason: the host is quarantined until somebody says so.
package inventory

import (
	"context"
	"errors"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

const attachGrace = 3 * time.Second

// Controller reconciles Hosts.
type Controller struct {
	reconcile.Environment

	Dial workload.Dialer
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "inventory" }

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.Host{}),
		reconcile.On(c.afterHolder, reconcile.SpecChanges()),
		reconcile.On(c.afterMachine, reconcile.SpecChanges()),
		reconcile.On(c.afterCluster, reconcile.SpecChanges()),
	}
}

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	host, err := reconcile.Find[v1alpha1.Host](ctx, c.Client, request.Namespace, request.Name)
	if host == nil {
		return reconcile.Finish(0, err)
	}

	// The agent attaches a moment after it has enrolled, and a write now would only race with that.
	if age := c.Clock.Since(host.CreationTimestamp.Time); len(host.Status.Conditions) == 0 && age.Abs() < attachGrace {
		return reconcile.Finish(attachGrace-age, nil)
	}

	snapshot, err := c.observe(ctx, host, c.Client)
	if err == nil && (Decide(snapshot) != None || snapshot.orphaned()) {
		// Each of these rests on what the cache lacks. The Host's own version guards the write.
		snapshot, err = c.observe(ctx, host, c.Live)
	}

	if err != nil {
		return reconcile.Finish(0, err)
	}

	var again time.Duration

	// A Machine that came and went while the cache was behind sends no event.
	if host.Released() {
		again = reconcile.MaxBackOff
	}

	nodeLeft := c.removeNode(ctx, snapshot)
	if !nodeLeft.Done() {
		again = reconcile.MaxBackOff
	} else if err := c.apply(ctx, host, Decide(snapshot)); err != nil {
		return reconcile.Finish(0, err)
	}

	return reconcile.Finish(again, reconcile.PatchStatus(ctx, c.Client, host, func(host *v1alpha1.Host) {
		state, wait := StateOf(snapshot)
		if !nodeLeft.Done() {
			wait.Message += " Its Node may still be in the cluster. " + nodeLeft.Message
		}

		host.Status.State = state
		reconcile.SetCondition(&host.Status.Conditions, v1alpha1.FreeCondition, wait, 0)
	}))
}

func (c *Controller) observe(ctx context.Context, host *v1alpha1.Host, reader client.Reader) (Snapshot, error) {
	claim := host.Spec.Claim
	if claim == nil {
		return Snapshot{Host: host}, nil
	}

	holder, holderErr := reconcile.Find[v1alpha1.HostMachine](ctx, reader, host.Namespace, claim.Holder.Name)
	machine, machineErr := reconcile.Find[clusterv1.Machine](ctx, reader, host.Namespace, claim.MachineName)
	cluster, clusterErr := reconcile.Find[clusterv1.Cluster](ctx, reader, host.Namespace, claim.ClusterName)

	return Snapshot{Host: host, Holder: holder, Machine: machine, Cluster: cluster}, errors.Join(holderErr, machineErr, clusterErr)
}

func (c *Controller) apply(ctx context.Context, host *v1alpha1.Host, action Action) error {
	if action == None {
		return nil
	}

	claimID := host.Spec.Claim.ID

	err := reconcile.Patch(ctx, c.Client, host, func(host *v1alpha1.Host) {
		if action == Free {
			host.Spec.Claim = nil
		} else {
			host.Spec.Claim.Release = true
		}
	})
	if err == nil {
		log.FromContext(ctx).Info(string(action), "claim", claimID)
	}

	return err
}

func (c *Controller) afterHolder(ctx context.Context, holder *v1alpha1.HostMachine) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, holder.Namespace, reconcile.HostsByMachine, reconcile.MachineName(holder))
}

func (c *Controller) afterMachine(ctx context.Context, machine *clusterv1.Machine) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, machine.Namespace, reconcile.HostsByMachine, machine.Name)
}

func (c *Controller) afterCluster(ctx context.Context, cluster *clusterv1.Cluster) reconcile.Requests {
	return reconcile.IndexedHosts(ctx, c.Client, cluster.Namespace, reconcile.HostsByCluster, cluster.Name)
}
