package packing

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// selectedKeys returns the label keys that any of these pods' affinity or spread looks at.
func selectedKeys(pods []*corev1.Pod) sets.Set[string] {
	keys := sets.New[string]()
	note := func(selector *metav1.LabelSelector, more ...[]string) {
		if keys.Insert(slices.Concat(more...)...); selector == nil {
			return
		}

		for key := range selector.MatchLabels {
			keys.Insert(key)
		}

		for _, expression := range selector.MatchExpressions {
			keys.Insert(expression.Key)
		}
	}

	for _, pod := range pods {
		for _, constraint := range pod.Spec.TopologySpreadConstraints {
			note(constraint.LabelSelector, constraint.MatchLabelKeys)
		}

		for _, term := range requiredTerms(pod.Spec.Affinity) {
			note(term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
		}
	}

	return keys
}

func requiredTerms(affinity *corev1.Affinity) (terms []corev1.PodAffinityTerm) {
	if affinity != nil && affinity.PodAffinity != nil {
		terms = affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}

	if affinity != nil && affinity.PodAntiAffinity != nil {
		terms = slices.Concat(terms, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}

	return terms
}

// likenessOf returns a pod without what only tells it from its siblings, such as a Job's index.
func (b *Board) likenessOf(pod *corev1.Pod) *corev1.Pod {
	likeness := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: maps.Clone(pod.Labels)}, Spec: pod.Spec}
	likeness.Spec.NodeName = ""

	maps.DeleteFunc(likeness.Labels, func(key, _ string) bool { return !b.selected.Has(key) })

	// The claim of an ephemeral volume has the pod's name.
	if slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil }) {
		likeness.Name = pod.Name
	}

	return likeness
}

// Named returns the nodes that the pod or its volumes ask for by name. Hosts that are otherwise alike may then not all do.
func (c *Class) Named() []string { return c.named }

func (c *Class) findNames() []string {
	spec, names := c.info.Pod.Spec, sets.List(c.names)

	if name, selected := spec.NodeSelector[corev1.LabelHostname]; selected {
		names = append(names, name)
	}

	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		names = append(names, hostnamesIn(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)...)
	}

	for _, volume := range c.volumes {
		names = append(names, volume.named...)
	}

	return names
}

func hostnamesIn(selector *corev1.NodeSelector) (names []string) {
	if selector == nil {
		return nil
	}

	for _, term := range selector.NodeSelectorTerms {
		for _, expression := range term.MatchExpressions {
			if expression.Key == corev1.LabelHostname && expression.Operator == corev1.NodeSelectorOpIn {
				names = append(names, expression.Values...)
			}
		}
	}

	return names
}
