package controlplane

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func TestAMachineThatOutlivesItsControlPlaneIsLetGoOnlyIfItNeverHadAHost(t *testing.T) {
	gone := fixture.ControlPlane()

	for held, node := range map[bool]fixture.Node{false: fixture.Member("m"), true: fixture.Member("m").At(v1alpha1.WorkBootstrapped)} {
		machine := node.Machine
		machine.Finalizers, machine.OwnerReferences = []string{clusterv1.MachineFinalizer}, []metav1.OwnerReference{ownedBy(gone)}
		fixture.Delete(machine)

		controller := &Controller{Environment: fixture.Environment(fixture.API(machine))}
		_, err := controller.Reconcile(t.Context(), ctrlreconcile.Request{NamespacedName: client.ObjectKeyFromObject(gone)})
		require.NoError(t, err)

		var stored clusterv1.Machine

		require.NoError(t, controller.Client.Get(t.Context(), client.ObjectKeyFromObject(machine), &stored))
		assert.Equal(t, held, metav1.HasAnnotation(stored.ObjectMeta, v1alpha1.MemberHook))
	}
}
