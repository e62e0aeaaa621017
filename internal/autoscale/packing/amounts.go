package packing

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Amounts are resources as plain numbers, for estimates that have to be quick. The plugins have the last word.
type Amounts struct {
	MilliCPU, Memory, Storage, Pods int64
	// Extended is shared between copies, and never changed.
	Extended map[corev1.ResourceName]int64
}

func sizeOf(pod *framework.PodInfo) Amounts {
	asked := pod.CalculateResource().Resource

	return Amounts{
		MilliCPU: asked.GetMilliCPU(), Memory: asked.GetMemory(), Storage: asked.GetEphemeralStorage(), Pods: 1, Extended: asked.GetScalarResources(),
	}
}

func amountsOf(resources *framework.Resource, pods int) Amounts {
	return Amounts{
		MilliCPU: resources.MilliCPU, Memory: resources.Memory, Storage: resources.EphemeralStorage, Pods: int64(pods), Extended: resources.ScalarResources,
	}
}

// Room returns what is left for more pods.
func (n *Node) Room() Amounts {
	return amountsOf(n.info.Allocatable, n.info.Allocatable.AllowedPodNumber).Less(amountsOf(n.info.Requested, len(n.info.Pods)), 1)
}

func (n *Node) hasRoom(size Amounts) bool {
	whole, used := n.info.Allocatable, n.info.Requested

	return len(n.info.Pods) < whole.AllowedPodNumber &&
		(size.MilliCPU == 0 || size.MilliCPU <= whole.MilliCPU-used.MilliCPU) && (size.Memory == 0 || size.Memory <= whole.Memory-used.Memory)
}

// Load returns the share of the node's scarcest resource that its pods ask for, leaving out those that every node has and those that are expendable.
func (n *Node) Load() float64 {
	var left Amounts

	for _, pod := range n.info.Pods {
		if info, ok := pod.(*framework.PodInfo); ok && Movable(info.Pod) && !Expendable(info.Pod) {
			left = left.Less(sizeOf(info), 1)
		}
	}

	whole := n.info.Allocatable
	load := max(share(-left.MilliCPU, whole.MilliCPU), share(-left.Memory, whole.Memory))

	for name, amount := range left.Extended {
		load = max(load, share(-amount, whole.ScalarResources[name]))
	}

	return load
}

// Holds returns how many of a size fit in.
func (a Amounts) Holds(size Amounts) int64 {
	count := a.Pods
	limit := func(room, asked int64) {
		if asked > 0 {
			count = min(count, room/asked)
		}
	}

	limit(a.MilliCPU, size.MilliCPU)
	limit(a.Memory, size.Memory)
	limit(a.Storage, size.Storage)

	for name, asked := range size.Extended {
		limit(a.Extended[name], asked)
	}

	return max(count, 0)
}

// Less returns what is left after some of a size.
func (a Amounts) Less(size Amounts, count int64) Amounts {
	a.MilliCPU, a.Memory = a.MilliCPU-count*size.MilliCPU, a.Memory-count*size.Memory
	a.Storage, a.Pods = a.Storage-count*size.Storage, a.Pods-count*size.Pods

	if len(size.Extended) > 0 {
		before := a.Extended
		a.Extended = make(map[corev1.ResourceName]int64, len(before))
		maps.Copy(a.Extended, before)

		for name, asked := range size.Extended {
			a.Extended[name] -= count * asked
		}
	}

	return a
}

// Waste adds up the shares of a whole that are left. An idle GPU so weighs as much as all the processors.
func (a Amounts) Waste(whole Amounts) float64 {
	waste := share(a.MilliCPU, whole.MilliCPU) + share(a.Memory, whole.Memory)

	var extended float64
	for name, amount := range whole.Extended {
		extended = max(extended, share(a.Extended[name], amount))
	}

	return waste + extended
}

func share(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}

	return float64(part) / float64(whole)
}
