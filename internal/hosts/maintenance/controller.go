// Package maintenance lends a host to its operator: it takes a turn of the disruption budget, drains the Node, and keeps
// repair away until the operator has ended it and the node is back.
//
// The Host's spec says what is wanted, and the turn is the record that something has to be undone.
package maintenance

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// poll is for pods, Nodes and the budget's other machines, which wake no pass.
const poll = 2 * time.Second

// Controller reconciles the maintenance of Hosts.
type Controller struct {
	reconcile.Environment

	Dial workload.Dialer
}

// pass is one reconciliation. Any of its objects may be nil.
type pass struct {
	*Controller

	host    *v1alpha1.Host
	machine *clusterv1.Machine
	cluster *clusterv1.Cluster
	// held says that the machine has a turn for maintenance.
	held bool
}

// Name implements reconcile.Controller.
func (*Controller) Name() string { return "maintenance" }

type bearing struct {
	Wanted, Reported bool
	Claim            string
}

// Watches implements reconcile.Controller.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&v1alpha1.Host{}, reconcile.ChangesOf(func(host *v1alpha1.Host) bearing {
			if !concerned(host) || host.Spec.Claim == nil {
				return bearing{Wanted: host.Spec.Maintenance != nil, Reported: concerned(host)}
			}

			return bearing{host.Spec.Maintenance != nil, true, host.Spec.Claim.ID}
		})),
		reconcile.On(func(_ context.Context, ledger *v1alpha1.DisruptionBudget) (requests reconcile.Requests) {
			for _, turn := range ledger.Spec.Turns {
				if turn.Work == disruption.Maintenance {
					requests = append(requests, reconcile.Request(ledger.Namespace, turn.NodeName)...)
				}
			}

			return requests
		}),
	}
}

func concerned(host *v1alpha1.Host) bool {
	return host != nil && (host.Spec.Maintenance != nil || meta.FindStatusCondition(host.Status.Conditions, v1alpha1.MaintenanceCondition) != nil)
}

// Reconcile makes one pass. A cached wish would cordon a node again after its maintenance had ended, so it acts on the API server's view.
func (c *Controller) Reconcile(ctx context.Context, request ctrlreconcile.Request) (ctrlreconcile.Result, error) {
	p, err := c.observe(ctx, c.Client, request)
	if err == nil && (p.held || concerned(p.host)) {
		p, err = c.observe(ctx, c.Live, request)
	}

	if err != nil || !p.held && !concerned(p.host) {
		return reconcile.Finish(0, err)
	}

	if p.cluster != nil && reconcile.Paused(p.cluster, p.cluster) {
		return reconcile.Finish(reconcile.MaxBackOff, nil)
	}

	wanted, step := p.host != nil && p.host.Spec.Maintenance != nil, p.end
	if wanted {
		step = p.begin
	}

	wait, err := step(ctx)
	if reconcile.IsStale(err) {
		return reconcile.Finish(0, err)
	}

	if err != nil {
		wait = reconcile.Failure(err)
	}

	if p.host != nil {
		err = errors.Join(err, reconcile.InsistOnStatus(ctx, c.Environment, p.host, func(host *v1alpha1.Host) {
			// The time to return counts from the condition's last transition, which a new reason alone is not.
			if wait.Reason == returningReason && reconcile.WaitOf(host.Status.Conditions, v1alpha1.MaintenanceCondition).Reason != returningReason {
				meta.RemoveStatusCondition(&host.Status.Conditions, v1alpha1.MaintenanceCondition)
			}

			if reconcile.SetCondition(&host.Status.Conditions, v1alpha1.MaintenanceCondition, wait, 0); !wanted && wait.Done() {
				meta.RemoveStatusCondition(&host.Status.Conditions, v1alpha1.MaintenanceCondition)
			}
		}))
	}

	if wait.Done() {
		return reconcile.Finish(0, err)
	}

	return reconcile.Finish(poll, err)
}

func (c *Controller) observe(ctx context.Context, reader client.Reader, request ctrlreconcile.Request) (_ *pass, err error) {
	p := &pass{Controller: c}

	var (
		ledgers                 v1alpha1.DisruptionBudgetList
		machineName, providerID string
	)

	if p.host, err = reconcile.Find[v1alpha1.Host](ctx, reader, request.Namespace, request.Name); err != nil {
		return nil, err
	}

	if p.host != nil && p.host.Spec.Claim != nil {
		machineName, providerID = p.host.Spec.Claim.MachineName, p.host.Spec.Claim.ProviderID
	}

	if err := reader.List(ctx, &ledgers, client.InNamespace(request.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	for i := range ledgers.Items {
		for _, turn := range ledgers.Items[i].Spec.Turns {
			if turn.Work != disruption.Maintenance || turn.NodeName != request.Name {
				continue
			}

			// The Host was removed, and another may have its name by now. The turn is still to be given back.
			if p.held = true; turn.ProviderID != providerID {
				p.host, machineName, providerID = nil, turn.MachineName, turn.ProviderID
			}
		}
	}

	if !p.held && !concerned(p.host) {
		return p, nil
	}

	if p.machine, err = reconcile.Find[clusterv1.Machine](ctx, reader, request.Namespace, machineName); p.machine == nil {
		return p, err
	}

	p.cluster, err = reconcile.Find[clusterv1.Cluster](ctx, reader, request.Namespace, p.machine.Spec.ClusterName)

	return p, err
}
