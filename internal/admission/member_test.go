package admission

import (
	"testing"

	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func TestRunningClustersOnlyControlPlaneIsDeletedOnlyWithIt(t *testing.T) {
	member, worker := fixture.Member("member").At(v1alpha1.WorkBootstrapped), fixture.Worker("worker").At(v1alpha1.WorkBootstrapped)
	ending := fixture.Cluster()
	fixture.Delete(ending)
	ending.Finalizers = []string{clusterv1.ClusterFinalizer}

	for name, each := range map[string]struct {
		stored  []client.Object
		refused bool
	}{
		"while it runs":           {[]client.Object{fixture.Cluster(), fixture.StartedBy(member.Machine), member.Host.DeepCopy()}, true},
		"before it has started":   {[]client.Object{fixture.Cluster(), fixture.Choosing(member.Machine), member.Host.DeepCopy()}, false},
		"once its host is gone":   {[]client.Object{fixture.Cluster(), fixture.StartedBy(member.Machine), worker.Host.DeepCopy()}, false},
		"once the cluster is due": {[]client.Object{ending, fixture.StartedBy(member.Machine), member.Host.DeepCopy()}, false},
	} {
		t.Run(name, func(t *testing.T) {
			api := fixture.API(each.stored...)

			for _, object := range []client.Object{fixture.StartedBy(member.Machine), member.Machine, member.HostMachine} {
				if err := checkDeletion(t.Context(), api, object); each.refused {
					assert.ErrorContains(t, err, "delete the Cluster", "%T", object)
				} else {
					assert.NoError(t, err, "%T", object)
				}
			}

			assert.NoError(t, checkDeletion(t.Context(), api, worker.Machine))
		})
	}
}

func TestAMachineMayBeDeletedUnlessItIsTheOnlyVoter(t *testing.T) {
	first, second := fixture.Member("first").At(v1alpha1.WorkBootstrapped), fixture.Member("second").At(v1alpha1.WorkBootstrapped)

	for stage, refused := range map[v1alpha1.MemberStage]bool{
		v1alpha1.MemberWaiting: true, v1alpha1.MemberJoining: true, v1alpha1.MemberRemoved: true,
		v1alpha1.MemberVoting: false, v1alpha1.MemberLeaving: false,
	} {
		t.Run("the one that ran init is "+string(stage), func(t *testing.T) {
			controlPlane := fixture.StartedBy(first.Machine)
			controlPlane.Spec.Membership.Members[0].Stage = stage
			fixture.Enlist(controlPlane, second.Machine, v1alpha1.MemberVoting)

			api := fixture.API(fixture.Cluster(), controlPlane, first.Host.DeepCopy(), second.Host.DeepCopy())

			assert.NoError(t, checkDeletion(t.Context(), api, first.Machine))
			assert.Equal(t, refused, checkDeletion(t.Context(), api, second.Machine) != nil)
			assert.Equal(t, refused, checkDeletion(t.Context(), api, second.HostMachine) != nil)
			assert.ErrorContains(t, checkDeletion(t.Context(), api, controlPlane), "goes only with it")
		})
	}
}

func TestTheOnlyMemberOfAnotherProvidersControlPlaneIsKeptToo(t *testing.T) {
	first, second := fixture.Member("first").At(v1alpha1.WorkBootstrapped), fixture.Member("second").At(v1alpha1.WorkBootstrapped)
	first.Machine.Status.NodeRef.Name = "first"

	cluster := fixture.Cluster()
	cluster.Spec.ControlPlaneRef.APIGroup = "example.com"

	for node, refused := range map[string]bool{"": true, "second": false} {
		second.Machine.Status.NodeRef.Name = node
		api := fixture.API(cluster.DeepCopy(), first.Machine.DeepCopy(), second.Machine.DeepCopy(), first.Host.DeepCopy())

		assert.Equal(t, refused, checkDeletion(t.Context(), api, first.Machine) != nil, "the second has the Node %q", node)
		assert.NoError(t, checkDeletion(t.Context(), api, second.Machine))
	}
}
