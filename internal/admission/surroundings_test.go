package admission

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func TestBesideOtherProvidersAServerThatIsDownHoldsUpOnlyItsOwnObjects(t *testing.T) {
	// Nothing depends on these.
	thrifty := []string{"default-hosts.hostler.dev", "default-machines.hostler.dev"}

	for _, hook := range Hooks(fixture.API(), Surroundings{Guest: true, ForeignCore: true}) {
		ours := hook.Resource.Group == v1alpha1.GroupVersion.Group

		assert.True(t, ours || hook.Optional || len(hook.Conditions) > 0 && hook.Resource.Group != "", hook.Name())
		assert.False(t, ours && hook.Optional && !slices.Contains(thrifty, hook.Name()), hook.Name())
	}

	for _, hook := range Hooks(fixture.API(), Surroundings{}) {
		assert.Equal(t, slices.Contains(thrifty, hook.Name()), hook.Optional, hook.Name())
	}
}

func TestAVirtualIPIsRefusedUnderAnotherProvidersControlPlane(t *testing.T) {
	cluster, site := fixture.Cluster(), fixture.Site()
	cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: "example.com", Kind: "KubeadmControlPlane", Name: "stock"}

	assertCause(t, "", rules{live: fixture.API(site)}.cluster(t.Context(), nil, cluster), "without one")

	site.Spec.VirtualIP = "192.0.2.200"
	assertCause(t, "kube-vip", rules{live: fixture.API(site)}.cluster(t.Context(), nil, cluster), "the Cluster comes last")
	assertCause(t, "kube-vip", rules{live: fixture.API(cluster)}.hostCluster(t.Context(), nil, site), "the HostCluster comes last")
}
