package packing

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// census finds, by their labels, the pods that were on a board when it was laid out. Its indexes are made when they are first needed.
type census struct {
	pods []move
	// byLabel is by key, and then by value.
	byLabel map[string]map[string][]move
	// repelling has the pods with anti-affinity, under a label that those whom they repel must have. Under the empty one is the rest.
	repelling map[[2]string][]move
}

// near returns the pods that the selectors may match, and those that may repel the pod. There can be more, and repeats.
func (c *census) near(pod *corev1.Pod, selectors []labels.Selector) (found []move) {
	for _, selector := range selectors {
		key, values := demanded(selector)
		if key == "" {
			return c.pods
		}

		for _, value := range values {
			found = append(found, c.labelled(key)[value]...)
		}
	}

	if c.repelling == nil {
		c.indexRepelling()
	}

	for key, value := range pod.Labels {
		found = append(found, c.repelling[[2]string{key, value}]...)
	}

	return append(found, c.repelling[[2]string{}]...)
}

func (c *census) labelled(key string) map[string][]move {
	if c.byLabel[key] == nil {
		c.byLabel[key] = map[string][]move{}

		for _, placed := range c.pods {
			if value, has := placed.pod.GetPod().Labels[key]; has {
				c.byLabel[key][value] = append(c.byLabel[key][value], placed)
			}
		}
	}

	return c.byLabel[key]
}

func (c *census) indexRepelling() {
	c.repelling = map[[2]string][]move{}

	for _, placed := range c.pods {
		for _, term := range placed.pod.GetRequiredAntiAffinityTerms() {
			key, values := demanded(term.Selector)
			for _, value := range values {
				c.repelling[[2]string{key, value}] = append(c.repelling[[2]string{key, value}], placed)
			}
		}
	}
}

// demanded returns a label of which a selector wants one of some values. If it has none, that is the empty label.
func demanded(selector labels.Selector) (key string, values []string) {
	requirements, _ := selector.Requirements()

	for _, requirement := range requirements {
		if slices.Contains([]selection.Operator{selection.Equals, selection.DoubleEquals, selection.In}, requirement.Operator()) {
			return requirement.Key(), requirement.ValuesUnsorted()
		}
	}

	return "", []string{""}
}
