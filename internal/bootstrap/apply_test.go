package bootstrap

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/fixture"
)

func (r *rig) makeKeys() {
	r.t.Helper()

	authorities, err := workload.Authorities(r.t.Context(), r.api, r.objects.Cluster)
	require.NoError(r.t, err)
	require.NoError(r.t, authorities.Generate())
	require.NoError(r.t, authorities.SaveGenerated(r.t.Context(), r.api, client.ObjectKeyFromObject(r.objects.Cluster), metav1.OwnerReference{}))
}

func TestTheKeysAreInTheDataOnlyWhileInitNeedsThem(t *testing.T) {
	r := newRig(t, member())

	wait, _ := r.pass()
	assert.Equal(t, "WaitingForCertificates", wait.Reason)

	r.makeKeys()
	r.pass()
	assert.Equal(t, wire.Bootstrap_ACTION_INIT, r.offer().GetAction())
	assert.Contains(t, string(r.data().Data[v1alpha1.ValueKey]), "PRIVATE KEY")

	r.report(v1alpha1.WorkBootstrapped)
	r.pass()
	assert.Empty(t, r.data().Data[v1alpha1.ValueKey])
}

func TestInitIsNotOfferedOnTheWordOfACache(t *testing.T) {
	for name, truth := range map[string]*v1alpha1.ControlPlane{
		"given up":  fixture.ControlPlane(),
		"replaced":  fixture.Choosing(fixture.Member("other").Machine),
		"committed": fixture.StartedBy(member().Machine),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, member())
			r.makeKeys()

			var secrets corev1.SecretList

			require.NoError(t, r.api.List(t.Context(), &secrets))

			live := []client.Object{truth}
			for i := range secrets.Items {
				live = append(live, &secrets.Items[i])
			}

			r.controller.Live = fixture.API(live...)
			r.pass()

			assert.Empty(t, r.data().Data)
		})
	}
}

func TestAJoiningMemberFindsTheCurrentSettingsInTheCluster(t *testing.T) {
	objects := joiner()
	objects.ControlPlane.Spec.Kubeadm.Scheduler.ExtraArgs = v1alpha1.Args{{Name: "v", Value: "7"}}

	r := newRig(t, objects)
	r.makeKeys()

	configMaps := r.cluster.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kubeadm-config"}}, metav1.CreateOptions{})
	require.NoError(t, err)

	wait, _ := r.pass()
	assert.Equal(t, "Outdated", wait.Reason, "this Machine was made from the settings before")
	assert.Empty(t, r.tokens())

	fixture.Enlist(objects.ControlPlane.DeepCopy(), objects.Machine, v1alpha1.MemberJoining)
	require.NoError(t, r.api.Update(t.Context(), objects.Machine))
	r.pass()

	stored, err := configMaps.Get(t.Context(), "kubeadm-config", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Contains(t, stored.Data["ClusterConfiguration"], `value: "7"`)
	assert.Equal(t, wire.Bootstrap_ACTION_JOIN, r.offer().GetAction())
	assert.Contains(t, string(r.data().Data[v1alpha1.ValueKey]), "PRIVATE KEY")
}

func TestSomebodyElsesSecretIsNeitherUsedNorOverwritten(t *testing.T) {
	r := newRig(t, worker())
	theirs := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: v1alpha1.BootstrapDataName("w")},
		Data:       map[string][]byte{"password": []byte("theirs")},
	}
	require.NoError(t, r.api.Create(t.Context(), theirs))

	wait, _ := r.pass()

	assert.Equal(t, "SecretTaken", wait.Reason)
	assert.Equal(t, theirs.Data, r.data().Data)
	assert.Empty(t, r.objects.Bootstrap.Status.DataSecretName)
}
