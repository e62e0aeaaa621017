package bootstrap

import (
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	bootstraptokenv1 "k8s.io/kubernetes/cmd/kubeadm/app/apis/bootstraptoken/v1"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/fixture"
)

// token returns the cluster's only token, as kubeadm reads it.
func (r *rig) token() *bootstraptokenv1.BootstrapToken {
	r.t.Helper()

	secrets := r.tokens()
	require.Len(r.t, secrets, 1)

	token, err := bootstraptokenv1.BootstrapTokenFromSecret(&secrets[0])
	require.NoError(r.t, err)

	return token
}

// breakCluster fails each request with a verb, in other words each time, until mend is called.
func (r *rig) breakCluster(verb string) (mend func()) {
	broken, port := true, 40000

	r.cluster.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		port++

		return broken, nil, &net.OpError{Op: "read", Source: &net.TCPAddr{Port: port}, Err: syscall.ECONNRESET}
	})

	return func() { broken = false }
}

func TestAJoinTokenIsMadeWhenNeededAndRevokedAfter(t *testing.T) {
	r := newRig(t, worker())

	r.report(v1alpha1.WorkInstalling)
	r.pass()
	assert.Empty(t, r.tokens())
	assert.True(t, r.objects.Bootstrap.Status.Initialization.DataSecretCreated, "Cluster API must not wait for the join")

	r.clock.Step(20 * time.Minute)
	r.report(v1alpha1.WorkInstalled)
	r.pass()

	token := r.token()
	assert.Equal(t, 15*time.Minute, token.Expires.Sub(r.clock.Now()))
	assert.Equal(t, []string{"authentication"}, token.Usages)
	assert.Equal(t, wire.Bootstrap_ACTION_JOIN, r.offer().GetAction())
	assert.Contains(t, string(r.offer().GetKubeadmConfig()), token.Token.String())

	r.report(v1alpha1.WorkBootstrapped)
	wait, again := r.pass()

	assert.Zero(t, wait)
	assert.Zero(t, again)
	assert.Empty(t, r.tokens())
	assert.Empty(t, r.data().Data[v1alpha1.ValueKey])
}

func TestASlowJoinKeepsItsTokenAliveAndItsDataUnchanged(t *testing.T) {
	r := newRig(t, worker())
	_, again := r.pass()
	first, version := r.token(), r.data().ResourceVersion

	for range 12 {
		require.Positive(t, again)
		r.clock.Step(again)
		require.Greater(t, r.token().Expires.Sub(r.clock.Now()), time.Minute)

		_, again = r.pass()
	}

	assert.Equal(t, first.Token, r.token().Token)
	assert.Equal(t, version, r.data().ResourceVersion)
}

func TestATokenWhoseOfferWasLostIsFoundAgain(t *testing.T) {
	r := newRig(t, worker())
	r.pass()
	first := r.token()

	require.NoError(t, r.api.Delete(t.Context(), r.data()))
	r.pass()

	assert.Equal(t, first, r.token())
	assert.Contains(t, string(r.offer().GetKubeadmConfig()), first.Token.String())
}

func TestATokenThatExpiredIsReplacedByOneThatCannotBeGuessed(t *testing.T) {
	r := newRig(t, worker())
	r.pass()
	first := r.token()

	require.NoError(t, r.cluster.CoreV1().Secrets(metav1.NamespaceSystem).Delete(t.Context(), r.tokens()[0].Name, metav1.DeleteOptions{}))
	r.pass()

	assert.NotEqual(t, first.Token.Secret, r.token().Token.Secret)
	assert.Contains(t, string(r.offer().GetKubeadmConfig()), r.token().Token.String())
}

func TestAClusterThatIsDownDelaysTheJoinAndSaysSo(t *testing.T) {
	r := newRig(t, worker())
	mend := r.breakCluster("get")

	wait, again := r.pass()
	assert.Equal(t, "ClusterUnreachable", wait.Reason)
	assert.Positive(t, again)
	assert.Empty(t, r.offer().GetKubeadmConfig())

	mend()
	r.pass()
	assert.Equal(t, wire.Bootstrap_ACTION_JOIN, r.offer().GetAction())
}

func TestARevocationThatFailsIsRepeatedWithoutFurtherWrites(t *testing.T) {
	r := newRig(t, worker())
	r.pass()
	r.report(v1alpha1.WorkBootstrapped)
	mend := r.breakCluster("delete")

	wait, again := r.pass()
	version := r.objects.Bootstrap.ResourceVersion

	assert.Equal(t, "ClusterUnreachable", wait.Reason)
	assert.Positive(t, again)

	r.pass()
	assert.Equal(t, version, r.objects.Bootstrap.ResourceVersion, "each write of the status would start another pass")

	mend()
	r.pass()
	assert.Empty(t, r.tokens())
}

func TestOnlyANodeOfAnEarlierClaimOnTheSameHostIsRemoved(t *testing.T) {
	for name, test := range map[string]struct {
		providerID string
		held       bool
		remains    int
		reason     string
	}{
		"an earlier claim's": {providerID: "hostler://default/w-host/old"},
		"this claim's":       {providerID: "hostler://default/w-host/w-claim", remains: 1},
		"held by finalizers": {providerID: "hostler://default/w-host/old", held: true, remains: 1, reason: "StaleNode"},
		"another host's":     {providerID: "hostler://other/w-host/old", remains: 1, reason: "NodeNameTaken"},
		"joined by hand":     {remains: 1, reason: "NodeNameTaken"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, worker())
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "w-host"}, Spec: corev1.NodeSpec{ProviderID: test.providerID}}

			if test.held {
				fixture.Delete(node)
			}

			require.NoError(t, r.cluster.Tracker().Add(node))

			wait, _ := r.pass()
			nodes, err := r.cluster.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)

			assert.Len(t, nodes.Items, test.remains)
			assert.Equal(t, test.reason, wait.Reason)
			assert.Equal(t, wait.Done(), len(r.tokens()) == 1)
		})
	}
}

func TestAClaimThatOnlyTheCacheStillShowsDeletesNoNodeOfTheNext(t *testing.T) {
	r := newRig(t, worker())
	next := r.objects.Host.DeepCopy()
	next.Spec.Claim = &v1alpha1.Claim{ID: "next", ProviderID: providerid.ForClaim(next.Namespace, next.Name, "next")}
	r.controller.Live = fixture.API(next)

	nodes := r.cluster.CoreV1().Nodes()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: next.Name}, Spec: corev1.NodeSpec{ProviderID: next.Spec.Claim.ProviderID}}
	_, err := nodes.Create(t.Context(), node, metav1.CreateOptions{})
	require.NoError(t, err)

	r.pass()

	_, err = nodes.Get(t.Context(), next.Name, metav1.GetOptions{})
	assert.NoError(t, err)
	assert.Empty(t, r.tokens())
}
