package nodeshape

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// Template is all that a pool's Nodes are made from, beside their hosts.
type Template struct {
	Pool      *clusterv1.MachineDeployment
	Bootstrap v1alpha1.NodeBootstrapSpec
	// Fragments are those of the revision that a new machine gets.
	Fragments []v1alpha1.Fragment
	// Learned is what the pool's Nodes have in common beyond their settings: what device plugins and labellers give them.
	Learned Learned
}

// Learned is what only a running Node shows.
type Learned struct {
	Labels    map[string]string
	Resources corev1.ResourceList
}

// placeLabels say where and what a host is, which no cloud controller is there to do.
var placeLabels = []string{corev1.LabelTopologyRegion, corev1.LabelTopologyZone, corev1.LabelInstanceTypeStable, v1alpha1.MarketLabel}

// RegisteredLabels are those that a kubelet is started with.
func RegisteredLabels(host *v1alpha1.Host, settings v1alpha1.NodeBootstrapSpec) labels.Set {
	place := labels.Set{}

	for _, key := range placeLabels {
		if value := host.Labels[key]; value != "" {
			place[key] = value
		}
	}

	return labels.Merge(place, settings.Labels)
}

// Node returns the Node that a host would become, once it is ready for pods.
func (t Template) Node(host *v1alpha1.Host) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.Name, Labels: t.labels(host)}}
	node.Spec.Taints = slices.Clone(t.Bootstrap.Taints)

	for _, taint := range t.Pool.Spec.Template.Spec.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}

	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, IsStartupTaint)
	node.Status.Capacity, node.Status.Allocatable = t.resources(host)

	return node
}

func (t Template) labels(host *v1alpha1.Host) map[string]string {
	all := labels.Merge(t.Learned.Labels, RegisteredLabels(host, t.Bootstrap))
	maps.Copy(all, map[string]string{
		corev1.LabelHostname: host.Name, corev1.LabelOSStable: string(corev1.Linux), corev1.LabelArchStable: host.Status.Facts.Architecture,
	})

	for key, value := range t.Pool.Spec.Template.Labels {
		if CopiedFromMachine(key) {
			all[key] = value
		}
	}

	return all
}

// Learn returns what all of these Nodes have, apart from what depends on a host's own facts and labels.
func Learn(nodes []*corev1.Node) Learned {
	if len(nodes) == 0 {
		return Learned{}
	}

	learned := Learned{Labels: maps.Clone(nodes[0].Labels), Resources: maps.Clone(nodes[0].Status.Allocatable)}

	for _, key := range slices.Concat(placeLabels, []string{"beta.kubernetes.io/arch"}) {
		delete(learned.Labels, key)
	}

	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage} {
		delete(learned.Resources, name)
	}

	// A value that names the node, as a local volume driver's does, is no other's.
	maps.DeleteFunc(learned.Labels, func(_, value string) bool { return value == nodes[0].Name })

	for _, node := range nodes[1:] {
		maps.DeleteFunc(learned.Labels, func(key, value string) bool { return !labels.Set(node.Labels).Has(key) || node.Labels[key] != value })

		for name, least := range learned.Resources {
			if own := node.Status.Allocatable[name]; own.Cmp(least) < 0 {
				learned.Resources[name] = own
			}
		}
	}

	return learned
}
