package packing

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
	named   []string
	volumes []reach

	near neighbours
}

// ClassOf returns a pod's class.
func (b *Board) ClassOf(pod *corev1.Pod) *Class {
	likeness := b.likenessOf(pod)

	key, _ := likeness.Marshal() // It came from the same encoding.
	if known := b.classes[string(key)]; known != nil {
		return known
	}

	class := &Class{board: b, state: framework.NewCycleState()}
	class.info, _ = framework.NewPodInfo(likeness)
	class.Size = sizeOf(class.info)
	class.ofNode, class.ofLoad = class.prepare(class.state, b.plugins.ofNode, nil), class.prepare(class.state, b.plugins.ofLoad, nil)
	class.volumes = class.findVolumes()
	class.named = class.findNames()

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

// MisfitAlone returns why a node cannot take one more of these pods, whatever is on the others, or nothing.
func (c *Class) MisfitAlone(node *Node) string {
	if reason := c.Repels(node); reason != "" {
		return reason
	}

	return c.filter(c.state, c.ofLoad, node)
}

// Misfit returns why a node cannot take one more of these pods, or nothing.
func (c *Class) Misfit(node *Node) string {
	if reason := c.MisfitAlone(node); reason != "" {
		return reason
	}

	return c.among(node)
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

// Solitary reports whether a node can take only one such pod, however large it is. It is a hint for estimates.
func (c *Class) Solitary() bool {
	pod := c.info.Pod
	repelsItself := func(term fwk.AffinityTerm) bool { return term.Matches(pod, nil) }
	hasHostPort := func(container corev1.Container) bool { return len(container.Ports) > 0 }

	return slices.ContainsFunc(c.info.RequiredAntiAffinityTerms, repelsItself) || slices.ContainsFunc(pod.Spec.Containers, hasHostPort)
}
