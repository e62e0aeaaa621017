package settle_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/settle"
	"hostler.dev/hostler/test/fixture"
)

func TestWhatAnOldBackupGetsWrongIsShown(t *testing.T) {
	instance := func(s *scene) { s.worker.Host.Spec.Claim.Holder.Kind = v1alpha1.EC2MachineKind }
	reconfigure := func(s *scene) {
		s.worker.Host.Status.Config = &v1alpha1.ConfigReport{ClaimID: "worker-claim", OrderID: "later"}
	}

	for name, test := range map[string]struct {
		change func(*scene)
		// Each is part of the only line of its kind.
		differs, loses, doubt string
	}{
		"nothing":                  {change: func(*scene) {}},
		"a worker was released":    {change: func(s *scene) { release(s.worker) }, differs: "worker-host was released since"},
		"a worker was taken again": {change: func(s *scene) { reclaim(s.worker.Host) }, differs: "worker-host was claimed anew"},
		"a worker was replaced": {
			change: func(s *scene) { fixture.Reach(s.worker.Host, v1alpha1.WorkQuarantined) }, differs: "worker-host was quarantined since",
		},
		"a free host was claimed": {change: func(s *scene) { reclaim(s.spare) }, differs: "default/spare was claimed since"},
		"a host has only the backup's word": {
			change:  func(s *scene) { s.worker.Host.Status.Connection.Gateway = "the old one" },
			differs: "worker-host has not reported", doubt: "Nobody knows what worker-host holds",
		},
		"an instance is silent": {
			change: func(s *scene) { instance(s); s.worker.Host.Status.Connection = nil }, differs: "worker-host has not reported",
		},
		"a member was released": {change: func(s *scene) { release(s.second) }, differs: "second-host was released since"},
		"a member joined anew": {
			change: func(s *scene) {
				reclaim(s.second.Host)
				s.second.Host.Status.Member = &v1alpha1.MemberReport{ClaimID: "later"}
			},
			differs: "second-host was claimed anew", doubt: "removed from etcd",
		},
		"a member has joined": {
			change: func(s *scene) { s.controlPlane.Spec.Membership.Members[1].Stage = v1alpha1.MemberJoining }, doubt: "second-host has joined",
		},
		"a recovery was asked for": {
			change: func(s *scene) { s.controlPlane.Spec.Recovery = &v1alpha1.Recovery{Number: 1} }, doubt: "A recovery of its etcd",
		},
		"a node was upgraded": {
			change: func(s *scene) { s.first.Host.Status.Work.Software = &v1alpha1.Software{Version: "v1.37.0"} }, doubt: "upgraded to v1.37.0",
		},
		"a node was configured": {change: reconfigure, differs: "worker-host was configured since"},
		"a node was configured after a drain": {
			change: func(s *scene) {
				pool := &v1alpha1.NodeConfigPool{ObjectMeta: s.pool.ObjectMeta}
				pool.Spec.Rollout.Updates = []v1alpha1.NodeUpdate{{ClaimID: "worker-claim", Order: v1alpha1.ConfigOrder{Permit: v1alpha1.PermitReboot}}}
				s.more = append(s.more, pool)
				reconfigure(s)
			},
			differs: "worker-host was configured since", doubt: "repeated without a drain",
		},
		"a deletion was under way": {change: func(s *scene) { deleting(s.worker.Machine) }, loses: "worker-host is on its way out, and is wiped"},
		"an instance was going":    {change: func(s *scene) { instance(s); deleting(s.worker.Machine) }, loses: "and is terminated"},
		"a deletion is long over": {
			change: func(s *scene) { deleting(s.worker.Machine); reclaim(s.worker.Host) }, differs: "worker-host was claimed anew",
		},
		"a pool was about to shrink": {change: func(s *scene) { s.pool.Spec.Replicas = new(int32(0)) }, loses: "has 1 machines and wants 0"},
		"an instance was booting": {
			change: func(s *scene) {
				booting := &v1alpha1.EC2Machine{ObjectMeta: fixture.Worker("booting").Machine.ObjectMeta}
				booting.Spec.Launch = &v1alpha1.Launch{}
				s.more = append(s.more, booting)
			},
			doubt: "The instance of booting had not enrolled",
		},
		"the cluster had not started": {
			change: func(s *scene) { s.controlPlane.Spec.Init.Committed = false }, doubt: "a second cluster would start",
		},
		"a namespace was going": {
			change: func(s *scene) {
				s.more = append(s.more, deleting(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}))
			},
			loses: "The namespace team was being deleted",
		},
		"a bundle is missing": {change: func(s *scene) { s.worker.Machine.Spec.Version = "v1.35.0" }, differs: "no bundle of v1.35.0"},
	} {
		t.Run(name, func(t *testing.T) {
			scene := newScene(t)
			test.change(scene)

			plan := scene.restore().plan()
			require.Len(t, plan.Clusters, 1)

			cluster := plan.Clusters[0]
			only(t, test.differs, slices.Concat(cluster.Differences, plan.Others.Differences))
			only(t, test.loses, slices.Concat(cluster.Losses, plan.Others.Losses))
			only(t, test.doubt, cluster.Doubts)
			assert.Equal(t, test.doubt == "", cluster.Settles)
		})
	}
}

func only(t *testing.T, part string, lines []string) {
	t.Helper()

	if part == "" {
		assert.Empty(t, lines)
	} else if assert.Len(t, lines, 1) {
		assert.Contains(t, lines[0], part)
	}
}

func TestAClusterThatWasDeletedSinceStaysPausedUntilItIsDeletedAgain(t *testing.T) {
	scene := newScene(t)
	release(scene.first, scene.second, scene.worker)
	scene.restore()

	only(t, "None of its members is left", scene.plan().Clusters[0].Doubts)

	require.NoError(t, scene.api.Delete(t.Context(), scene.cluster))

	cluster := scene.plan().Clusters[0]
	assert.True(t, cluster.Settles)
	only(t, "The cluster is being deleted", cluster.Losses)
}

func TestEveryHostOfAClusterThatWasBeingDeletedIsNamed(t *testing.T) {
	scene := newScene(t)
	deleting(scene.cluster)

	losses := strings.Join(scene.restore().plan().Clusters[0].Losses, "\n")
	for _, host := range []string{"first-host", "second-host", "worker-host"} {
		assert.Contains(t, losses, host+" is on its way out, and is wiped")
	}
}

func TestAPlanThatHasGrownIsNotTheOneThatWasShown(t *testing.T) {
	scene := newScene(t).restore()
	shown := scene.plan()

	require.NoError(t, settle.NoteStranger(t.Context(), scene.api, key("late")))
	only(t, "default/late was enrolled since", scene.plan().Others.Differences)
	assert.True(t, scene.plan().Within(shown), "nothing is done about a stranger")

	host := get[v1alpha1.Host](scene, "worker-host")
	host.Status.Work = nil
	require.NoError(t, scene.api.Status().Update(t.Context(), host))
	assert.False(t, scene.plan().Within(shown))
}
