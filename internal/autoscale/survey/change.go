package survey

import (
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/internal/autoscale/packing"
)

const (
	// batchDelay lets the other pods of a Deployment turn up, so that they are packed together.
	batchDelay = 200 * time.Millisecond
	// nodeDelay is for a Node's changes, which removals wait for, and lazyDelay for all else: a busy cluster changes all the time.
	nodeDelay = time.Second
	lazyDelay = 5 * time.Second
)

// Urgency says how soon a change should be acted on, if it matters at all. One side is nil for an object that comes or goes.
func Urgency(before, after any) (wait time.Duration, matters bool) {
	switch after := after.(type) {
	case *corev1.Pod:
		before, _ := before.(*corev1.Pod)

		if packing.Waiting(after) && (before == nil || !packing.Waiting(before)) {
			return batchDelay, true
		}

		return lazyDelay, before == nil || differs(*before, *after)
	case *corev1.Node:
		before, _ := before.(*corev1.Node)

		return nodeDelay, before == nil || differs(*before, *after)
	default:
		return lazyDelay, true
	}
}

// differs compares copies of two objects, but for their versions.
func differs[T any, P interface {
	*T
	metav1.Object
}](a, b T) bool {
	P(&a).SetResourceVersion("")
	P(&b).SetResourceVersion("")

	return !reflect.DeepEqual(a, b)
}

// trim keeps the memory of a large cluster small, and heartbeats from counting as changes.
func trim(object any) (any, error) {
	if described, ok := object.(metav1.Object); ok {
		described.SetManagedFields(nil)
	}

	switch object := object.(type) {
	case *corev1.Pod:
		return packing.Trim(object), nil
	case *corev1.Node:
		conditions := slices.DeleteFunc(object.Status.Conditions, func(condition corev1.NodeCondition) bool { return condition.Type != corev1.NodeReady })
		for i := range conditions {
			conditions[i] = corev1.NodeCondition{Type: corev1.NodeReady, Status: conditions[i].Status}
		}

		object.Status = corev1.NodeStatus{Allocatable: object.Status.Allocatable, Conditions: conditions}
	case *appsv1.DaemonSet:
		object.Annotations = nil
	}

	return object, nil
}
