package nodeshape

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/cpuset"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
)

// The annotations by which the Kubernetes cluster-autoscaler is told of a pool's GPUs.
const (
	gpuCountAnnotation = "capacity.cluster-autoscaler.kubernetes.io/gpu-count"
	gpuTypeAnnotation  = "capacity.cluster-autoscaler.kubernetes.io/gpu-type"
)

// DefaultMaxPods is the kubelet's.
const DefaultMaxPods = 110

// reservations are the kubelet's settings that decide what is left for pods.
type reservations struct {
	MaxPods        int64             `json:"maxPods"`
	PodsPerCore    int64             `json:"podsPerCore"`
	KubeReserved   map[string]string `json:"kubeReserved"`
	SystemReserved map[string]string `json:"systemReserved"`
	// ReservedCPUs takes the place of the processors in both of those.
	ReservedCPUs string            `json:"reservedSystemCPUs"`
	EvictionHard map[string]string `json:"evictionHard"`
}

// Capacity returns what a host has, as its Node would say. What its annotation adds is left out if that cannot be read.
func Capacity(host *v1alpha1.Host) corev1.ResourceList {
	facts := host.Status.Facts
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewQuantity(facts.CPUs, resource.DecimalSI), corev1.ResourceMemory: facts.Memory,
		corev1.ResourceEphemeralStorage: facts.Disk,
	}

	declared, _ := ParseCapacity(host.Annotations[v1alpha1.CapacityAnnotation])
	maps.Copy(capacity, declared)

	return capacity
}

// ParseCapacity reads the value of a CapacityAnnotation.
func ParseCapacity(text string) (corev1.ResourceList, error) {
	resources := corev1.ResourceList{}

	for name, value := range pairs(text, "=") {
		amount, err := resource.ParseQuantity(value)
		if err != nil || amount.Sign() < 0 || len(validation.IsQualifiedName(name)) > 0 {
			return nil, fmt.Errorf("%.60q is not a list like nvidia.com/gpu=2,hugepages-2Mi=1Gi", text)
		}

		resources[corev1.ResourceName(name)] = amount
	}

	return resources, nil
}

// DeclaredCapacity returns the resources that a pool's annotations give each of its nodes.
func DeclaredCapacity(annotations map[string]string) (corev1.ResourceList, error) {
	text := annotations[v1alpha1.CapacityAnnotation]
	if count := annotations[gpuCountAnnotation]; count != "" {
		text = cmp.Or(annotations[gpuTypeAnnotation], "nvidia.com/gpu") + "=" + count + "," + text
	}

	return ParseCapacity(text)
}

func (t Template) resources(host *v1alpha1.Host) (capacity, allocatable corev1.ResourceList) {
	declared, _ := DeclaredCapacity(t.Pool.Annotations)
	kept := t.reservations(host.Status.Facts.Container)

	capacity = corev1.ResourceList{}
	for _, source := range []corev1.ResourceList{t.Learned.Resources, declared, Capacity(host)} {
		maps.Copy(capacity, source)
	}

	pods := cmp.Or(kept.MaxPods, DefaultMaxPods)
	if kept.PodsPerCore > 0 {
		pods = min(pods, kept.PodsPerCore*host.Status.Facts.CPUs)
	}

	capacity[corev1.ResourcePods] = *resource.NewQuantity(pods, resource.DecimalSI)
	allocatable = capacity.DeepCopy()

	take := func(name corev1.ResourceName, text string) {
		left, whole := allocatable[name], capacity[name]

		if percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64); err == nil && strings.HasSuffix(text, "%") {
			left.Sub(*resource.NewQuantity(int64(float64(whole.Value())*percent/100), resource.BinarySI))
		} else if amount, err := resource.ParseQuantity(text); err == nil {
			left.Sub(amount)
		}

		if left.Sign() < 0 {
			left = resource.Quantity{}
		}

		allocatable[name] = left
	}

	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		take(name, kept.KubeReserved[string(name)])
		take(name, kept.SystemReserved[string(name)])
	}

	take(corev1.ResourceMemory, kept.EvictionHard["memory.available"])
	take(corev1.ResourceEphemeralStorage, kept.EvictionHard["nodefs.available"])

	for name, amount := range capacity {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			take(corev1.ResourceMemory, amount.String())
		}
	}

	return capacity, allocatable
}

// reservations reads the sources in the order in which a kubelet does. Admission has refused what cannot be read.
func (t Template) reservations(container bool) (kept reservations) {
	if container {
		kept.EvictionHard = ContainerEviction()
	}

	read := func(document []byte) { _ = yaml.Unmarshal(document, &kept) }

	if given := t.Bootstrap.KubeletConfiguration; given != nil {
		read(given.Raw)
	}

	for _, patch := range t.Bootstrap.Patches {
		if patch.Target == "kubeletconfiguration" && patch.Type != "json" {
			read([]byte(patch.Patch))
		}
	}

	for _, fragment := range t.Fragments {
		if fragment.Kubelet != nil {
			read(fragment.Kubelet.Raw)
		}
	}

	for _, argument := range t.Bootstrap.KubeletExtraArgs {
		switch number, _ := strconv.ParseInt(argument.Value, 10, 32); strings.ReplaceAll(argument.Name, "_", "-") {
		case "max-pods":
			kept.MaxPods = number
		case "pods-per-core":
			kept.PodsPerCore = number
		case "kube-reserved":
			kept.KubeReserved = pairs(argument.Value, "=")
		case "system-reserved":
			kept.SystemReserved = pairs(argument.Value, "=")
		case "reserved-cpus":
			kept.ReservedCPUs = argument.Value
		case "eviction-hard":
			kept.EvictionHard = pairs(argument.Value, "<")
		}
	}

	if cpus, err := cpuset.Parse(kept.ReservedCPUs); err == nil && !cpus.IsEmpty() {
		delete(kept.KubeReserved, "cpu")
		kept.SystemReserved = labels.Merge(kept.SystemReserved, labels.Set{"cpu": strconv.Itoa(cpus.Size())})
	}

	if kept.EvictionHard == nil {
		kept.EvictionHard = map[string]string{"memory.available": "100Mi", "nodefs.available": "10%"}
	}

	return kept
}

// ContainerEviction is for a host whose disk is shared, so that evicting pods would not free it.
func ContainerEviction() map[string]string {
	return map[string]string{"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"}
}

func pairs(text, separator string) map[string]string {
	values := map[string]string{}

	for pair := range strings.SplitSeq(text, ",") {
		if name, value, _ := strings.Cut(pair, separator); strings.TrimSpace(pair) != "" {
			values[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}

	return values
}
