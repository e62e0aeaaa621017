package packing

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// neighbours are the few pods that a class's affinity and spread can depend on. The plugins read every pod that they
// are shown, so they are shown only these, and count afresh when one has moved. Their own updates hold for moves on one node only.
type neighbours struct {
	// selectors are those of the class's own terms and constraints.
	selectors []labels.Selector
	spreads   bool

	nodes map[*Node]*narrowed
	// moves is how many of the board's are taken into account.
	moves int

	state  fwk.CycleState
	active []fwk.FilterPlugin
}

// narrowed is a node with only some of its pods.
type narrowed struct {
	fwk.NodeInfo

	pods []fwk.PodInfo
}

func (n *narrowed) GetPods() []fwk.PodInfo                         { return n.pods }
func (n *narrowed) GetPodsWithRequiredAntiAffinity() []fwk.PodInfo { return n.pods }

// among returns why the pods on this node or others do not let one more of the class on it, or nothing.
func (c *Class) among(node *Node) string {
	if c.follow() {
		c.count()
	}

	if c.Fault != "" {
		return c.Fault
	}

	return c.filter(c.near.state, c.near.active, node)
}

// follow catches up with the board, and reports whether anything that bears on the class has changed.
func (c *Class) follow() (changed bool) {
	near, moves := &c.near, c.board.moves

	if changed = near.nodes == nil; changed {
		near.nodes = map[*Node]*narrowed{}
		near.selectors, near.spreads = selectorsOf(c.info)

		for _, found := range c.board.census.near(c.info.Pod, near.selectors) {
			near.note(found)
		}
	}

	for _, moved := range moves[near.moves:] {
		if moved.pod == nil {
			changed = changed || near.spreads
		} else if c.minds(moved.pod) {
			changed = true

			near.note(moved)
		}
	}

	near.moves = len(moves)

	return changed
}

// minds leaves namespaces to the plugins.
func (c *Class) minds(other fwk.PodInfo) bool {
	theirs, ours := labels.Set(other.GetPod().Labels), labels.Set(c.info.Pod.Labels)

	return slices.ContainsFunc(c.near.selectors, func(selector labels.Selector) bool { return selector.Matches(theirs) }) ||
		slices.ContainsFunc(other.GetRequiredAntiAffinityTerms(), func(term fwk.AffinityTerm) bool { return term.Selector.Matches(ours) })
}

func (n *neighbours) note(moved move) {
	node := n.nodes[moved.node]
	if node == nil {
		node = &narrowed{NodeInfo: moved.node.info}
		n.nodes[moved.node] = node
	}

	node.pods = slices.DeleteFunc(node.pods, func(pod fwk.PodInfo) bool { return pod.GetPod() == moved.pod.GetPod() })
	if !moved.off {
		node.pods = append(node.pods, moved.pod)
	}
}

func (c *Class) count() {
	near, board := &c.near, c.board
	board.shown = board.shown[:0]

	for node, shown := range near.nodes {
		if board.byName[node.Name] == node {
			board.shown = append(board.shown, shown)
		}
	}

	near.state = framework.NewCycleState()
	near.active = c.prepare(near.state, board.plugins.affinity, board.shown)

	if !near.spreads {
		return
	}

	// A domain counts even if it has no such pod.
	for _, node := range board.nodes {
		if near.nodes[node] == nil {
			board.shown = append(board.shown, &node.bare)
		}
	}

	near.active = append(near.active, c.prepare(near.state, board.plugins.spread, board.shown)...)
}

// selectorsOf returns those that a scheduler enforces, and whether one is for spreading.
func selectorsOf(pod *framework.PodInfo) (selectors []labels.Selector, spreads bool) {
	for _, term := range slices.Concat(pod.RequiredAffinityTerms, pod.RequiredAntiAffinityTerms) {
		selectors = append(selectors, term.Selector)
	}

	for _, constraint := range pod.Pod.Spec.TopologySpreadConstraints {
		selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector)
		if err == nil && constraint.WhenUnsatisfiable == corev1.DoNotSchedule {
			selectors, spreads = append(selectors, selector), true
		}
	}

	return selectors, spreads
}
