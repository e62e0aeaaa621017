package packing

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Class stands for pods that a scheduler cannot tell apart. What the plugins prepare for one serves them all.
type Class struct {
	// Size is what one pod asks for.
	Size Amounts
	// Fault, unless empty, is why no node can take such a pod.
	Fault string

	board *Board
	info  *framework.PodInfo

	state          fwk.CycleState
	ofNode, ofLoad []fwk.FilterPlugin
	// names, unless nil, has the only nodes that the pod allows.
	names   sets.Set[string]
	volumes []reach

	others others
}

// others is what the plugins have counted of the other pods, up to a move.
type others struct {
	state        fwk.CycleState
	active       []fwk.FilterPlugin
	epoch, moves int
}

// ClassOf returns a pod's class.
func (b *Board) ClassOf(pod *corev1.Pod) *Class {
	likeness := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels}, Spec: pod.Spec}
	likeness.Spec.NodeName = ""

	// The claim of an ephemeral volume has the pod's name.
	if slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil }) {
		likeness.Name = pod.Name
	}

	key, _ := likeness.Marshal() // It came from the same encoding.
	if known := b.classes[string(key)]; known != nil {
		return known
	}

	class := &Class{board: b, state: framework.NewCycleState()}
	class.info, _ = framework.NewPodInfo(&likeness)
	class.Size = sizeOf(class.info)
	class.ofNode, class.ofLoad = class.prepare(class.state, b.plugins.ofNode, nil), class.prepare(class.state, b.plugins.ofLoad, nil)
	class.volumes = class.findVolumes()

	if len(pod.Spec.ResourceClaims) > 0 {
		class.Fault = "the pod has resource claims, which the autoscaler cannot judge"
	}

	b.classes[string(key)] = class

	return class
}

// prepare runs the plugins' PreFilter, and returns those that have anything to check.
func (c *Class) prepare(state fwk.CycleState, plugins []fwk.FilterPlugin, nodes []fwk.NodeInfo) (active []fwk.FilterPlugin) {
	for _, plugin := range plugins {
		if early, prepares := plugin.(fwk.PreFilterPlugin); prepares {
			result, status := early.PreFilter(c.board.ctx, state, c.info.Pod, nodes)

			switch {
			case status.IsSkip():
				continue
			case !status.IsSuccess():
				c.Fault = status.Message()

				continue
			case !result.AllNodes():
				c.names = result.NodeNames
			}
		}

		active = append(active, plugin)
	}

	return active
}

// Repels returns why a node would not do even if it were empty, or nothing.
func (c *Class) Repels(node *Node) string {
	switch {
	case c.Fault != "":
		return c.Fault
	case c.names != nil && !c.names.Has(node.Name):
		return "node(s) didn't match Pod's node affinity/selector"
	case slices.ContainsFunc(c.volumes, func(volume reach) bool { return !volume.from(node.Node) }):
		return "node(s) cannot reach the pod's volumes"
	default:
		return c.filter(c.state, c.ofNode, node)
	}
}

// Misfit returns why a node cannot take one more of these pods, or nothing.
func (c *Class) Misfit(node *Node) string {
	if reason := c.Repels(node); reason != "" {
		return reason
	}

	if reason := c.filter(c.state, c.ofLoad, node); reason != "" {
		return reason
	}

	if c.catchUp(); c.Fault != "" {
		return c.Fault
	}

	return c.filter(c.others.state, c.others.active, node)
}

// Fits is Misfit without the reason, which spares the plugins most of the nodes of a full cluster.
func (c *Class) Fits(node *Node) bool { return node.hasRoom(c.Size) && c.Misfit(node) == "" }

func (c *Class) filter(state fwk.CycleState, plugins []fwk.FilterPlugin, node *Node) string {
	for _, plugin := range plugins {
		if status := plugin.Filter(c.board.ctx, state, c.info.Pod, node.info); !status.IsSuccess() {
			return strings.Join(slices.Sorted(slices.Values(status.Reasons())), ", ")
		}
	}

	return ""
}

// catchUp brings the counts of other pods up to date. Counting afresh reads every pod, so it replays the moves where it can.
func (c *Class) catchUp() {
	board := c.board

	if c.others.state == nil || c.others.epoch != board.epoch || slices.ContainsFunc(board.moves[c.others.moves:], c.isNews) {
		nodes := make([]fwk.NodeInfo, len(board.nodes))
		for i, node := range board.nodes {
			nodes[i] = node.info
		}

		c.others = others{state: framework.NewCycleState(), epoch: board.epoch, moves: len(board.moves)}
		c.others.active = c.prepare(c.others.state, board.plugins.ofOthers, nodes)
	}

	for _, plugin := range c.others.active {
		counter, _ := plugin.(fwk.PreFilterExtensions)

		for _, move := range board.moves[c.others.moves:] {
			counter.AddPod(board.ctx, c.others.state, c.info.Pod, move.pod, move.node.info)
		}
	}

	c.others.moves = len(board.moves)
}

// isNews reports whether a placed pod may repel this class, while the plugin for that is not counting.
func (c *Class) isNews(placed move) bool {
	if len(placed.pod.RequiredAntiAffinityTerms) == 0 || slices.Contains(c.others.active, c.board.plugins.affinity()) {
		return false
	}

	var namespaceLabels map[string]string
	if namespace, err := c.board.factory.Core().V1().Namespaces().Lister().Get(c.info.Pod.Namespace); err == nil {
		namespaceLabels = namespace.Labels
	}

	return slices.ContainsFunc(placed.pod.RequiredAntiAffinityTerms, func(term fwk.AffinityTerm) bool { return term.Matches(c.info.Pod, namespaceLabels) })
}

// Solitary reports whether a node can take only one such pod, however large it is. It is a hint for estimates.
func (c *Class) Solitary() bool {
	pod := c.info.Pod
	repelsItself := func(term fwk.AffinityTerm) bool { return term.Matches(pod, nil) }
	hasHostPort := func(container corev1.Container) bool { return len(container.Ports) > 0 }

	return slices.ContainsFunc(c.info.RequiredAntiAffinityTerms, repelsItself) || slices.ContainsFunc(pod.Spec.Containers, hasHostPort)
}

// Pinned reports whether the pod or its volumes name nodes, so that two hosts which are otherwise alike may not both do.
func (c *Class) Pinned() bool {
	spec := c.info.Pod.Spec
	_, selected := spec.NodeSelector[corev1.LabelHostname]

	return selected || c.names != nil || spec.Affinity != nil && strings.Contains(spec.Affinity.NodeAffinity.String(), corev1.LabelHostname) ||
		slices.ContainsFunc(c.volumes, func(volume reach) bool { return volume.pinned })
}
