package schedule

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

type decision struct {
	make  *v1alpha1.EtcdSnapshot
	prune []*v1alpha1.EtcdSnapshot
	// after is when the next is due, or zero.
	after time.Duration
}

// decide asks for one snapshot for the current slot, however many were missed. It asks for none while an earlier one is unfinished,
// since that is tried until it succeeds.
func decide(cluster *clusterv1.Cluster, controlPlane *v1alpha1.ControlPlane, snapshots []v1alpha1.EtcdSnapshot, now time.Time) (decided decision) {
	var (
		settings   = controlPlane.Spec.Snapshots
		every      = ptr.Deref(settings.Every, metav1.Duration{}).Duration
		stored     []*v1alpha1.EtcdSnapshot
		unfinished bool
	)

	if every <= 0 {
		return decided
	}

	for i := range snapshots {
		switch snapshot := &snapshots[i]; {
		case reconcile.Deleting(snapshot) || !metav1.HasLabel(snapshot.ObjectMeta, v1alpha1.ScheduledLabel):
		case snapshot.Spec.Stored == nil:
			unfinished = true
		case snapshot.Spec.Attempt != nil && snapshot.Spec.Attempt.Lineage == controlPlane.Lineage():
			stored = append(stored, snapshot)
		}
	}

	slices.SortFunc(stored, func(a, b *v1alpha1.EtcdSnapshot) int {
		return cmp.Or(b.Spec.Attempt.Began.Compare(a.Spec.Attempt.Began.Time), strings.Compare(b.Name, a.Name))
	})

	created := cluster.CreationTimestamp.Time
	slot := created.Add(max(now.Sub(created), 0).Truncate(every))
	name := cluster.Name + "-" + slot.UTC().Format("20060102-150405")

	decided.prune, decided.after = stored[min(len(stored), int(max(ptr.Deref(settings.Keep, 1), 1))):], slot.Add(every).Sub(now)

	taken := len(stored) > 0 && !stored[0].Spec.Attempt.Began.Time.Before(slot.Truncate(time.Second)) ||
		slices.ContainsFunc(snapshots, func(snapshot v1alpha1.EtcdSnapshot) bool { return snapshot.Name == name })

	if slot.After(created) && !taken && !unfinished {
		decided.make = v1alpha1.NewEtcdSnapshot(cluster.Namespace, cluster.Name, name)
		decided.make.Labels[v1alpha1.ScheduledLabel] = "true"
	}

	return decided
}
