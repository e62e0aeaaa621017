package drain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/internal/drain"
	"hostler.dev/hostler/internal/workload"
)

func nodeIn(t *testing.T, cluster *workload.Cluster) *corev1.Node {
	t.Helper()

	node, err := cluster.CoreV1().Nodes().Get(t.Context(), "node", metav1.GetOptions{})
	require.NoError(t, err)

	return node
}

func TestOnlyOwnCordonsAreLifted(t *testing.T) {
	for _, usersCordon := range []bool{false, true} {
		cluster := &workload.Cluster{Interface: fake.NewClientset(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "node", ResourceVersion: "1"}, Spec: corev1.NodeSpec{Unschedulable: usersCordon},
		})}

		wait, err := drain.Step(t.Context(), cluster, nodeIn(t, cluster), "work")
		require.NoError(t, err)
		assert.True(t, wait.Done())

		require.NoError(t, drain.Uncordon(t.Context(), cluster, nodeIn(t, cluster), "other work"))
		assert.True(t, nodeIn(t, cluster).Spec.Unschedulable)

		require.NoError(t, drain.Uncordon(t.Context(), cluster, nodeIn(t, cluster), "work"))
		assert.Equal(t, usersCordon, nodeIn(t, cluster).Spec.Unschedulable)
		assert.Empty(t, nodeIn(t, cluster).Annotations)
	}
}

func TestBlockedPodIsNamedWithItsBudgetAndOthersGoOrStayAsTheyShould(t *testing.T) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }
	daemon, static, skipped := named("daemon"), named("static"), named("skipped")
	daemon.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "daemon", Controller: new(true)}}
	static.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
	skipped.Labels = map[string]string{clusterv1.PodDrainLabel: "skip"}

	api := fake.NewClientset(
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", ResourceVersion: "1"}}, &appsv1.DaemonSet{ObjectMeta: named("daemon")},
		&corev1.Pod{ObjectMeta: daemon}, &corev1.Pod{ObjectMeta: static}, &corev1.Pod{ObjectMeta: skipped},
		&corev1.Pod{ObjectMeta: named("guarded")}, &corev1.Pod{ObjectMeta: named("plain")},
	)

	var evicted []string

	api.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		name := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).Name
		if name != "guarded" {
			evicted = append(evicted, name)

			return true, nil, nil
		}

		refusal := apierrors.NewTooManyRequests("Cannot evict", 0)
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "The disruption budget web needs 2"}}

		return true, nil, refusal
	})

	cluster := &workload.Cluster{Interface: api}

	wait, err := drain.Step(t.Context(), cluster, nodeIn(t, cluster), "work")
	require.NoError(t, err)
	assert.Equal(t, "These pods cannot be evicted yet: shop/guarded (The disruption budget web needs 2).", wait.Message)
	assert.Equal(t, []string{"plain"}, evicted)
}
