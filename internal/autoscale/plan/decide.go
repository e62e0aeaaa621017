package plan

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/internal/workload"
)

// decision is a Plan in the making.
type decision struct {
	*Snapshot
	*Plan

	index Index
	board *packing.Board
	// serving are the Nodes that can take pods now, and coming those that will.
	serving, coming []*packing.Node
	unready         int
	// short has the classes of the waiting pods for which those were not enough.
	short []*packing.Class

	// taken names the free hosts that are spoken for.
	taken     sets.Set[string]
	templates map[*Pool]nodeshape.Template
	// addedFor has the nodes that this decision adds, and hostsInSight counts the hosts for each pool's machines that lack one.
	addedFor     map[*packing.Node]*Pool
	hostsInSight map[*Pool]int
}

// Decide makes the plan.
func Decide(ctx context.Context, snapshot *Snapshot) (*Plan, error) {
	d := &decision{
		Snapshot: snapshot, index: NewIndex(snapshot.Pools, snapshot.Cluster.Nodes), taken: sets.New[string](), templates: map[*Pool]nodeshape.Template{},
		addedFor: map[*packing.Node]*Pool{}, hostsInSight: map[*Pool]int{},
		Plan: &Plan{Growth: map[*Pool]*Growth{}, Standings: map[*Machine]Standing{}, Upheld: map[*Machine]bool{}},
	}

	if err := d.layOut(ctx); err != nil {
		return nil, err
	}

	d.expect()
	d.grow()
	d.shrink()

	return d.Plan, nil
}

// layOut puts the Nodes on the board. One that is still starting is left off, since its machine's would-be node stands for it.
func (d *decision) layOut(ctx context.Context) (err error) {
	nodes := slices.DeleteFunc(slices.Clone(d.Cluster.Nodes), func(node *corev1.Node) bool {
		machine := d.index.Find(node.Spec.ProviderID).Machine

		return machine != nil && d.starting(machine)
	})

	if d.board, err = packing.NewBoard(ctx, d.Cluster, nodes); err != nil {
		return err
	}

	for _, node := range nodes {
		switch machine := d.index.Find(node.Spec.ProviderID).Machine; {
		case machine != nil && leaving(machine):
		case workload.Ready(node):
			d.serving = append(d.serving, d.board.Node(node.Name))
		default:
			d.unready++
		}
	}

	return nil
}

func leaving(machine *Machine) bool {
	removal := machine.Pool.Record.RemovalOf(machine.Name)

	return reconcile.Deleting(machine) || removal != nil && removal.Stage != scaling.Spared
}

// starting reports whether a machine has a host, and is expected to take pods soon.
func (d *decision) starting(machine *Machine) bool {
	if machine.Host == nil || leaving(machine) {
		return false
	}

	since, node := d.registeringSince(machine), d.index.Find(machine.Spec.ProviderID).Node

	switch {
	case node != nil:
		since = node.CreationTimestamp.Time
	case machine.Host.Status.Connection == nil && !machine.Host.ConfigReport().Rebooting:
		return false
	}

	deadline := since.Add(machine.Pool.registerWithin())
	if !d.Now.Before(deadline) || node != nil && !d.warmingUp(machine, node) {
		return false
	}

	d.wakeAt(deadline)

	return true
}

// registeringSince returns when a machine was first seen with a host and no Node.
func (d *decision) registeringSince(machine *Machine) time.Time {
	switch needed := meta.FindStatusCondition(machine.Status.Conditions, v1alpha1.NeededCondition); {
	case needed != nil && needed.Status == metav1.ConditionUnknown:
		return needed.LastTransitionTime.Time
	case machine.Pool.Policy == nil || machine.Status.NodeRef.IsDefined():
		return machine.CreationTimestamp.Time
	default:
		return d.Now
	}
}

// warmingUp reports whether a young Node lacks only what a new one does. One whose kubelet has fallen silent is not.
func (d *decision) warmingUp(machine *Machine, node *corev1.Node) bool {
	silent := func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionUnknown
	}

	if slices.ContainsFunc(node.Status.Conditions, silent) {
		return false
	}

	if !workload.Ready(node) || slices.ContainsFunc(node.Spec.Taints, nodeshape.IsStartupTaint) {
		return true
	}

	// A device plugin starts after its node is Ready.
	for name, promised := range d.templateOf(machine.Pool).Node(machine.Host).Status.Allocatable {
		if _, has := node.Status.Allocatable[name]; !has && !promised.IsZero() {
			return true
		}
	}

	return false
}

// templateOf adds what the pool's older Nodes show. The young ones may not show it yet.
func (d *decision) templateOf(pool *Pool) nodeshape.Template {
	template, known := d.templates[pool]
	if known {
		return template
	}

	var all, grown []*corev1.Node

	for _, machine := range pool.Machines {
		if node := d.index.Find(machine.Spec.ProviderID).Node; node != nil && workload.Ready(node) {
			if all = append(all, node); d.Now.Sub(node.CreationTimestamp.Time) >= pool.registerWithin() {
				grown = append(grown, node)
			}
		}
	}

	if len(grown) == 0 {
		grown = all
	}

	template = pool.Template
	template.Learned = nodeshape.Learn(grown)
	d.templates[pool] = template

	return template
}
