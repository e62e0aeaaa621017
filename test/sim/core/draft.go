package core

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/test/sim/store"
)

// draft is a Machine that is copied only once something is to change, since most passes change nothing.
type draft struct {
	*clusterv1.Machine

	copied bool
}

func (d *draft) edit() *clusterv1.Machine {
	if !d.copied {
		d.Machine, d.copied = d.DeepCopy(), true
	}

	return d.Machine
}

func (d *draft) condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(d.Status.Conditions, kind)
}

func (d *draft) is(kind string, status metav1.ConditionStatus) bool {
	return meta.IsStatusConditionPresentAndEqual(d.Status.Conditions, kind, status)
}

func (d *draft) set(kind string, status metav1.ConditionStatus, reason string) {
	if old := d.condition(kind); old == nil || old.Status != status || old.Reason != reason {
		meta.SetStatusCondition(&d.edit().Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason})
	}
}

func (d *draft) store(api store.Writer) {
	if d.copied {
		api.Replace(d.Machine)
	}
}
