package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/fixture"
)

func TestOnlyTheNodeOfTheQuarantinedClaimIsDeleted(t *testing.T) {
	host := fixture.Worker("w").Landed().Host

	for providerID, left := range map[string]int{host.Spec.Claim.ProviderID: 0, "hostler://default/w-host/later": 1, "": 1} {
		cluster := fake.NewClientset(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.Name}, Spec: corev1.NodeSpec{ProviderID: providerID}})
		require.NoError(t, deleteNode(t.Context(), &workload.Cluster{Interface: cluster}, host))

		nodes, err := cluster.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Len(t, nodes.Items, left, providerID)
	}
}
