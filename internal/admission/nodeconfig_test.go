package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/fixture"
)

func fragmentWithFile(name, path string, pools ...string) *v1alpha1.NodeConfig {
	config := &v1alpha1.NodeConfig{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name}}
	config.Spec.ClusterName, config.Spec.Pools = fixture.ClusterName, pools
	config.Spec.Files = []v1alpha1.File{{Path: path, Content: new("")}}

	return config
}

func TestWhatDependsOnOtherObjectsIsOnlyWarnedOf(t *testing.T) {
	for name, each := range map[string]struct {
		stored  []client.Object
		pools   []string
		warning string
	}{
		"all is well":       {[]client.Object{fixture.Cluster(), fragmentWithFile("a", "/srv")}, nil, ""},
		"no cluster":        {nil, nil, "no effect until there is a cluster demo"},
		"no pool":           {[]client.Object{fixture.Cluster()}, []string{"gpu"}, "matches no pool"},
		"one pool too many": {[]client.Object{fixture.Cluster()}, []string{"control-plane", "gpu"}, "does not have: gpu"},
		"a clash":           {[]client.Object{fixture.Cluster(), fragmentWithFile("b", "/srv")}, nil, "control-plane gets no new revision: /srv is a file"},
	} {
		warnings, err := nodeConfigs{fixture.API(each.stored...)}.ValidateCreate(t.Context(), fragmentWithFile("a", "/srv/a", each.pools...))
		require.NoError(t, err, name)

		assert.Equal(t, each.warning == "", len(warnings) == 0, name)
		assert.Contains(t, strings.Join(warnings, "\n"), each.warning, name)
	}
}

func TestAFragmentThatALaterRuleRefusesCanStillBeLabelled(t *testing.T) {
	hook, stored := nodeConfigs{fixture.API()}, fragmentWithFile("a", "/etc/kubernetes/admin.conf")

	_, err := hook.ValidateCreate(t.Context(), stored)
	require.ErrorContains(t, err, "belongs to kubeadm")

	_, err = hook.ValidateUpdate(t.Context(), stored, stored.DeepCopy())
	assert.NoError(t, err)
}

func TestARevisionInUseGoesOnlyWithItsPool(t *testing.T) {
	type world struct {
		namespace *corev1.Namespace
		cluster   client.Object
		settings  *v1alpha1.NodeConfigPool
		host      *v1alpha1.Host
		stored    *v1alpha1.NodeConfigRevision
	}

	for name, each := range map[string]struct {
		change  func(world)
		refusal string
	}{
		"on a host":              {func(world) {}, "is in use on member-host"},
		"pinned":                 {func(w world) { w.stored.Name, w.settings.Spec.PinnedRevision = "old", "old" }, "is pinned"},
		"without its settings":   {func(w world) { w.settings.Name = "other" }, "is in use"},
		"unused":                 {func(w world) { w.host.Spec.Claim = nil }, ""},
		"the cluster is going":   {func(w world) { fixture.Delete(w.cluster) }, ""},
		"the cluster is gone":    {func(w world) { w.cluster.SetName("other") }, ""},
		"the cluster is new":     {func(w world) { w.cluster.SetUID("successor") }, ""},
		"the namespace is going": {func(w world) { fixture.Delete(w.namespace) }, ""},
		"it is moved":            {func(w world) { w.stored.Annotations = map[string]string{v1alpha1.MovedAnnotation: ""} }, ""},
	} {
		w := world{
			namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace, Finalizers: []string{v1alpha1.Finalizer}}},
			cluster:   fixture.Cluster(),
			settings:  &v1alpha1.NodeConfigPool{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "demo-control-plane"}},
			host:      fixture.Member("member").At(v1alpha1.WorkBootstrapped).Host,
			stored:    &v1alpha1.NodeConfigRevision{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: fixture.Revision}},
		}
		w.cluster.SetUID("owner")
		w.stored.Spec.PoolName, w.stored.OwnerReferences = w.settings.Name, []metav1.OwnerReference{{UID: "owner"}}
		each.change(w)

		_, err := revisionInUse{fixture.API(w.namespace, w.cluster, w.settings, w.host)}.ValidateDelete(t.Context(), w.stored)
		if each.refusal == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, each.refusal, name)
		}
	}
}
