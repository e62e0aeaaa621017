package settle_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/settle"
	"hostler.dev/hostler/test/fixture"
)

// scene is a backup of two members, a worker and a spare host. The Hosts' status is what their agents say now.
type scene struct {
	t *testing.T

	cluster               *clusterv1.Cluster
	controlPlane          *v1alpha1.ControlPlane
	pool                  *clusterv1.MachineDeployment
	first, second, worker fixture.Node
	spare                 *v1alpha1.Host
	more                  []client.Object

	api client.WithWatch
}

func newScene(t *testing.T) *scene {
	s := &scene{
		t: t, cluster: fixture.Cluster(), spare: fixture.Host("spare"), worker: fixture.Worker("worker").At(v1alpha1.WorkBootstrapped),
		first: fixture.Member("first").At(v1alpha1.WorkBootstrapped), second: fixture.Member("second").At(v1alpha1.WorkBootstrapped),
		pool: &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "demo-workers"}},
	}

	s.controlPlane = fixture.StartedBy(s.first.Machine)
	s.controlPlane.Spec.Replicas = new(int32(3))
	fixture.Enlist(s.controlPlane, s.second.Machine, v1alpha1.MemberVoting)

	s.pool.Spec.ClusterName, s.pool.Spec.Replicas = fixture.ClusterName, new(int32(1))

	return s
}

// restore starts a server on the scene, twice, as after a crash.
func (s *scene) restore() *scene {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace, Name: "gateway", Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeGateway},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(fixture.Gateway), LeaseDurationSeconds: new(int32(40)), RenewTime: &metav1.MicroTime{Time: fixture.Now},
		},
	}
	objects := append([]client.Object{lease, fixture.Bundle(), s.cluster, s.controlPlane, s.pool, s.spare}, s.more...)

	for _, node := range []fixture.Node{s.first, s.second, s.worker} {
		node.Machine.Finalizers, node.Machine.Status.NodeRef.Name = []string{clusterv1.MachineFinalizer}, node.Host.Name
		objects = append(objects, node.Machine, node.Host)
	}

	s.api = fixture.API(objects...)
	require.NoError(s.t, installation.Address{URL: "https://hostler.test"}.Publish(s.t.Context(), s.api))

	for range 2 {
		require.NoError(s.t, settle.Hold(s.t.Context(), s.api, fixture.Now))
		require.NoError(s.t, settle.Freeze(s.t.Context(), s.api))
	}

	return s
}

func (s *scene) plan(anyway ...client.ObjectKey) settle.Plan {
	snapshot, err := settle.Observe(s.t.Context(), s.api, fixture.Now)
	require.NoError(s.t, err)

	return settle.Decide(snapshot, anyway...)
}

func (s *scene) paused() bool {
	return ptr.Deref(get[clusterv1.Cluster](s, fixture.ClusterName).Spec.Paused, false)
}

func key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: fixture.Namespace, Name: name}
}

func get[T any, P reconcile.Object[T]](s *scene, name string) P {
	object, err := reconcile.Find[T, P](s.t.Context(), s.api, fixture.Namespace, name)
	require.NoError(s.t, err)

	return object
}

func release(nodes ...fixture.Node) {
	for _, node := range nodes {
		node.Host.Status.Work = nil
	}
}

func reclaim(host *v1alpha1.Host) {
	host.Status.Work = &v1alpha1.Work{ClaimID: "later", Phase: v1alpha1.WorkBootstrapped}
}

func deleting(object client.Object) client.Object {
	object.SetFinalizers([]string{v1alpha1.Finalizer})
	fixture.Delete(object)

	return object
}
