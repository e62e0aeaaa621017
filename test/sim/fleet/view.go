package fleet

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
)

const (
	podNamespace = "default"
	appLabel     = "app"
	taintKey     = "node-role.kubernetes.io/control-plane"
)

// Memory is that of every host. Hosts and pods differ only in processors.
const Memory = 8 << 30

// disk is an instance's. No pod asks for any.
const disk = 40 << 30

// View returns the cluster as a watch would show it. An object that has not changed is the same one as before.
func (c *Cluster) View() *packing.Cluster {
	view := &packing.Cluster{}

	for _, node := range c.Nodes {
		view.Nodes, view.Pods = append(view.Nodes, node.view()), append(view.Pods, node.resident())
	}

	slices.SortFunc(view.Nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })

	for _, pod := range c.Pods {
		view.Pods = append(view.Pods, pod.view())
	}

	for _, workload := range c.Workloads {
		if workload.GuardedAt != 0 {
			view.Budgets = append(view.Budgets, workload.view())
		}
	}

	return view
}

func (n *Node) view() *corev1.Node {
	if shown := n.shown; shown != nil && shown.ResourceVersion == n.resourceVersion() && shown.Spec.Unschedulable == (n.Unschedulable || n.draining) {
		return shown
	}

	node := n.object()
	node.CreationTimestamp, node.Spec.Unschedulable = metav1.NewTime(n.Created), n.Unschedulable || n.draining
	node.Labels = map[string]string{corev1.LabelHostname: n.Host.Name, v1alpha1.PoolLabel: n.Pool}
	node.Status = corev1.NodeStatus{Conditions: node.Status.Conditions, Allocatable: corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(n.Host.CPUs, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(Memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(disk, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(110, resource.DecimalSI),
	}}

	if n.tainted {
		node.Spec.Taints = []corev1.Taint{{Key: taintKey, Effect: corev1.TaintEffectNoSchedule}}
	}

	n.shown = &node

	return n.shown
}

// resident returns the pod that every Node has. Its priority is too low for a node to be kept for it.
func (n *Node) resident() *corev1.Pod {
	if n.shownPod == nil {
		n.shownPod = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: podNamespace, Name: PodPrefix + n.Host.Name, UID: n.UID, OwnerReferences: controlledBy("web")},
			Spec:       corev1.PodSpec{NodeName: n.Host.Name, Priority: new(int32(-100))},
		}
	}

	return n.shownPod
}

func controlledBy(name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name, Controller: new(true)}}
}

func (p *Pod) view() *corev1.Pod {
	if p.shown != nil {
		return p.shown
	}

	wanted := p.Workload
	requests := corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(wanted.MilliCPU, resource.DecimalSI)}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: podNamespace, Name: p.Name, UID: types.UID(p.Name), Labels: map[string]string{appLabel: wanted.Name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: requests}}}},
	}

	if wanted.Nature != Bare {
		pod.OwnerReferences = controlledBy(wanted.Name)
	}

	if wanted.Nature == Unsafe {
		pod.Annotations = map[string]string{packing.SafeToEvictAnnotation: "false"}
	}

	if wanted.Pool != "" {
		pod.Spec.NodeSelector = map[string]string{v1alpha1.PoolLabel: wanted.Pool}
	}

	if p.Node != nil {
		pod.Spec.NodeName = p.Node.Host.Name
	} else if p.Waiting {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	}

	p.shown = pod

	return pod
}

func (w *Workload) view() *policyv1.PodDisruptionBudget {
	if w.budget == nil {
		w.budget = &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: podNamespace, Name: w.Name, UID: types.UID(w.Name)},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: w.Name}}},
		}
	}

	return w.budget
}
