package snapshot

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func TestASnapshotIsAskedOfOneMemberAtATime(t *testing.T) {
	began, etcd := time.Unix(1e9, 0), &v1alpha1.EtcdStatus{Leader: "1", Members: []v1alpha1.EtcdMember{{ID: "1", Name: "a"}}}
	member := func(name string) *v1alpha1.Host {
		host := fixture.Host(name)
		host.Spec.Claim, host.Status.Member = &v1alpha1.Claim{ID: name}, &v1alpha1.MemberReport{Etcd: etcd}

		return host
	}
	tried := func(v *view, failure string, ago time.Duration) {
		v.Spec.Attempt = &v1alpha1.SnapshotAttempt{Number: 3, HostName: "b", ClaimID: "b", Began: metav1.NewTime(began), Failure: failure}
		v.now = began.Add(ago)
	}

	for want, change := range map[string]func(*view){
		"ask b":                        func(*view) {},
		"ask c":                        func(v *view) { tried(v, "no room", 20*time.Second) },
		"ask a":                        func(v *view) { v.members = v.members[:1] },
		"Try 3, on b, failed: no room": func(v *view) { tried(v, "no room", 19*time.Second) },
		"b is sending it":              func(v *view) { tried(v, "", time.Minute) },
		"more than an hour":            func(v *view) { tried(v, "", time.Hour) },
		"the host went away":           func(v *view) { tried(v, "", 0); v.members[1].Spec.Claim.ID = "later" },
		"No member":                    func(v *view) { v.members = nil },
		"has not started":              func(v *view) { v.controlPlane.Spec.Init = nil },
		"There is no cluster":          func(v *view) { v.cluster = nil },
		"aused":                        func(v *view) { v.cluster.Spec.Paused = new(true) },
		"nothing":                      func(v *view) { tried(v, "", time.Hour); v.Spec.Stored, v.cluster = &v1alpha1.StoredSnapshot{}, nil },
	} {
		seen := view{
			EtcdSnapshot: v1alpha1.NewEtcdSnapshot("default", "demo", "now"), cluster: fixture.Cluster(), now: began,
			controlPlane: &v1alpha1.ControlPlane{Spec: v1alpha1.ControlPlaneSpec{Init: &v1alpha1.InitRecord{Committed: true}}},
			members:      []*v1alpha1.Host{member("a"), member("b"), member("c")},
		}
		change(&seen)

		decided := seen.decide()
		got := cmp.Or(decided.giveUp, decided.wait.Reason+decided.wait.Message, "nothing")

		if decided.ask != nil {
			got = "ask " + decided.ask.Name
		}

		assert.Contains(t, got, want)
	}
}
