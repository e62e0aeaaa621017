package disruption

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	// Deletion is the work of draining a machine that is being deleted.
	Deletion = "Deletion"
	// Maintenance is an operator's own work on a host. It suspends repair for as long as it has its turn.
	Maintenance = "Maintenance"
	// Upgrade drains a node, and restarts its programs in a new version.
	Upgrade = "Upgrade"
	// Defragmentation stops an etcd member for a moment.
	Defragmentation = "Defragmentation"
)

// WaitingForTurn is the reason of every wait for the budget.
const WaitingForTurn = "WaitingForTurn"

var defaultLimit = intstr.FromString("25%")

// Budget is a cluster's ledger, and the machines that it is about.
type Budget struct {
	// Ledger has no resourceVersion until it is stored.
	Ledger *v1alpha1.DisruptionBudget
	// Machines are shared with the cache, and must not be changed.
	Machines []*clusterv1.Machine
}

// Observe reads a cluster's budget. The ledger is read first, so that its version also guards what is concluded from the machines.
func Observe(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster, options ...client.ListOption) (Budget, error) {
	ledger, err := reconcile.Find[v1alpha1.DisruptionBudget](ctx, reader, cluster.Namespace, cluster.Name)
	if err != nil {
		return Budget{}, err
	}

	if ledger == nil {
		ledger = &v1alpha1.DisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}}
	}

	var machines clusterv1.MachineList

	options = slices.Concat(reconcile.InCluster(cluster.Namespace, cluster.Name), options, []client.ListOption{client.UnsafeDisableDeepCopy})
	err = reader.List(ctx, &machines, options...)
	budget := Budget{Ledger: ledger}

	for i := range machines.Items {
		budget.Machines = append(budget.Machines, &machines.Items[i])
	}

	slices.SortFunc(budget.Machines, func(a, b *clusterv1.Machine) int { return strings.Compare(a.Name, b.Name) })

	return budget, err
}

// TurnOf returns the machine's turn, or nil.
func (b Budget) TurnOf(machine *clusterv1.Machine) *v1alpha1.Turn {
	turns := b.Ledger.Spec.Turns
	if index := slices.IndexFunc(turns, func(turn v1alpha1.Turn) bool { return isFor(turn, machine) }); index >= 0 {
		return &turns[index]
	}

	return nil
}

// Assume returns the budget as it will be once the machine has its turn. A pass can so tell how many more are likely to be left.
func (b Budget) Assume(machine *clusterv1.Machine, work string) Budget {
	if b.TurnOf(machine) == nil {
		b.Ledger = b.Ledger.DeepCopy()
		b.Ledger.Spec.Turns = append(b.Ledger.Spec.Turns, v1alpha1.Turn{MachineName: machine.Name, ProviderID: machine.Spec.ProviderID, Work: work})
	}

	return b
}

// Check says why the work may not take the machine down now. It is done if it may.
func (b Budget) Check(machine *clusterv1.Machine, work string) reconcile.Wait {
	// A deletion cannot be taken back, so it takes over from other work.
	switch turn := b.TurnOf(machine); {
	case turn != nil && turn.Work != work && work != Deletion:
		return reconcile.Waitf(WaitingForTurn, "The Machine %s has a turn for other work: %s.", machine.Name, turn.Work)
	case turn != nil || !needsTurn(machine):
		return reconcile.Wait{}
	}

	controlPlane := reconcile.IsControlPlane(machine)
	total, down := b.count(machine)

	switch limit := b.limit(total); {
	case controlPlane && len(down) > 0:
		return reconcile.Waitf(WaitingForTurn, "Only one control plane machine is down at a time, and that is %s.", reconcile.Names(down))
	case !controlPlane && len(down) >= limit:
		return reconcile.Waitf(WaitingForTurn, "The DisruptionBudget %s allows %d of the workers to be down, and these are: %s. "+
			"Mend or delete them, or raise spec.maxUnavailable.", b.Ledger.Name, limit, reconcile.Names(down))
	default:
		return reconcile.Wait{}
	}
}

func needsTurn(machine *clusterv1.Machine) bool { return inService(machine) && !Down(machine) }

// count returns how many machines share a limit with this one, and which of the others are down or may be at any moment.
func (b Budget) count(machine *clusterv1.Machine) (total int, down []string) {
	for _, other := range b.Machines {
		if !inService(other) || reconcile.IsControlPlane(other) != reconcile.IsControlPlane(machine) {
			continue
		}

		total++

		if other.Name != machine.Name && (unavailable(other) || b.TurnOf(other) != nil) {
			down = append(down, other.Name)
		}
	}

	for _, turn := range b.Ledger.Spec.Turns {
		if turn.Pool != nil && !b.serving(turn) && !reconcile.IsControlPlane(machine) {
			total, down = total+1, append(down, "the successor of "+turn.MachineName)
		}
	}

	return total, down
}

// serving reports whether a turn's machine is still in service.
func (b Budget) serving(turn v1alpha1.Turn) bool {
	return slices.ContainsFunc(b.Machines, func(machine *clusterv1.Machine) bool { return isFor(turn, machine) && inService(machine) })
}

// poolSize counts the machines of a MachineDeployment that are in service.
func (b Budget) poolSize(name string) (size int32) {
	for _, machine := range b.Machines {
		if machine.Labels[clusterv1.MachineDeploymentNameLabel] == name && inService(machine) {
			size++
		}
	}

	return size
}

func (b Budget) limit(workers int) int {
	// The schema admits no value that fails here.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(new(ptr.Deref(b.Ledger.Spec.MaxUnavailable, defaultLimit)), workers, true)

	return max(limit, 1)
}
