package schedule

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

const day = 24 * time.Hour

var created = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// onDay returns the stored snapshot of a slot.
func onDay(number int, changes ...func(*v1alpha1.EtcdSnapshot)) v1alpha1.EtcdSnapshot {
	snapshot := v1alpha1.NewEtcdSnapshot("default", "demo", fmt.Sprintf("demo-203001%02d-120000", number))
	snapshot.Labels[v1alpha1.ScheduledLabel], snapshot.Spec.Stored = "true", &v1alpha1.StoredSnapshot{}
	snapshot.Spec.Attempt = &v1alpha1.SnapshotAttempt{Lineage: "this", Began: metav1.NewTime(created.Add(time.Duration(number-1) * day))}

	for _, change := range changes {
		change(snapshot)
	}

	return *snapshot
}

func TestOneSnapshotIsMadeForEachSlotAndOnlyNewerGoodOnesPushOneOut(t *testing.T) {
	type snapshots = []v1alpha1.EtcdSnapshot

	failing := func(snapshot *v1alpha1.EtcdSnapshot) { snapshot.Spec.Stored = nil }
	kept := func(snapshot *v1alpha1.EtcdSnapshot) { delete(snapshot.Labels, v1alpha1.ScheduledLabel) }
	namesakes := func(snapshot *v1alpha1.EtcdSnapshot) { snapshot.Spec.Attempt.Lineage = "another" }
	late := func(snapshot *v1alpha1.EtcdSnapshot) { snapshot.Spec.Attempt.Began.Time = created.Add(2 * day) }
	going := func(snapshot *v1alpha1.EtcdSnapshot) { fixture.Delete(snapshot) }

	for name, test := range map[string]struct {
		age  time.Duration
		have snapshots
		want []string
	}{
		"too young":               {time.Hour, nil, nil},
		"the first":               {day, nil, []string{"+demo-20300102-120000"}},
		"it is made":              {day + time.Hour, snapshots{onDay(2)}, nil},
		"it is made, and kept":    {day + time.Hour, snapshots{onDay(2, kept)}, nil},
		"many were missed":        {9*day + time.Hour, snapshots{onDay(2)}, []string{"+demo-20300110-120000"}},
		"an earlier one is tried": {3 * day, snapshots{onDay(2, failing)}, nil},
		"and has just succeeded":  {2*day + time.Hour, snapshots{onDay(2, late)}, nil},
		"one too many":            {3 * day, snapshots{onDay(4), onDay(2), onDay(3)}, []string{"-demo-20300102-120000"}},
		"the newest fails":        {3 * day, snapshots{onDay(2), onDay(3), onDay(4, failing)}, nil},
		"the newest is deleted":   {3 * day, snapshots{onDay(2), onDay(3), onDay(4, going)}, nil},
		"the oldest is kept":      {3 * day, snapshots{onDay(2, kept), onDay(3), onDay(4)}, nil},
		"or an earlier cluster's": {3 * day, snapshots{onDay(2, namesakes), onDay(3), onDay(4)}, nil},
	} {
		cluster, controlPlane := fixture.Cluster(), &v1alpha1.ControlPlane{}
		cluster.Name, cluster.CreationTimestamp = "demo", metav1.NewTime(created)
		controlPlane.Spec.Init = &v1alpha1.InitRecord{ProviderID: "this"}
		controlPlane.Spec.Snapshots = &v1alpha1.SnapshotSettings{Every: &metav1.Duration{Duration: day}, Keep: new(int32(2))}

		var got []string

		decided := decide(cluster, controlPlane, test.have, created.Add(test.age))
		if decided.make != nil {
			got = append(got, "+"+decided.make.Name)
		}

		for _, old := range decided.prune {
			got = append(got, "-"+old.Name)
		}

		assert.Equal(t, test.want, got, name)
		assert.Equal(t, day-test.age%day, decided.after, name)
	}
}
