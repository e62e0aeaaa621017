// Package scene builds what the autoscaler decides from, for tests and benchmarks.
package scene

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/fit"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/fixture"
)

// Scene is a snapshot that is being put together.
type Scene struct {
	*plan.Snapshot
}

// Member is a machine with its Node.
type Member struct {
	*plan.Machine

	Node *corev1.Node
}

// New returns a cluster with no pool and no node.
func New() Scene {
	s := Scene{&plan.Snapshot{Now: fixture.Now, Cluster: &packing.Cluster{}}}
	s.Budget.Ledger = &v1alpha1.DisruptionBudget{}

	return s
}

// Pool adds an autoscaled one that takes any host, and whose Nodes have its name as the label pool.
func (s Scene) Pool(name string, most int32) *plan.Pool {
	pool := &plan.Pool{
		MachineDeployment: &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: name}},
		Policy: &scaling.Policy{
			Max: most, ScaleDownBelow: scaling.DefaultScaleDownBelow,
			ScaleDownAfter: scaling.DefaultScaleDownAfter, RegisterWithin: scaling.DefaultRegisterWithin,
		},
		Need: &fit.Need{Selector: labels.Everything(), Architectures: sets.New("amd64"), Gateways: sets.New(fixture.Gateway)},
	}
	pool.Spec.Replicas = new(int32(0))
	pool.Template.Pool, pool.Template.Bootstrap.Labels = pool.MachineDeployment, map[string]string{"pool": name}
	s.Pools = append(s.Pools, pool)

	return pool
}

func sized(host *v1alpha1.Host, cpus int64) *v1alpha1.Host {
	host.Status.Facts.CPUs, host.Status.Facts.Memory = cpus, *resource.NewQuantity(4*cpus<<30, resource.BinarySI)

	return host
}

// Host adds a free one, with 4 GiB for each processor.
func (s Scene) Host(name string, cpus int64) *v1alpha1.Host {
	host := sized(fixture.Host(name), cpus)
	place, _ := slices.BinarySearchFunc(s.Free, name, func(host *v1alpha1.Host, name string) int { return cmp.Compare(host.Name, name) })
	s.Free = slices.Insert(s.Free, place, host)

	return host
}

// Joining adds a machine that has a host, NAME-host, and no Node. It was made an hour ago.
func (s Scene) Joining(pool *plan.Pool, name string, cpus int64) *plan.Machine {
	parts := fixture.Worker(name).At(v1alpha1.WorkBootstrapping)
	parts.Machine.CreationTimestamp = metav1.NewTime(s.Now.Add(-time.Hour))

	machine := &plan.Machine{Machine: parts.Machine, Pool: pool, Host: sized(parts.Host, cpus)}
	pool.Machines, s.Budget.Machines = append(pool.Machines, machine), append(s.Budget.Machines, machine.Machine)
	*pool.Spec.Replicas++

	return machine
}

// Running adds a machine whose Node is Ready.
func (s Scene) Running(pool *plan.Pool, name string, cpus int64) Member {
	machine := s.Joining(pool, name, cpus)
	machine.Status.NodeRef.Name = machine.Host.Name
	machine.Status.Conditions = []metav1.Condition{{Type: clusterv1.MachineNodeReadyCondition, Status: metav1.ConditionTrue}}

	node := pool.Template.Node(machine.Host)
	node.CreationTimestamp, node.Spec.ProviderID = machine.CreationTimestamp, machine.Spec.ProviderID
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	s.Cluster.Nodes = append(s.Cluster.Nodes, node)

	return Member{Machine: machine, Node: node}
}

// Since gives a machine the condition Needed, from some time ago.
func (s Scene) Since(machine *plan.Machine, status metav1.ConditionStatus, ago time.Duration) {
	machine.Status.Conditions = append(machine.Status.Conditions,
		metav1.Condition{Type: v1alpha1.NeededCondition, Status: status, LastTransitionTime: metav1.NewTime(s.Now.Add(-ago))})
}

// Pods adds replicas with the label app, which ask for 1 MiB with each millicore. Without a node, the scheduler has given up on them.
func (s Scene) Pods(app string, count int, millicores int64, node string, changes ...func(*corev1.Pod)) {
	for range count {
		name := fmt.Sprintf("%s-%d", app, len(s.Cluster.Pods))
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: fixture.Namespace, Name: name, UID: types.UID(name), Labels: map[string]string{"app": app, "index": name},
				CreationTimestamp: metav1.NewTime(s.Now),
				OwnerReferences:   []metav1.OwnerReference{{Kind: "ReplicaSet", Name: app, Controller: new(true)}},
			},
			Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewMilliQuantity(millicores, resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(millicores<<20, resource.BinarySI),
			}}}}},
		}

		if node == "" {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		}

		for _, change := range changes {
			change(pod)
		}

		s.Cluster.Pods = append(s.Cluster.Pods, packing.Trim(pod))
	}
}

// Shunning keeps a pod off the nodes that run an app.
func Shunning(app string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: Terms(app)}}
	}
}

// Terms selects an app's pods, node by node.
func Terms(app string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: Selector(app)}}
}

// Selector selects an app's pods.
func Selector(app string) *metav1.LabelSelector {
	return metav1.SetAsLabelSelector(labels.Set{"app": app})
}

// Spread has a pod's replicas differ by at most one between zones.
func Spread(pod *corev1.Pod) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: Selector(pod.Labels["app"]),
	}}
}

// Mounts gives a pod a claim, whose volume is on the nodes with a label.
func (s Scene) Mounts(name, key, value string) func(*corev1.Pod) {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}}
	s.Cluster.Volumes = append(s.Cluster.Volumes, volume)
	s.Cluster.Claims = append(s.Cluster.Claims, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name},
	})

	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}}}
	}
}
