package stale_test

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/workload"
)

const (
	scaledPool = cluster + "-batch"
	// member is the one control plane machine. Without one, Cluster API drains nothing and deletes no Node.
	member = "member"

	slowTick = 8 * tick
)

// scaled is a world with a cluster whose API is the management API, for Cluster API as for Hostler.
// Its Nodes are those whose names begin with its namespace, and its pods are in that namespace.
type scaled struct{ world }

func newScaled(t *testing.T) scaled {
	t.Helper()

	w := scaled{newWorld(t)}
	site := &v1alpha1.HostCluster{ObjectMeta: w.meta(cluster)}
	site.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: "127.0.0.1", Port: 1}

	holder := &v1alpha1.HostMachine{ObjectMeta: w.meta(member)}
	holder.Spec.HostSelector.MatchLabels = map[string]string{"role": member}

	machine := &clusterv1.Machine{ObjectMeta: w.meta(member), Spec: clusterv1.MachineSpec{
		ClusterName: cluster, Version: version, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("none")},
		InfrastructureRef: reconcile.Reference(v1alpha1.HostMachineKind, member),
	}}
	machine.Labels[clusterv1.MachineControlPlaneLabel], machine.Finalizers = "", []string{clusterv1.MachineFinalizer}

	w.addHost(member, member, "4")
	w.create(w.kubeconfig(), &corev1.ServiceAccount{ObjectMeta: w.meta("default")}, site, &clusterv1.Cluster{
		ObjectMeta: w.meta(cluster), Spec: clusterv1.ClusterSpec{InfrastructureRef: reconcile.Reference(v1alpha1.HostClusterKind, cluster)},
	}, holder, machine)
	w.runKubelets()

	return w
}

// until looks less often than a world's, or the looks of many tests at once would starve Cluster API.
func (w scaled) until(condition func(*assert.CollectT)) {
	w.t.Helper()

	require.EventuallyWithT(w.t, condition, patience, slowTick)
}

func (w scaled) kubeconfig() *corev1.Secret {
	config := plane.Config

	encoded, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{cluster: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{cluster: {Token: config.BearerToken}},
		Contexts:  map[string]*clientcmdapi.Context{cluster: {Cluster: cluster, AuthInfo: cluster}}, CurrentContext: cluster,
	})
	require.NoError(w.t, err)

	secret := &corev1.Secret{ObjectMeta: w.meta(workload.KubeconfigName(cluster)), Data: map[string][]byte{v1alpha1.ValueKey: encoded}}
	secret.Labels[v1alpha1.PurposeLabel] = v1alpha1.PurposeKubeconfig

	return secret
}

func (w scaled) addHost(name, role, cpus string) string {
	host := &v1alpha1.Host{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: w.namespace + "-" + name, Labels: map[string]string{"role": role}},
		Spec:       v1alpha1.HostSpec{ID: reconcile.NewID()},
	}
	w.create(host)

	w.report(host.Name, func(host *v1alpha1.Host) {
		host.Status.Connection = &v1alpha1.Connection{Gateway: gateway, Session: "1"}
		host.Status.Facts = v1alpha1.Facts{
			Architecture: "amd64", CPUs: new(resource.MustParse(cpus)).Value(), Memory: resource.MustParse("8Gi"), Addresses: []string{"127.0.1.1"},
		}
	})

	return host.Name
}

// poolObjects returns what `pool add` makes. No webhook runs here to give the pool its replicas.
func (w scaled) poolObjects(name string, replicas int32, line string) ([]client.Object, *clusterv1.MachineDeployment) {
	pool, flags := blueprint.Pool{Namespace: w.namespace, Cluster: cluster, Name: name}, pflag.NewFlagSet("", pflag.ContinueOnError)
	pool.AddFlags(flags)
	require.NoError(w.t, flags.Parse(strings.Fields("--hosts role!=member --version "+version+" "+line)))

	objects, err := pool.Objects()
	require.NoError(w.t, err)

	deployment, _ := objects[len(objects)-1].(*clusterv1.MachineDeployment)
	deployment.Spec.Replicas = &replicas

	return objects, deployment
}

func (w scaled) addPool(name string, replicas int32, line string) {
	objects, _ := w.poolObjects(name, replicas, line)
	w.create(objects...)
}

// addWaitingPod makes a pod for which the scheduler has found no node.
func (w scaled) addWaitingPod(name, cpus string) {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpus)}
	pod := &corev1.Pod{ObjectMeta: w.meta(name), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "none", Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}
	w.create(pod)

	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	require.NoError(w.t, api.Status().Update(w.t.Context(), pod))
}

// age puts back the time from which a condition's deadline counts, once it has this status.
func age(t require.TestingT, conditions []metav1.Condition, conditionType string, status metav1.ConditionStatus) {
	require.True(t, meta.IsStatusConditionPresentAndEqual(conditions, conditionType, status), "%s: %+v", conditionType, conditions)
	meta.FindStatusCondition(conditions, conditionType).LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
}

// passDeadline makes it an hour since a machine's condition Needed took this status, and since the cluster first answered.
func (w scaled) passDeadline(name string, status metav1.ConditionStatus) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		require.NoError(t, reconcile.PatchStatus(w.t.Context(), api, get[clusterv1.Cluster](t, w.world, cluster), func(cluster *clusterv1.Cluster) {
			age(t, cluster.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition, metav1.ConditionTrue)
		}))
		require.NoError(t, reconcile.PatchStatus(w.t.Context(), api, get[clusterv1.Machine](t, w.world, name), func(machine *clusterv1.Machine) {
			age(t, machine.Status.Conditions, v1alpha1.NeededCondition, status)
		}))
	})
}

// changePool is the user's write to the pool.
func (w scaled) changePool(change func(*clusterv1.MachineDeployment)) {
	assert.EventuallyWithT(w.t, func(t *assert.CollectT) {
		require.NoError(t, reconcile.Patch(w.t.Context(), api, w.pool(t), change))
	}, patience, tick)
}

func (w scaled) pool(t require.TestingT) *clusterv1.MachineDeployment {
	return get[clusterv1.MachineDeployment](t, w.world, scaledPool)
}

// workers returns the pool's machines, in the order of their names.
func (w scaled) workers(t require.TestingT) []clusterv1.Machine {
	var machines clusterv1.MachineList

	own := client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: scaledPool}
	require.NoError(t, api.List(w.t.Context(), &machines, client.InNamespace(w.namespace), own))

	return machines.Items
}

// says waits until a pool's condition Autoscaling has a reason, and returns its message.
func (w scaled) says(pool, reason string) (message string) {
	w.t.Helper()

	w.until(func(t *assert.CollectT) {
		condition := meta.FindStatusCondition(get[clusterv1.MachineDeployment](t, w.world, pool).Status.Conditions, v1alpha1.AutoscalingCondition)
		require.NotNil(t, condition)
		require.Equal(t, reason, condition.Reason, condition.Message)

		message = condition.Message
	})

	return message
}
