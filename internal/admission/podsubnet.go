package admission

import (
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/subnets"
)

// checkPodSubnets refuses a subnet that kubeadm could not divide among nodes. The size of a share
// is a setting of the ControlPlane, so nothing can be said before that exists.
func checkPodSubnets(controlPlane *v1alpha1.ControlPlane, ranges subnets.Subnets) error {
	if controlPlane == nil {
		return nil
	}

	return ranges.CheckNodes(int(ptr.Deref(controlPlane.Spec.Replicas, 1)), controlPlane.Spec.Kubeadm.ControllerManager.ExtraArgs)
}
