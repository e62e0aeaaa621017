package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Nature says what becomes of a workload's pod when its node goes.
type Nature string

// The natures.
const (
	Replicated Nature = "replicated"
	// Bare pods have no controller, and are gone for good.
	Bare Nature = "bare"
	// Unsafe pods have a controller, and an annotation that says not to evict them.
	Unsafe Nature = "unsafe"
)

// Workload is a number of pods that are alike.
type Workload struct {
	Name     string
	Replicas int
	MilliCPU int64
	Nature   Nature
	// Pool, unless empty, is the only one whose Nodes its pods accept.
	Pool string
	// GuardedAt is since when its PodDisruptionBudget refuses evictions. It is zero for no budget.
	GuardedAt time.Duration

	budget *policyv1.PodDisruptionBudget
}

// Pod is one of a Workload's.
type Pod struct {
	Name     string
	Workload *Workload
	// Node is nil until it is bound.
	Node *Node
	// Waiting says that the scheduler has found no Node for it.
	Waiting bool
	// Events are the messages that it was told, by their Events' names.
	Events map[string]string

	shown *corev1.Pod
}

// Deploy starts a workload.
func (c *Cluster) Deploy(workload Workload) *Workload {
	c.fleet.serial++
	workload.Name = fmt.Sprint(workload.Nature, "-", c.fleet.serial)
	c.Workloads = append(c.Workloads, &workload)
	c.Resize(&workload, workload.Replicas)

	return &workload
}

// Resize sets the number of a workload's pods.
func (c *Cluster) Resize(workload *Workload, replicas int) {
	c.fleet.loop.Logf("operator", "wants %d of %s in %s (%dm, pool %q)", replicas, workload.Name, c.Name, workload.MilliCPU, workload.Pool)
	workload.Replicas = replicas

	c.stir()
}

// Guard gives a workload a PodDisruptionBudget that allows no eviction, or takes that away.
func (c *Cluster) Guard(workload *Workload, guarded bool) {
	if guarded == (workload.GuardedAt != 0) {
		return
	}

	c.fleet.loop.Logf("operator", "has a budget refuse evictions of %s: %t", workload.Name, guarded)

	if workload.GuardedAt = 0; guarded {
		workload.GuardedAt = c.fleet.loop.Elapsed()
	}

	c.stir()
}

// PodsOn returns the workloads' pods that are bound to a Node.
func (c *Cluster) PodsOn(node *Node) (pods []*Pod) {
	for _, pod := range c.Pods {
		if pod.Node == node {
			pods = append(pods, pod)
		}
	}

	return pods
}

// Drain is Cluster API's. It reports whether no workload's pod is left.
func (n *Node) Drain(actor string) bool {
	if !n.draining {
		n.draining = true
		n.cluster.stir()
	}

	for _, pod := range n.cluster.PodsOn(n) {
		n.cluster.evict(actor, pod)
	}

	return len(n.cluster.PodsOn(n)) == 0
}

func (c *Cluster) evict(actor string, pod *Pod) bool {
	if pod.Workload.GuardedAt != 0 {
		return false
	}

	c.fleet.loop.Logf(actor, "evicts %s", pod.Name)
	c.lose(pod)

	return true
}

// lose ends a pod that its workload still wants.
func (c *Cluster) lose(pod *Pod) {
	if pod.Workload.Nature == Bare {
		pod.Workload.Replicas = max(pod.Workload.Replicas-1, 0)
	}

	c.remove(pod)
}

func (c *Cluster) remove(pod *Pod) {
	c.endWait(pod)
	c.Pods = slices.DeleteFunc(c.Pods, func(other *Pod) bool { return other == pod })
	c.stir()
}

func (c *Cluster) pod(name string) *Pod {
	if index := slices.IndexFunc(c.Pods, func(pod *Pod) bool { return pod.Name == name }); index >= 0 {
		return c.Pods[index]
	}

	return nil
}

type events struct {
	corev1client.EventInterface
	route route
}

func (e events) Create(_ context.Context, event *corev1.Event, _ metav1.CreateOptions) (*corev1.Event, error) {
	return call(e.route, func(cluster *Cluster) (*corev1.Event, error) {
		pod := cluster.pod(event.InvolvedObject.Name)

		switch {
		case pod == nil:
		case pod.Events[event.Name] != "":
			return nil, apierrors.NewAlreadyExists(corev1.Resource("events"), event.Name)
		default:
			cluster.fleet.loop.Logf("hostler", "tells %s: %s", pod.Name, event.Message)
			pod.Events[event.Name] = event.Message
		}

		return event, nil
	})
}
