package nodeshape

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

// Instance returns the Host that a launch is expected to become.
func Instance(name string, launch *v1alpha1.Launch) *v1alpha1.Host {
	shape := launch.InstanceType
	host := &v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: launch.Labels()}}
	host.Status.Facts = v1alpha1.Facts{Architecture: shape.Architecture, CPUs: shape.CPUs, Memory: shape.Memory, Disk: shape.Disk}

	if shape.GPUs > 0 {
		host.Annotations = map[string]string{v1alpha1.CapacityAnnotation: "nvidia.com/gpu=" + strconv.FormatInt(shape.GPUs, 10)}
	}

	return host
}

// Least returns what every one of the hosts has.
func Least(hosts []*v1alpha1.Host) (status v1alpha1.MachineTemplateStatus) {
	for _, host := range hosts {
		own := Capacity(host)
		if status.Capacity == nil {
			status.Capacity, status.NodeInfo = own, v1alpha1.NodeInfo{Architecture: host.Status.Facts.Architecture, OperatingSystem: string(corev1.Linux)}
		}

		for name, least := range status.Capacity {
			if amount := own[name]; amount.IsZero() {
				delete(status.Capacity, name)
			} else if amount.Cmp(least) < 0 {
				status.Capacity[name] = amount
			}
		}

		if status.NodeInfo.Architecture != host.Status.Facts.Architecture {
			status.NodeInfo.Architecture = ""
		}
	}

	return status
}
