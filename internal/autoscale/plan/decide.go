package plan

import (
	"cmp"
	"context"
	"math"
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
	// chosen are those that are to go unless they are needed, and loaded has the nodes on which a waiting pod was placed.
	chosen []*packing.Node
	loaded map[*packing.Node]bool
	// warming names the Nodes for which a would-be node stands.
	warming map[string]bool

	// taken names the free hosts that are spoken for.
	taken     sets.Set[string]
	templates map[*Pool]nodeshape.Template
	// addedFor has the nodes that this decision adds, and unplaced counts each pool's machines for which no host is picked.
	addedFor map[*packing.Node]*Pool
	unplaced map[*Pool]int
	// witnesses show that their like would not help a waiting pod.
	witnesses map[*Machine]bool
}

// Decide makes the plan.
func Decide(ctx context.Context, snapshot *Snapshot) (*Plan, error) {
	// Waiting pods try the coming nodes in the order in which pools grow. Otherwise one could take the node of a pod that fits no other.
	ranked := *snapshot
	ranked.Pools = slices.SortedStableFunc(slices.Values(snapshot.Pools), func(a, b *Pool) int { return cmp.Compare(b.rank(), a.rank()) })

	d := &decision{
		Snapshot: &ranked, index: NewIndex(snapshot.Pools, snapshot.Cluster.Nodes),
		loaded: map[*packing.Node]bool{}, warming: map[string]bool{}, taken: sets.New[string](), templates: map[*Pool]nodeshape.Template{},
		addedFor: map[*packing.Node]*Pool{}, unplaced: map[*Pool]int{}, witnesses: map[*Machine]bool{},
		Plan: &Plan{Growth: map[*Pool]*Growth{}, Standings: map[*Machine]Standing{}, Upheld: map[*Machine]bool{}, Stalled: map[*Pool]bool{}},
	}

	if err := d.layOut(ctx); err != nil {
		return nil, err
	}

	d.expect()
	d.grow()
	d.shrink()

	return d.Plan, nil
}

// rank puts first the pools that are not autoscaled, whose machines come anyway.
func (p *Pool) rank() int32 {
	if p.Policy == nil {
		return math.MaxInt32
	}

	return p.Policy.Priority
}

// layOut puts the Nodes on the board. One that is still starting is left off, since its machine's would-be node stands for it.
func (d *decision) layOut(ctx context.Context) (err error) {
	var nodes []*corev1.Node

	for _, node := range d.Cluster.Nodes {
		switch machine := d.index.Find(node.Spec.ProviderID).Machine; {
		case machine != nil && d.starting(machine):
			d.warming[node.Name] = true
		case machine != nil && node.Annotations[v1alpha1.CordonAnnotation] == Work && (!leaving(machine) || chosen(machine)):
			nodes = append(nodes, reopened(node))
		default:
			nodes = append(nodes, node)
		}
	}

	if d.board, err = packing.NewBoard(ctx, d.Cluster, nodes); err != nil {
		return err
	}

	for _, node := range nodes {
		switch machine := d.index.Find(node.Spec.ProviderID).Machine; {
		case machine != nil && chosen(machine):
			d.chosen = append(d.chosen, d.board.Node(node.Name))
		case machine != nil && leaving(machine):
		case workload.Ready(node):
			d.serving = append(d.serving, d.board.Node(node.Name))
		default:
			d.unready++
		}
	}

	return nil
}

// reopened returns a Node as it would be without its cordon.
func reopened(cordoned *corev1.Node) *corev1.Node {
	node := *cordoned
	node.Spec.Unschedulable = false
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeUnschedulable
	})

	return &node
}

func chosen(machine *Machine) bool {
	removal := machine.Pool.Record.RemovalOf(machine.Name)

	return removal != nil && removal.Stage == scaling.Chosen && !reconcile.Deleting(machine)
}

func leaving(machine *Machine) bool {
	removal := machine.Pool.Record.RemovalOf(machine.Name)

	return reconcile.Deleting(machine) || removal != nil && removal.Stage != scaling.Spared
}

// starting reports whether a machine has a host, and is expected to take pods soon.
func (d *decision) starting(machine *Machine) bool {
	if machine.Host == nil || leaving(machine) || !Failure(machine.Machine).Done() {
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
