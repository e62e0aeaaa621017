package plan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/reconcile"
)

const noRoomReason = "NoRoomElsewhere"

// mover empties nodes on the board, one after another, so that no two count on the same room or the same PodDisruptionBudget.
type mover struct {
	*decision

	// targets are the nodes that stay. They are sorted when the first pod has to move.
	targets []*packing.Node
	sorted  bool
	// received has those that got pods, and spent counts the evictions under each budget.
	received map[*packing.Node]bool
	spent    map[*policyv1.PodDisruptionBudget]int32
	trials   int
	// selectors are those of the budgets, parsed when first needed.
	selectors map[*policyv1.PodDisruptionBudget]labels.Selector
}

func (d *decision) newMover() *mover {
	return &mover{
		decision: d, targets: slices.Clone(d.serving), received: map[*packing.Node]bool{},
		spent: map[*policyv1.PodDisruptionBudget]int32{}, selectors: map[*policyv1.PodDisruptionBudget]labels.Selector{},
	}
}

// empty moves a node's pods to others. If that is optional and cannot be done, it says why and changes nothing.
// The node stays on the board, as it does in a drain: pods that spread still count it.
func (m *mover) empty(node *packing.Node, optional bool) reconcile.Wait {
	pods := slices.DeleteFunc(node.Pods(), func(pod *corev1.Pod) bool { return !packing.Movable(pod) })
	classes := make(map[*corev1.Pod]*packing.Class, len(pods))

	for _, pod := range pods {
		classes[pod] = m.board.ClassOf(pod)
	}

	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Or(largerFirst(classes[a].Size, classes[b].Size), byName(a, b)) })

	cost, wait := m.cost(pods)
	if optional && !wait.Done() {
		return wait
	}

	if optional && len(pods) > 0 {
		m.trials++
	}

	for _, pod := range pods {
		m.board.TakeBack(pod, node)
	}

	placed := map[*corev1.Pod]*packing.Node{}

	for _, pod := range slices.DeleteFunc(slices.Clone(pods), packing.Expendable) {
		if target := m.targetFor(classes[pod], node); target != nil {
			m.board.Put(pod, target)
			placed[pod] = target
		} else if optional {
			m.restore(node, pods, placed)

			return reconcile.Waitf(noRoomReason, "It is under-used, and its pod %s/%s fits on no other node.", pod.Namespace, pod.Name)
		}
	}

	for _, target := range placed {
		m.received[target] = true
	}

	for budget, count := range cost {
		m.spent[budget] += count
	}

	m.targets = slices.DeleteFunc(m.targets, func(target *packing.Node) bool { return target == node })

	return reconcile.Wait{}
}

func (m *mover) restore(node *packing.Node, pods []*corev1.Pod, placed map[*corev1.Pod]*packing.Node) {
	for _, pod := range pods {
		if target := placed[pod]; target != nil {
			m.board.TakeBack(pod, target)
		}

		m.board.Put(pod, node)
	}
}

// targetFor prefers the busiest nodes, which leaves the idle ones free to go too.
func (m *mover) targetFor(class *packing.Class, from *packing.Node) *packing.Node {
	if !m.sorted {
		loads := map[*packing.Node]float64{}
		for _, node := range m.targets {
			loads[node] = node.Load()
		}

		slices.SortFunc(m.targets, func(a, b *packing.Node) int {
			return cmp.Or(cmp.Compare(loads[b], loads[a]), cmp.Compare(a.Name, b.Name))
		})
		m.sorted = true
	}

	if index := slices.IndexFunc(m.targets, func(node *packing.Node) bool { return node != from && class.Fits(node) }); index >= 0 {
		return m.targets[index]
	}

	return nil
}

// cost counts the evictions under each budget. A drain goes pod by pod, so one node may hold more than a budget allows at once.
func (m *mover) cost(pods []*corev1.Pod) (cost map[*policyv1.PodDisruptionBudget]int32, wait reconcile.Wait) {
	cost = map[*policyv1.PodDisruptionBudget]int32{}

	for _, pod := range pods {
		budgets := m.budgetsOf(pod)

		for _, budget := range budgets {
			// Kubernetes never evicts a pod that has two.
			if cost[budget]++; budget.Status.DisruptionsAllowed <= m.spent[budget] || len(budgets) > 1 {
				wait = cmp.Or(wait, guarded(pod, budget))
			}
		}
	}

	return cost, wait
}

func (m *mover) budgetsOf(pod *corev1.Pod) (own []*policyv1.PodDisruptionBudget) {
	for _, budget := range m.Cluster.Budgets {
		if budget.Namespace != pod.Namespace {
			continue
		}

		selector, parsed := m.selectors[budget]
		if !parsed {
			selector, _ = metav1.LabelSelectorAsSelector(budget.Spec.Selector) // One that is malformed is nil, and guards nothing.
			m.selectors[budget] = selector
		}

		if selector != nil && selector.Matches(labels.Set(pod.Labels)) {
			own = append(own, budget)
		}
	}

	return own
}

func guarded(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) reconcile.Wait {
	return reconcile.Waitf("PodDisruptionBudget", "It is under-used, and the PodDisruptionBudget %s does not let its pod %s/%s go now.",
		budget.Name, pod.Namespace, pod.Name)
}

// rooted says which of the pods may not be moved, and why. It names the first by name, so that the answer stands still.
func rooted(pods []*corev1.Pod) reconcile.Wait {
	var first *corev1.Pod

	for _, pod := range pods {
		if rootOf(pod) != "" && (first == nil || byName(pod, first) < 0) {
			first = pod
		}
	}

	if first == nil {
		return reconcile.Wait{}
	}

	return reconcile.Waitf("PodCannotMove", "Its pod %s/%s %s.", first.Namespace, first.Name, rootOf(first))
}

func rootOf(pod *corev1.Pod) string {
	const remedy = "; annotate it with " + packing.SafeToEvictAnnotation + "=true to let it go"

	switch safe := pod.Annotations[packing.SafeToEvictAnnotation]; {
	case !packing.Movable(pod) || safe == "true":
		return ""
	case safe == "false":
		return "has " + packing.SafeToEvictAnnotation + "=false"
	case metav1.GetControllerOfNoCopy(pod) == nil:
		return "has no controller that would make it again" + remedy
	}

	for _, volume := range pod.Spec.Volumes {
		local := volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory
		if local && !slices.Contains(strings.Split(strings.ReplaceAll(pod.Annotations[packing.SafeVolumesAnnotation], " ", ""), ","), volume.Name) {
			return "keeps data on the node, in the volume " + volume.Name + remedy
		}
	}

	return ""
}
