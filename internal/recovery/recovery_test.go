package recovery_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/recovery"
)

// scene is a cluster of five members, a to e, that has no quorum: a and b run, at revisions 7 and 9.
type scene struct {
	controlPlane *v1alpha1.ControlPlane
	members      []recovery.Member
	snapshot     *v1alpha1.EtcdSnapshot
	request      v1alpha1.Recovery
}

func at(seconds int64) metav1.Time { return metav1.NewTime(time.Unix(seconds, 0)) }

func newScene() *scene {
	s := &scene{controlPlane: &v1alpha1.ControlPlane{}, snapshot: v1alpha1.NewEtcdSnapshot("team", "demo", "nightly")}
	s.controlPlane.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: "demo"}}
	s.controlPlane.Spec.Init, s.controlPlane.Status.Version = &v1alpha1.InitRecord{ProviderID: "first", Committed: true}, "v1.34.3"
	s.snapshot.Spec.Attempt = &v1alpha1.SnapshotAttempt{Began: at(200), Lineage: "first", Version: "v1.34.3"}
	s.snapshot.Spec.Stored = &v1alpha1.StoredSnapshot{}

	for i, name := range []string{"a", "b", "c", "d", "e"} {
		host := &v1alpha1.Host{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.HostSpec{Claim: &v1alpha1.Claim{ID: name}}}
		if host.Status.Member = (&v1alpha1.MemberReport{ClaimID: name, Revision: int64(7 + 2*i)}); i < 2 {
			host.Status.Connection = &v1alpha1.Connection{}
		}

		record := v1alpha1.Member{MachineName: name, Stage: v1alpha1.MemberVoting, Since: at(100), PeerURL: name}
		s.members = append(s.members, recovery.Member{Member: record, Host: host, Version: "v1.34.3"})
	}

	return s
}

func (s *scene) restore()  { s.request.Snapshot = s.snapshot.Name }
func (s *scene) loseBoth() { s.members[0].Host.Status.Connection, s.members[1].Host = nil, nil }

func (s *scene) decide() *recovery.Plan {
	if s.request.Snapshot != s.snapshot.Name {
		s.snapshot = nil
	}

	return recovery.Decide(s.controlPlane, s.request, s.members, s.snapshot)
}

func (s *scene) answer() {
	s.controlPlane.Status.Conditions = []metav1.Condition{{Type: v1alpha1.AvailableCondition, Status: metav1.ConditionTrue}}
}

func TestTheSeedIsTheSurvivorWithTheLatestData(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scene)
		seed   string
	}{
		"the dead have reported later data": {func(*scene) {}, "b"},
		"the user chooses":                  {func(s *scene) { s.request.HostName = "a" }, "a"},
		"the latest is a learner":           {func(s *scene) { s.members[1].Stage = v1alpha1.MemberJoining }, "a"},
		"the latest has no Machine":         {func(s *scene) { s.members[1].Version = "" }, "a"},
		"it joined after the snapshot":      {func(s *scene) { s.restore(); s.members[1].Since = at(300) }, "a"},
		"none is left for the snapshot":     {func(s *scene) { s.restore(); s.loseBoth() }, ""},
	} {
		s := newScene()
		test.change(s)

		plan := s.decide()
		assert.Empty(t, plan.Refusal, name)

		if test.seed == "" {
			assert.Nil(t, plan.Seed, name)
			assert.Len(t, plan.Others, 5, name)
		} else if assert.NotNil(t, plan.Seed, name) {
			assert.Equal(t, test.seed, plan.Seed.Name(), name)
			assert.Len(t, plan.Others, 4, name)
		}
	}
}

func TestWhatCannotWorkOrIsNotNeededIsRefused(t *testing.T) {
	for refusal, change := range map[string]func(*scene){
		"it is not known which member":    func(s *scene) { s.members[1].Host.Status.Member.ClaimID = "earlier" },
		"has not started":                 func(s *scene) { s.controlPlane.Spec.Init.Committed = false },
		"the cluster has a quorum":        (*scene).answer,
		"replaces its dead members":       func(s *scene) { s.members[0].Host.Status.Member.Etcd = &v1alpha1.EtcdStatus{} },
		"run `hostler etcd restore demo`": (*scene).loseBoth,
		"c is no voting member":           func(s *scene) { s.request.HostName = "c" },
		`there is no snapshot "weekly"`:   func(s *scene) { s.request.Snapshot = "weekly" },
		"the etcd of a does not answer":   func(s *scene) { s.members[0].Host.Status.Member.Revision = 0 },
		"the Host b is paused":            func(s *scene) { s.members[1].Host.Annotations = map[string]string{clusterv1.PausedAnnotation: ""} },
		"is not stored":                   func(s *scene) { s.restore(); s.snapshot.Spec.Stored = nil },
		"is of the cluster other":         func(s *scene) { s.restore(); s.snapshot.Spec.ClusterName = "other" },
		"an earlier cluster of this name": func(s *scene) { s.restore(); s.snapshot.Spec.Attempt.Lineage = "earlier" },
		"written by v1.35.0":              func(s *scene) { s.restore(); s.snapshot.Spec.Attempt.Version = "v1.35.0" },
		"written by v1.32.9":              func(s *scene) { s.restore(); s.snapshot.Spec.Attempt.Version = "v1.32.9" },
		"c seems to run":                  func(s *scene) { s.restore(); s.answer() },
		"the snapshot weekly is being restored": func(s *scene) {
			s.controlPlane.Spec.Membership.Rebuild = &v1alpha1.Rebuild{Stage: v1alpha1.RebuildSeeding, Snapshot: "weekly"}
		},
	} {
		s := newScene()
		change(s)

		plan := s.decide()
		assert.Contains(t, plan.Refusal, refusal)
		assert.Equal(t, &recovery.Plan{Refusal: plan.Refusal}, plan)
	}
}

func TestAnOldCopyOfARequestRepeatsNothing(t *testing.T) {
	controlPlane := &v1alpha1.ControlPlane{}
	controlPlane.Spec.Membership.Rebuild = &v1alpha1.Rebuild{Number: 2, Stage: v1alpha1.RebuildDone}

	for number, unanswered := range map[int64]bool{1: false, 2: false, 3: true} {
		controlPlane.Spec.Recovery = &v1alpha1.Recovery{Number: number}
		assert.Equal(t, unanswered, recovery.Unanswered(controlPlane) != nil, number)
	}
}
