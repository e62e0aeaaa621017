// Package defrag gives a turn of the disruption budget to each etcd member whose agent finds that defragmenting it pays.
// The turn is the order. The agent looks again, and checks the quorum, before it acts.
package defrag

import (
	"context"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
)

// limit is how long a member may take, and is longer than its agent waits for etcd.
const limit = 10 * time.Minute

// Controller reconciles the members of one Cluster at a time.
type Controller struct {
	reconcile.Environment
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "etcd-defrag" }

// Watches implements reconcile.Controller.
func (*Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.On(func(_ context.Context, host *v1alpha1.Host) reconcile.Requests {
			if report := host.Status.Member; report == nil || host.Spec.Claim == nil || !report.Fragmented && report.Defragmented == "" {
				return nil
			}

			return reconcile.Request(host.Namespace, host.Spec.Claim.ClusterName)
		}),
		reconcile.On(func(_ context.Context, ledger *v1alpha1.DisruptionBudget) reconcile.Requests {
			if !slices.ContainsFunc(ledger.Spec.Turns, isOurs) {
				return nil
			}

			return reconcile.Request(ledger.Namespace, ledger.Name)
		}),
	}
}

func isOurs(turn v1alpha1.Turn) bool { return turn.Work == disruption.Defragmentation }

// Reconcile makes one pass.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, c.Client, request.Namespace, request.Name)
	if cluster == nil || reconcile.Deleting(cluster) {
		return reconcile.Finish(0, err)
	}

	budget, err := disruption.Observe(ctx, c.Client, cluster)
	if err != nil || reconcile.Paused(cluster, cluster) {
		return reconcile.Finish(reconcile.MaxBackOff, err)
	}

	for _, machine := range budget.Machines {
		if turn := budget.TurnOf(machine); turn != nil && isOurs(*turn) {
			return reconcile.Finish(c.follow(ctx, cluster, machine, turn))
		}
	}

	return reconcile.Finish(c.begin(ctx, cluster, budget))
}

func (c *Controller) follow(ctx context.Context, cluster *clusterv1.Cluster, machine *clusterv1.Machine, turn *v1alpha1.Turn) (time.Duration, error) {
	host, err := reconcile.HostOf(ctx, c.Client, cluster.Namespace, machine.Spec.ProviderID)
	if err != nil {
		return 0, err
	}

	done := host != nil && host.Status.Member != nil && host.Status.Member.Defragmented == turn.OrderID()
	if !done && turn.NoRepairUntil != nil && c.Clock.Now().Before(turn.NoRepairUntil.Time) {
		return turn.NoRepairUntil.Sub(c.Clock.Now()), nil
	}

	return 0, disruption.Return(ctx, c.Environment, disruption.Request{Cluster: cluster, Machine: machine, Work: disruption.Defragmentation})
}

// begin takes the leader last, since the others go on without a follower, and only while every member is there.
func (c *Controller) begin(ctx context.Context, cluster *clusterv1.Cluster, budget disruption.Budget) (time.Duration, error) {
	controlPlane, err := reconcile.ControlPlaneOf(ctx, c.Client, cluster)
	if controlPlane == nil {
		return 0, err
	}

	members, err := reconcile.ServingMembers(ctx, c.Client, controlPlane)
	due := slices.DeleteFunc(slices.Clone(members), func(host *v1alpha1.Host) bool { return !host.Status.Member.Fragmented })

	if err != nil || len(due) == 0 {
		return 0, err
	}

	host := due[max(slices.IndexFunc(due, func(host *v1alpha1.Host) bool { return !host.LeadsEtcd() }), 0)]

	index := slices.IndexFunc(budget.Machines, func(machine *clusterv1.Machine) bool { return machine.Spec.ProviderID == host.Spec.Claim.ProviderID })
	if index < 0 || !canSpare(budget, budget.Machines[index], len(members), len(controlPlane.Spec.Membership.Members)) {
		return reconcile.MaxBackOff, nil
	}

	request := disruption.Request{Cluster: cluster, Machine: budget.Machines[index], Work: disruption.Defragmentation, NoRepairFor: limit}

	wait, err := disruption.Take(ctx, c.Environment, request)
	if err == nil && wait.Done() {
		log.FromContext(ctx).Info("Defragmenting an etcd member", "host", host.Name)
	}

	return reconcile.MaxBackOff, err
}

// canSpare leaves out a machine that is down, which the budget would let go beside another. Of two voters, neither can be spared.
func canSpare(budget disruption.Budget, machine *clusterv1.Machine, serving, recorded int) bool {
	return serving == recorded && serving != 2 && !disruption.Down(machine) && budget.Check(machine, disruption.Defragmentation).Done()
}
