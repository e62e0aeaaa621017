// Package core models the controllers of Cluster API v1.14, and the garbage collector.
//
// Each pass reads the store itself and is one step. What stands for their caches and rate limits is the delay before it.
package core

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/upgrade"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// The actors' names in the trace.
const (
	ClusterActor = "capi/cluster"
	MachineActor = "capi/machine"
	PoolActor    = "capi/pool"
	SetActor     = "capi/set"
	RemedyActor  = "capi/remedy"
	HealthActor  = "capi/health"
	UpdateActor  = "capi/update"
	garbageActor = "collector"
)

// Core is that of one server process.
type Core struct {
	Loop    *timeline.Loop
	Process *timeline.Process
	Store   *store.Store
	Fleet   *fleet.Fleet
	Hooks   upgrade.Hooks

	passes map[pass]*timeline.Routine
	// blindSince is by the name of a cluster whose API does not answer.
	blindSince map[string]time.Time
	// nodeTriedSince is by the name of a Machine whose Node could not be deleted.
	nodeTriedSince map[string]time.Time
}

// pass is an actor's work on a Machine or a cluster.
type pass struct{ actor, name string }

// Start has everything looked at, and from then on whatever changes.
func (c *Core) Start() {
	c.passes, c.blindSince, c.nodeTriedSince = map[pass]*timeline.Routine{}, map[string]time.Time{}, map[string]time.Time{}
	c.Store.Observe(c.observe)
	c.soon(garbageActor, "")

	for _, cluster := range store.All[clusterv1.Cluster](c.Store) {
		c.WakeCluster(cluster.Name)
		c.wakePools(cluster.Name)
	}
}

// WakeCluster has all of a cluster looked at.
func (c *Core) WakeCluster(name string) {
	for _, actor := range []string{ClusterActor, HealthActor} {
		c.soon(actor, name)
	}

	for _, machine := range c.machinesOf(name) {
		c.soon(MachineActor, machine.Name)
	}
}

func (c *Core) observe(change store.Change) {
	if !c.Process.Alive() {
		return
	}

	switch object := change.Object().(type) {
	case *clusterv1.Cluster:
		c.WakeCluster(object.Name)
		c.wakePools(object.Name)
	case *clusterv1.Machine:
		c.soon(MachineActor, object.Name)
		c.soon(HealthActor, object.Spec.ClusterName)

		if change.After == nil {
			c.soon(ClusterActor, object.Spec.ClusterName)
			c.wakePools(object.Spec.ClusterName)
		} else if !reconcile.IsControlPlane(object) {
			c.soon(SetActor, object.Spec.ClusterName)
		}
	case *v1alpha1.HostMachine, *v1alpha1.EC2Machine, *v1alpha1.NodeBootstrap:
		c.soon(MachineActor, object.GetName())
	case *v1alpha1.HostCluster, *v1alpha1.EC2Cluster, *v1alpha1.ControlPlane:
		c.soon(ClusterActor, reconcile.ClusterName(object))
	case *clusterv1.MachineDeployment, *clusterv1.MachineSet:
		c.soon(ClusterActor, reconcile.ClusterName(object))
		c.wakePools(reconcile.ClusterName(object))
	case *clusterv1.MachineHealthCheck:
		c.soon(HealthActor, reconcile.ClusterName(object))
	case *v1alpha1.Host, *v1alpha1.NodeConfigRevision:
	default:
		if change.After == nil {
			return
		}
	}

	if change.After == nil || change.Before == nil && len(change.After.GetOwnerReferences()) > 0 {
		c.after(garbageActor, "", c.Loop.Between(100*time.Millisecond, 5*time.Second))
	}
}

// wakePools now and then takes long, so that a MachineSet goes by an older count while machines come and go.
func (c *Core) wakePools(cluster string) {
	for _, actor := range []string{PoolActor, SetActor} {
		c.after(actor, cluster, timeline.Pick(c.Loop.Dice, c.Loop.Between(10*time.Millisecond, time.Second), c.Loop.Upto(20*time.Second)))
	}
}

func (c *Core) soon(actor, name string) {
	c.after(actor, name, c.Loop.Between(10*time.Millisecond, time.Second))
}

func (c *Core) after(actor, name string, delay time.Duration) {
	key := pass{actor, name}
	if c.passes[key] == nil {
		c.passes[key] = c.Process.Alarm(func() { c.run(key) })
	}

	c.passes[key].Wake(delay)
}

func (c *Core) run(pass pass) {
	api := store.Writer{Store: c.Store, Actor: pass.actor}

	switch cluster := store.Get[clusterv1.Cluster](c.Store, pass.name); {
	case pass.actor == garbageActor:
		api.CollectGarbage()
	case pass.actor == MachineActor:
		c.reconcileMachine(api, pass.name)
	case cluster == nil || reconcile.Paused(cluster, cluster):
	case pass.actor == ClusterActor:
		c.reconcileCluster(api, cluster)
	case pass.actor == PoolActor:
		for _, pool := range inCluster[clusterv1.MachineDeployment](c.Store, cluster.Name) {
			c.reconcilePool(api, cluster, pool)
		}
	case pass.actor == SetActor:
		for _, set := range inCluster[clusterv1.MachineSet](c.Store, cluster.Name) {
			c.reconcileSet(api, set)
		}
	case pass.actor == HealthActor:
		for _, check := range inCluster[clusterv1.MachineHealthCheck](c.Store, cluster.Name) {
			c.checkHealth(api, cluster, check)
		}
	}
}

// workload returns nil while core has no connection to the cluster.
func (c *Core) workload(cluster *clusterv1.Cluster) *fleet.Cluster {
	if !ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false) {
		return nil
	}

	reached, _ := c.Fleet.Reach(cluster.Spec.ControlPlaneEndpoint.Host)
	if reached != nil {
		delete(c.blindSince, cluster.Name)
	} else if c.blindSince[cluster.Name].IsZero() {
		c.blindSince[cluster.Name] = c.Loop.Now()
	}

	return reached
}

func (c *Core) machinesOf(cluster string) []*clusterv1.Machine {
	return store.All(c.Store, func(machine *clusterv1.Machine) bool { return machine.Spec.ClusterName == cluster })
}

func inCluster[T any, P reconcile.Object[T]](api *store.Store, cluster string) []P {
	return store.All(api, func(object P) bool { return reconcile.ClusterName(object) == cluster })
}

// optional is an object that may be nil.
type optional interface {
	comparable
	client.Object
}

// adopt makes one of core's objects the controller of another, in place of whoever made that.
func adopt[P optional](api store.Writer, object P, owner client.Object, kind string) {
	if object != *new(P) && !metav1.IsControlledBy(object, owner) {
		store.Edit(api, object, func(object P) {
			object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, clusterv1.GroupVersion.WithKind(kind))})
		})
	}
}
