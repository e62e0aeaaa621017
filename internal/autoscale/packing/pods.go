package packing

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
)

// The annotations by which a pod says whether it may be moved, to this autoscaler as to Kubernetes' own.
const (
	SafeToEvictAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	SafeVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

// RunningPods selects, by their fields, the pods that have not ended.
const RunningPods = "status.phase!=Succeeded,status.phase!=Failed"

const expendableBelowPriority = -10

// Movable reports whether a pod would be wanted on another node if its own went.
func Movable(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)

	return pod.DeletionTimestamp.IsZero() && (owner == nil || owner.Kind != "DaemonSet" && owner.Kind != "Node")
}

// Expendable reports whether a pod's priority is too low for a node to be added or kept for it.
func Expendable(pod *corev1.Pod) bool {
	return pod.Spec.Priority != nil && *pod.Spec.Priority < expendableBelowPriority
}

// Waiting reports whether the scheduler has found no node for a pod that is worth one.
func Waiting(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName == "" && Movable(pod) && !Expendable(pod) &&
		slices.ContainsFunc(pod.Status.Conditions, unschedulable)
}

func unschedulable(condition corev1.PodCondition) bool {
	return condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse && condition.Reason == corev1.PodReasonUnschedulable
}

func daemonPod(set *appsv1.DaemonSet) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Labels: set.Spec.Template.Labels}, Spec: *set.Spec.Template.Spec.DeepCopy(),
	}

	// A template is not given the requests that follow from its limits, nor the host ports of the host's network.
	coredefaults.SetObjectDefaults_Pod(pod)
	daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)

	return Trim(pod)
}

// Trim returns what placing and moving a pod depend on. That is a small part of it, and the same for all replicas.
func Trim(pod *corev1.Pod) *corev1.Pod {
	spec := pod.Spec
	trimmed := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion, Labels: pod.Labels,
			CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp, OwnerReferences: pod.OwnerReferences,
		},
		Spec: corev1.PodSpec{
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
			TopologySpreadConstraints: spec.TopologySpreadConstraints, Priority: spec.Priority,
			Overhead: spec.Overhead, Resources: spec.Resources, ResourceClaims: spec.ResourceClaims,
			Containers: trimContainers(spec.Containers), InitContainers: trimContainers(spec.InitContainers),
		},
		Status: corev1.PodStatus{NominatedNodeName: pod.Status.NominatedNodeName},
	}

	for _, key := range []string{SafeToEvictAnnotation, SafeVolumesAnnotation} {
		if value, found := pod.Annotations[key]; found {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
		}
	}

	for _, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil || volume.HostPath != nil || volume.EmptyDir != nil {
			trimmed.Spec.Volumes = append(trimmed.Spec.Volumes, volume)
		}
	}

	if slices.ContainsFunc(pod.Status.Conditions, unschedulable) {
		trimmed.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	}

	return trimmed
}

func trimContainers(containers []corev1.Container) (trimmed []corev1.Container) {
	for _, container := range containers {
		kept := corev1.Container{
			Name: container.Name, Resources: corev1.ResourceRequirements{Requests: container.Resources.Requests}, RestartPolicy: container.RestartPolicy,
		}

		for _, port := range container.Ports {
			if port.HostPort > 0 {
				kept.Ports = append(kept.Ports, port)
			}
		}

		trimmed = append(trimmed, kept)
	}

	return trimmed
}
