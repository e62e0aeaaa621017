// Package drain moves the pods off a Node that stays in its cluster. No call waits: each does what can be done now, and says what is left.
package drain

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	kubectl "k8s.io/kubectl/pkg/drain"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

// Reason is that of every wait for a drain.
const Reason = "Draining"

// deadPodSeconds is how long a pod is waited for whose kubelet is not there to end it.
const deadPodSeconds = 60

// Step cordons the Node for a piece of work, and evicts the pods whose budgets allow it. It is done when none is left.
func Step(ctx context.Context, cluster *workload.Cluster, node *corev1.Node, work string) (reconcile.Wait, error) {
	if err := Cordon(ctx, cluster, node, work); err != nil {
		return reconcile.Wait{}, err
	}

	helper := &kubectl.Helper{
		Ctx: ctx, Client: cluster, Out: io.Discard, ErrOut: io.Discard, GracePeriodSeconds: -1,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, AdditionalFilters: []kubectl.PodFilter{unlessSkipped},
	}
	if !workload.Ready(node) {
		helper.SkipWaitForDeleteTimeoutSeconds = deadPodSeconds
	}

	pods, faults := helper.GetPodsForDeletion(node.Name)
	if len(faults) > 0 {
		return reconcile.Wait{}, utilerrors.NewAggregate(faults)
	}

	return evict(helper, pods.Pods())
}

// unlessSkipped honours the label by which Cluster API's own drains leave a pod alone.
func unlessSkipped(pod corev1.Pod) kubectl.PodDeleteStatus {
	if strings.EqualFold(pod.Labels[clusterv1.PodDrainLabel], string(clusterv1.MachineDrainRuleDrainBehaviorSkip)) {
		return kubectl.MakePodDeleteStatusSkip()
	}

	return kubectl.MakePodDeleteStatusOkay()
}

func evict(helper *kubectl.Helper, pods []corev1.Pod) (reconcile.Wait, error) {
	var refused, ending []string

	slices.SortFunc(pods, func(a, b corev1.Pod) int { return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name) })

	for _, pod := range pods {
		var err error
		if !reconcile.Deleting(&pod) {
			err = helper.EvictPod(pod, policyv1.SchemeGroupVersion)
		}

		name := pod.Namespace + "/" + pod.Name

		switch cause, budgeted := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); {
		case err == nil:
			ending = append(ending, name)
		case apierrors.IsNotFound(err):
		case budgeted:
			refused = append(refused, fmt.Sprintf("%s (%s)", name, cause.Message))
		case apierrors.ReasonForError(err) != metav1.StatusReasonUnknown:
			refused = append(refused, fmt.Sprintf("%s (%v)", name, err))
		default:
			return reconcile.Wait{}, err
		}
	}

	switch {
	case len(refused) > 0:
		return reconcile.Waitf(Reason, "These pods cannot be evicted yet: %s.", reconcile.Names(refused)), nil
	case len(ending) > 0:
		return reconcile.Waitf(Reason, "These pods are ending: %s.", reconcile.Names(ending)), nil
	default:
		return reconcile.Wait{}, nil
	}
}

// Cordon keeps new pods off a Node, for a piece of work. One that somebody else has cordoned does not become ours.
func Cordon(ctx context.Context, cluster *workload.Cluster, node *corev1.Node, work string) error {
	if node.Spec.Unschedulable {
		return nil
	}

	return cluster.PatchNode(ctx, node, func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1alpha1.CordonAnnotation, work)
	})
}

// Uncordon lifts the cordon that was made for this work, and no other.
func Uncordon(ctx context.Context, cluster *workload.Cluster, node *corev1.Node, work string) error {
	if node.Annotations[v1alpha1.CordonAnnotation] != work {
		return nil
	}

	return cluster.PatchNode(ctx, node, func(node *corev1.Node) {
		node.Spec.Unschedulable = false
		delete(node.Annotations, v1alpha1.CordonAnnotation)
	})
}
