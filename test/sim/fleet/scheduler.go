package fleet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/test/sim/timeline"
)

// toleration is how long a pod stays on a Node that is silent.
const toleration = 5 * time.Minute

// stir follows every change to a Node or a pod.
func (c *Cluster) stir() {
	if len(c.Workloads) > 0 {
		c.scheduling.Wake(c.fleet.loop.Between(50*time.Millisecond, reaction))
	}

	c.fleet.OnStir(c)
}

// schedule stands for the controllers that make and end pods, and for the scheduler. It binds to any Node that fits.
func (c *Cluster) schedule() {
	if !c.controlled() {
		return
	}

	for _, pod := range slices.Clone(c.Pods) {
		c.keepPod(pod)
	}

	for _, workload := range c.Workloads {
		c.keepReplicas(workload)
	}

	for _, pod := range c.Pods {
		if pod.Node == nil {
			c.bind(pod)
		}
	}
}

func (c *Cluster) keepPod(pod *Pod) {
	switch node := pod.Node; {
	case node == nil:
	case !slices.Contains(c.Nodes, node) || node.Ready == corev1.ConditionUnknown && c.fleet.loop.Since(node.Since) >= toleration:
		c.fleet.loop.Logf("kubernetes", "gives up %s on %s", pod.Name, node.Host.Name)
		c.lose(pod)
	case node.Ready == corev1.ConditionUnknown:
		c.scheduling.Wake(toleration - c.fleet.loop.Since(node.Since))
	}
}

func (c *Cluster) keepReplicas(workload *Workload) {
	own := slices.DeleteFunc(slices.Clone(c.Pods), func(pod *Pod) bool { return pod.Workload != workload })

	for _, pod := range own[min(workload.Replicas, len(own)):] {
		c.remove(pod)
	}

	for range workload.Replicas - len(own) {
		c.fleet.serial++
		c.Pods = append(c.Pods, &Pod{Name: fmt.Sprint(workload.Name, "-", c.fleet.serial), Workload: workload, Events: map[string]string{}})
	}
}

func (c *Cluster) bind(pod *Pod) {
	node := timeline.Pick(c.fleet.loop.Dice, slices.DeleteFunc(slices.Clone(c.Nodes), func(node *Node) bool { return !node.takes(pod) })...)

	switch {
	case node != nil:
		c.fleet.loop.Logf("kubernetes", "binds %s to %s", pod.Name, node.Host.Name)
		c.endWait(pod)
	case pod.Waiting:
		return
	default:
		c.fleet.loop.Logf("kubernetes", "finds no Node for %s", pod.Name)
	}

	pod.Node, pod.Waiting, pod.shown = node, node == nil, nil

	c.fleet.OnStir(c)
}

func (n *Node) takes(pod *Pod) bool {
	room := n.Host.CPUs * 1000
	for _, other := range n.cluster.PodsOn(n) {
		room -= other.Workload.MilliCPU
	}

	return n.Ready == corev1.ConditionTrue && !n.Unschedulable && !n.draining && !n.tainted && pod.Fits(n.Pool, room)
}

// Fits reports whether the pod accepts a worker of a pool that has so many thousandths of a processor left.
func (p *Pod) Fits(pool string, room int64) bool {
	return p.Workload.MilliCPU <= room && (p.Workload.Pool == "" || p.Workload.Pool == pool)
}

func (c *Cluster) endWait(pod *Pod) {
	if pod.Waiting {
		c.waitsEnded = append(c.waitsEnded, c.fleet.loop.Elapsed())
	}
}

// WaitedSince counts the pods that were unschedulable at any moment from a time on.
func (c *Cluster) WaitedSince(since time.Duration) int {
	first, _ := slices.BinarySearch(c.waitsEnded, since)
	count := len(c.waitsEnded) - first

	for _, pod := range c.Pods {
		if pod.Waiting {
			count++
		}
	}

	return count
}

// Stranded reports whether a pod is yet to be given up, which no controller is told of beforehand.
func (c *Cluster) Stranded() bool {
	return slices.ContainsFunc(c.Pods, func(pod *Pod) bool {
		return pod.Node != nil && pod.Node.Ready == corev1.ConditionUnknown && c.fleet.loop.Since(pod.Node.Since) < toleration+reaction
	})
}
