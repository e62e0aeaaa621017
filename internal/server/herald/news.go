package herald

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

func ofHost(before, after *v1alpha1.Host) (told []news) {
	// A new host lacks this condition, and one in maintenance may be switched off.
	if meta.FindStatusCondition(before.Status.Conditions, v1alpha1.ConnectedCondition) != nil && after.Spec.Maintenance == nil {
		told = ofCondition(before.Status.Conditions, after.Status.Conditions, v1alpha1.ConnectedCondition, "The agent is connected again.")
	}

	notable := []v1alpha1.HostState{v1alpha1.HostQuarantined, v1alpha1.HostUnfit, v1alpha1.HostMaintenance}
	if is := after.Status.State; is != before.Status.State && slices.Contains(notable, is) {
		told = append(told, news{is != v1alpha1.HostMaintenance, string(is), reconcile.WaitOf(after.Status.Conditions, v1alpha1.FreeCondition).Message})
	}

	if failure := ptr.Deref(after.Status.Work, v1alpha1.Work{}).Failure; failure != "" && ptr.Deref(before.Status.Work, v1alpha1.Work{}).Failure == "" {
		told = append(told, news{true, v1alpha1.HostFailingReason, reconcile.Failing(after).Message})
	}

	return told
}

func ofControlPlane(before, after *v1alpha1.ControlPlane) (told []news) {
	for _, member := range onlyIn(after.Voters(), before.Voters()) {
		told = append(told, news{false, "MemberAdded", "The Machine " + member.MachineName + " votes in etcd."})
	}

	for _, member := range onlyIn(before.Spec.Membership.Members, after.Spec.Membership.Members) {
		told = append(told, news{false, "MemberRemoved", "The Machine " + member.MachineName + " is no member any more."})
	}

	if holder := after.Status.VirtualIPHolder; holder != "" && holder != before.Status.VirtualIPHolder {
		told = append(told, news{false, "VirtualIPMoved", holder + " has the virtual IP."})
	}

	if before.Initialised() && before.Status.Etcd != nil {
		told = append(told, ofCondition(before.Status.Conditions, after.Status.Conditions, v1alpha1.EtcdHealthyCondition, "etcd is healthy again.")...)
	}

	return told
}

func onlyIn(these, others []v1alpha1.Member) []v1alpha1.Member {
	return slices.DeleteFunc(slices.Clone(these), func(member v1alpha1.Member) bool {
		return slices.ContainsFunc(others, func(other v1alpha1.Member) bool { return other.MachineName == member.MachineName })
	})
}

func ofCondition(before, after []metav1.Condition, conditionType, mended string) []news {
	switch was, is := reconcile.WaitOf(before, conditionType), reconcile.WaitOf(after, conditionType); {
	case was.Reason == is.Reason:
		return nil
	case is.Done():
		return []news{{false, conditionType, mended}}
	default:
		return []news{{true, is.Reason, is.Message}}
	}
}

func ofConfig(before, after *v1alpha1.NodeConfigPool) (told []news) {
	if was, is := before.Status.LatestRevision, after.Status.LatestRevision; was != "" && is != was && is != "" {
		told = append(told, news{false, "NewRevision", "The NodeConfigs now merge into " + is + "."})
	}

	if after.Status.Degraded > before.Status.Degraded {
		why := reconcile.WaitOf(after.Status.Conditions, v1alpha1.ReadyCondition).Message
		told = append(told, news{true, "Degraded", cmp.Or(why, fmt.Sprintf("Degraded machines: %d.", after.Status.Degraded))})
	}

	return told
}

func ofSnapshot(before, after *v1alpha1.EtcdSnapshot) []news {
	was, is := reconcile.WaitOf(before.Status.Conditions, v1alpha1.ReadyCondition), reconcile.WaitOf(after.Status.Conditions, v1alpha1.ReadyCondition)
	if is.Reason == v1alpha1.SnapshotFailingReason && was.Reason != is.Reason {
		return []news{{true, is.Reason, is.Message}}
	}

	return nil
}
