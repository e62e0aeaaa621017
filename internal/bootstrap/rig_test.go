package bootstrap

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/fixture"
)

const kubeconfig = `
current-context: demo
contexts: [{name: demo, context: {cluster: demo, user: demo}}]
clusters: [{name: demo, cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: Y2E=}}]
users: [{name: demo, user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}}]
`

// rig is the controller between a management API and a workload cluster, both in memory.
type rig struct {
	t          *testing.T
	objects    *Snapshot
	api        client.Client
	cluster    *fake.Clientset
	clock      *clocktesting.FakeClock
	controller Controller
}

func newRig(t *testing.T, objects *Snapshot) *rig {
	t.Helper()

	objects.Kubeconfig = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: workload.KubeconfigName(fixture.ClusterName)},
		Data:       map[string][]byte{"value": []byte(kubeconfig)},
	}
	objects.Bootstrap.UID = "own"

	r := &rig{t: t, objects: objects, cluster: fake.NewClientset(), clock: clocktesting.NewFakeClock(fixture.Now)}
	r.api = fixture.API(
		objects.Bootstrap, objects.Machine, objects.Host, objects.Cluster, objects.ControlPlane, objects.Bundle, objects.Kubeconfig,
	)
	r.controller = Controller{
		Environment: reconcile.Environment{Client: r.api, Live: r.api, Clock: r.clock},
		Dial:        func(*rest.Config) (kubernetes.Interface, error) { return r.cluster, nil },
	}

	return r
}

// pass reconciles once, and returns what the node waits for and when the controller would look again.
func (r *rig) pass() (reconcile.Wait, time.Duration) {
	r.t.Helper()

	key := client.ObjectKeyFromObject(r.objects.Bootstrap)

	result, err := r.controller.Reconcile(r.t.Context(), ctrlreconcile.Request{NamespacedName: key})
	require.NoError(r.t, err)
	require.NoError(r.t, r.api.Get(r.t.Context(), key, r.objects.Bootstrap))

	return reconcile.WaitOf(r.objects.Bootstrap.Status.Conditions, v1alpha1.ReadyCondition), result.RequeueAfter
}

func (r *rig) report(phase v1alpha1.WorkPhase) {
	r.t.Helper()

	fixture.Reach(r.objects.Host, phase)
	require.NoError(r.t, r.api.Status().Update(r.t.Context(), r.objects.Host))
}

// data returns the data Secret, which is empty if there is none.
func (r *rig) data() *corev1.Secret {
	r.t.Helper()

	var secret corev1.Secret

	key := client.ObjectKey{Namespace: fixture.Namespace, Name: v1alpha1.BootstrapDataName(r.objects.Bootstrap.Name)}
	require.NoError(r.t, client.IgnoreNotFound(r.api.Get(r.t.Context(), key, &secret)))

	return &secret
}

func (r *rig) offer() *wire.Bootstrap {
	r.t.Helper()

	var offer wire.Bootstrap

	require.NoError(r.t, proto.Unmarshal(r.data().Data[v1alpha1.ValueKey], &offer))

	return &offer
}

func (r *rig) tokens() []corev1.Secret {
	r.t.Helper()

	secrets, err := r.cluster.CoreV1().Secrets(metav1.NamespaceSystem).List(r.t.Context(), metav1.ListOptions{})
	require.NoError(r.t, err)

	return secrets.Items
}
