package sim

import (
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/secret"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Endpoint is how a cluster is reached.
type Endpoint string

// The endpoints.
const (
	VirtualIP Endpoint = "a virtual IP"
	Balancer  Endpoint = "the user's balancer"
	Direct    Endpoint = "its host's address"
	// OnAWS is for a cluster whose members and workers are all instances.
	OnAWS Endpoint = "a load balancer on AWS"
)

// Plan is what a person asks of `hostler cluster create`.
type Plan struct {
	ControlPlanes, Workers int32
	Endpoint               Endpoint
	RepairWorkers          bool
}

// hosts returns how many of one's own the plan needs.
func (p Plan) hosts() int32 {
	if p.Endpoint == OnAWS {
		return 0
	}

	return p.ControlPlanes + p.Workers
}

// Cluster is one that a person has asked for. Its Plan is what they want now.
type Cluster struct {
	Plan

	Name    string
	Deleted bool

	world   *World
	version string
	// settings counts the changes of the kubeadm settings.
	settings int
	// edits counts those of node configuration.
	edits int
	// scaled names the pools that opt in to autoscaling, and off says that a person has turned that off.
	scaled []string
	off    bool
	// rented names its pool of a fixed size on EC2, if it has added one.
	rented []string
}

// authority serves as every key of every cluster, since making keys would be much of a run's cost.
var authority = sync.OnceValue(func() map[string][]byte {
	certificate, key, err := pki.NewAuthority("simulator", timeline.Epoch)
	utilruntime.Must(err)

	return map[string][]byte{secret.TLSCrtDataName: certificate, secret.TLSKeyDataName: key}
})

// CreateCluster does what `hostler cluster create` does.
func (w *World) CreateCluster(plan Plan) *Cluster {
	number := len(w.clusters)
	cluster := &Cluster{Plan: plan, Name: string(rune('a' + number)), world: w, version: fixture.Version}
	w.clusters = append(w.clusters, cluster)

	flags := blueprint.Cluster{
		Namespace: store.Namespace, Name: cluster.Name, Version: cluster.version, ControlPlanes: plan.ControlPlanes, Workers: plan.Workers,
		CNI: string(v1alpha1.CNIFlannel), PodSubnets: []string{v1alpha1.DefaultPodSubnet}, ServiceSubnets: []string{v1alpha1.DefaultServiceSubnet},
		APIServerArgs: []string{settingsArgument + "=" + cluster.marker()}, Repair: blueprint.Repair{Workers: plan.RepairWorkers},
	}

	switch plan.Endpoint {
	case VirtualIP:
		flags.VirtualIP = fmt.Sprintf("192.0.2.%d", 200+number)
	case Balancer:
		flags.Endpoint = cluster.Name + fleet.Balancer + ":6443"
	case OnAWS:
		flags.Instances = blueprint.Instances{Types: []string{region.Large, region.Small}, Place: blueprint.Place{Region: region.Name}}
		w.After(w.Upto(time.Minute), cluster.provision)
	case Direct:
	}

	w.Logf(w.operator.Actor, "asks for cluster %s: %+v", cluster.Name, plan)

	for _, purpose := range []secret.Purpose{secret.ClusterCA, secret.EtcdCA, secret.FrontProxyCA, secret.ServiceAccount} {
		named := metav1.ObjectMeta{Namespace: store.Namespace, Name: secret.Name(cluster.Name, purpose)}
		store.Create(w.operator, &corev1.Secret{ObjectMeta: named, Data: authority()})
	}

	objects, err := flags.Objects()
	w.Fail(err)

	for _, object := range objects {
		store.Create(w.operator, object)
	}

	return cluster
}

const settingsArgument = "audit-log-path"

// marker is in the settings of every member that is up to date.
func (c *Cluster) marker() string { return fmt.Sprintf("/var/log/settings-%d.log", c.settings) }

// Object returns the Cluster, or nil.
func (c *Cluster) Object() *clusterv1.Cluster {
	return store.Get[clusterv1.Cluster](c.world.Store, c.Name)
}

// ControlPlane returns the ControlPlane, or nil.
func (c *Cluster) ControlPlane() *v1alpha1.ControlPlane {
	return store.Get[v1alpha1.ControlPlane](c.world.Store, c.Name+"-"+v1alpha1.ControlPlanePool)
}

// Machines returns the Machines of the control plane, or the others.
func (c *Cluster) Machines(controlPlane bool) []*clusterv1.Machine {
	return store.All(c.world.Store, func(machine *clusterv1.Machine) bool {
		return machine.Spec.ClusterName == c.Name && reconcile.IsControlPlane(machine) == controlPlane
	})
}

// Running returns what the committed init started, or nil.
func (c *Cluster) Running() *fleet.Cluster {
	for _, running := range c.world.Fleet.Clusters {
		if running.Name == c.Name && running.Committed {
			return running
		}
	}

	return nil
}

// Reason returns that of the ControlPlane's Ready condition. It is empty for one that is ready.
func (c *Cluster) Reason() string {
	return reconcile.WaitOf(c.ControlPlane().Status.Conditions, v1alpha1.ReadyCondition).Reason
}

// ScaleControlPlane sets the number of members.
func (c *Cluster) ScaleControlPlane(replicas int32) {
	c.ControlPlanes = replicas
	store.Edit(c.world.operator, c.ControlPlane(), func(controlPlane *v1alpha1.ControlPlane) { controlPlane.Spec.Replicas = &replicas })
}

// ScaleWorkers does what `hostler pool scale` does.
func (c *Cluster) ScaleWorkers(replicas int32) {
	api, name := c.world.operator, c.Name+"-"+blueprint.WorkerPool
	c.Workers = replicas

	store.Edit(api, store.Get[clusterv1.MachineDeployment](api.Store, name), func(pool *clusterv1.MachineDeployment) { pool.Spec.Replicas = &replicas })

	if check := store.Get[clusterv1.MachineHealthCheck](api.Store, name); check != nil {
		store.Edit(api, check, func(check *clusterv1.MachineHealthCheck) { blueprint.ResizeRepair(check, replicas) })
	}
}

// ChangeSettings changes an argument of the API server.
func (c *Cluster) ChangeSettings() {
	c.settings++
	store.Edit(c.world.operator, c.ControlPlane(), func(controlPlane *v1alpha1.ControlPlane) {
		controlPlane.Spec.Kubeadm.APIServer.ExtraArgs = v1alpha1.Args{{Name: settingsArgument, Value: c.marker()}}
	})
}

// SetPaused pauses the cluster, or lets it go on.
func (c *Cluster) SetPaused(paused bool) {
	if object := c.Object(); object != nil && (paused || object.Spec.Paused != nil) {
		store.Edit(c.world.operator, object, func(cluster *clusterv1.Cluster) { cluster.Spec.Paused = &paused })
	}
}

// Delete does what `hostler cluster delete` does.
func (c *Cluster) Delete() {
	api := c.world.operator
	c.Deleted = true

	api.Delete(store.Edit(api, c.Object(), func(cluster *clusterv1.Cluster) { cluster.Finalizers = []string{clusterv1.ClusterFinalizer} }))

	for _, object := range api.Everything() {
		switch object.(type) {
		case *clusterv1.MachineHealthCheck, *v1alpha1.HostMachineTemplate, *v1alpha1.EC2MachineTemplate, *v1alpha1.NodeBootstrapTemplate:
			if reconcile.ClusterName(object) == c.Name {
				api.Delete(object)
			}
		}
	}
}
