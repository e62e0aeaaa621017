package packing

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/ephemeral"
	storagevolume "k8s.io/component-helpers/storage/volume"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

// reach says from which nodes one of a pod's volumes can be had. The scheduler's plugin for this also binds them, and needs a live cluster.
type reach struct {
	from func(*corev1.Node) bool
	// named are the nodes that they ask for by name.
	named []string
}

func (c *Class) findVolumes() (reaches []reach) {
	pod, core := c.info.Pod, c.board.factory.Core().V1()

	for _, volume := range pod.Spec.Volumes {
		var name string

		switch {
		case volume.PersistentVolumeClaim != nil:
			name = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral != nil:
			name = ephemeral.VolumeClaimName(pod, &volume)
		default:
			continue
		}

		claim, err := core.PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil {
			c.Fault = "the PersistentVolumeClaim " + name + " does not exist"

			return nil
		}

		if bound, err := core.PersistentVolumes().Lister().Get(claim.Spec.VolumeName); err == nil {
			reaches = append(reaches, reachOfAny(bound))
		} else {
			reaches = append(reaches, c.board.reachOfUnbound(claim))
		}
	}

	return reaches
}

func reachOfAny(volumes ...*corev1.PersistentVolume) (found reach) {
	var (
		selectors []*nodeaffinity.LazyErrorNodeSelector
		anywhere  bool
	)

	for _, volume := range volumes {
		if affinity := volume.Spec.NodeAffinity; affinity == nil || affinity.Required == nil {
			anywhere = true
		} else {
			selectors = append(selectors, nodeaffinity.NewLazyErrorNodeSelector(affinity.Required))
			found.named = append(found.named, hostnamesIn(affinity.Required)...)
		}
	}

	found.from = func(node *corev1.Node) bool {
		return anywhere || slices.ContainsFunc(selectors, func(selector *nodeaffinity.LazyErrorNodeSelector) bool {
			// The scheduler shows a volume only the labels.
			matches, err := selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}})

			return matches && err == nil
		})
	}

	return found
}

// reachOfUnbound is where a volume can be made for a claim, or else where one is waiting.
func (b *Board) reachOfUnbound(claim *corev1.PersistentVolumeClaim) reach {
	name := storagevolume.GetPersistentVolumeClaimClass(claim)

	class, err := b.factory.Storage().V1().StorageClasses().Lister().Get(name)
	if err == nil && class.Provisioner != storagevolume.NotSupportedProvisioner {
		return reach{from: func(node *corev1.Node) bool {
			return corehelper.MatchTopologySelectorTerms(class.AllowedTopologies, node.Labels)
		}}
	}

	return reachOfAny(slices.DeleteFunc(slices.Clone(b.cluster.Volumes), func(volume *corev1.PersistentVolume) bool {
		return volume.Spec.ClaimRef != nil || storagevolume.GetPersistentVolumeClass(volume) != name ||
			volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0
	})...)
}
