package disruption

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// Request asks for a turn.
type Request struct {
	Cluster *clusterv1.Cluster
	Machine *clusterv1.Machine
	Work    string
	// NoRepairFor is how long the work may keep the machine down before it counts as a fault.
	NoRepairFor time.Duration
}

// Take lets the work go ahead, or says why not. It decides from the API server's own view.
// Repeating it only renews a suspension of repair that is running out.
func Take(ctx context.Context, environment reconcile.Environment, request Request) (reconcile.Wait, error) {
	budget, err := Observe(ctx, environment.Live, request.Cluster)
	if err != nil {
		return reconcile.Wait{}, err
	}

	turn := v1alpha1.Turn{MachineName: request.Machine.Name, ProviderID: request.Machine.Spec.ProviderID, Work: request.Work}
	if request.NoRepairFor > 0 {
		turn.NoRepairUntil = &metav1.Time{Time: environment.Clock.Now().Add(request.NoRepairFor)}
	}

	index := slices.IndexFunc(budget.Machines, func(machine *clusterv1.Machine) bool { return isFor(turn, machine) })
	if index < 0 {
		return reconcile.Wait{}, reconcile.ErrStale
	}

	machine := budget.Machines[index]
	if wait := budget.Check(machine, request.Work); !wait.Done() {
		return wait, nil
	}

	// A machine that is down waits for no turn, but still holds one: it may come back in the middle of the work.
	if held := budget.TurnOf(machine); held != nil && held.Work == request.Work && !renews(turn, *held, request) || !inService(machine) {
		return reconcile.Wait{}, nil
	}

	if request.Work == Maintenance {
		turn.NodeName = machine.Status.NodeRef.Name
	}

	if pool := machine.Labels[clusterv1.MachineDeploymentNameLabel]; pool != "" && request.Work == Deletion {
		turn.Pool = &v1alpha1.TurnPool{Name: pool, Size: budget.poolSize(pool)}
	}

	return reconcile.Wait{}, store(ctx, environment, request.Cluster, budget.Ledger, func(turns []v1alpha1.Turn) []v1alpha1.Turn {
		return append(slices.DeleteFunc(turns, func(other v1alpha1.Turn) bool { return isFor(other, machine) }), turn)
	})
}

// renews reports whether half of a turn's suspension of repair has gone by.
func renews(asked, held v1alpha1.Turn, request Request) bool {
	return asked.NoRepairUntil != nil && held.NoRepairUntil != nil && asked.NoRepairUntil.Sub(held.NoRepairUntil.Time) > request.NoRepairFor/2
}

// Return ends the work's turn, if it has one. That of a Deletion ends by itself.
func Return(ctx context.Context, environment reconcile.Environment, request Request) error {
	ledger, err := reconcile.Find[v1alpha1.DisruptionBudget](ctx, environment.Live, request.Cluster.Namespace, request.Cluster.Name)
	if ledger == nil {
		return err
	}

	return store(ctx, environment, request.Cluster, ledger, func(turns []v1alpha1.Turn) []v1alpha1.Turn {
		return slices.DeleteFunc(turns, func(turn v1alpha1.Turn) bool { return isFor(turn, request.Machine) && turn.Work == request.Work })
	})
}

func store(
	ctx context.Context, environment reconcile.Environment, cluster *clusterv1.Cluster,
	ledger *v1alpha1.DisruptionBudget, change func([]v1alpha1.Turn) []v1alpha1.Turn,
) error {
	fill := func(ledger *v1alpha1.DisruptionBudget) {
		metav1.SetMetaDataLabel(&ledger.ObjectMeta, clusterv1.ClusterNameLabel, cluster.Name)

		ledger.OwnerReferences = util.EnsureOwnerRef(ledger.OwnerReferences, metav1.OwnerReference{
			APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: cluster.Name, UID: cluster.UID,
		})
		ledger.Spec.Turns = change(ledger.Spec.Turns)
	}

	if ledger.ResourceVersion != "" {
		return reconcile.Patch(ctx, environment.Client, ledger, fill)
	}

	fill(ledger)

	return environment.Client.Create(ctx, ledger)
}
