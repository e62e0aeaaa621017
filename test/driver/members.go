package driver

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
)

// Whole says what keeps a control plane with a virtual IP from being ready with so many healthy voters, and no other member.
func Whole(controlPlane *v1alpha1.ControlPlane, members int) error {
	status := controlPlane.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition)

	switch {
	case ready == nil || ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != controlPlane.Generation:
		return fmt.Errorf("it is not ready: %v", ready)
	case status.Etcd == nil || status.VirtualIPHolder == "":
		return fmt.Errorf("no agent reports etcd, or none has the virtual IP: %v", status.Conditions)
	case len(controlPlane.Spec.Membership.Members) != members || len(status.Etcd.Members) != members,
		slices.ContainsFunc(status.Etcd.Members, func(member v1alpha1.EtcdMember) bool { return member.Learner || !member.Healthy }):
		return fmt.Errorf("the record has %+v, and etcd %+v", controlPlane.Spec.Membership.Members, status.Etcd.Members)
	default:
		return nil
	}
}
