// Package overview sums a cluster up from its API objects: what each machine is doing, or waiting for.
package overview

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// The states of a cluster.
const (
	Ready    = "Ready"
	Starting = "Starting"
	NotReady = "NotReady"
	// NeedsNetwork is as far as a cluster comes until its user installs a pod network.
	NeedsNetwork = "NeedsNetwork"
	Paused       = "Paused"
	Deleting     = "Deleting"
)

// Cluster is a cluster as commands show it.
type Cluster struct {
	Name     string    `json:"name"`
	State    string    `json:"state"`
	Version  string    `json:"version,omitempty"`
	Endpoint string    `json:"endpoint,omitempty"`
	Created  time.Time `json:"created"`
	// Waits are what holds the cluster up as a whole.
	Waits []string `json:"waits,omitempty"`
	// Note is worth knowing, and holds nothing up.
	Note     string    `json:"note,omitempty"`
	Pools    []Pool    `json:"pools"`
	Machines []Machine `json:"machines"`
}

// Pool is a control plane or a MachineDeployment.
type Pool struct {
	Name string `json:"name"`
	// Object names the ControlPlane or the MachineDeployment.
	Object  string `json:"object"`
	Version string `json:"version"`
	Desired int32  `json:"desired"`
	Current int32  `json:"current"`
	Ready   int32  `json:"ready"`
	// Settled is true when there are as many machines as desired, and each has come as far as it can.
	Settled bool `json:"settled"`
	// Wait is why machines are not being made.
	Wait string `json:"wait,omitempty"`
}

// Kinds are those that Read reads.
func Kinds() []client.Object {
	return []client.Object{
		&clusterv1.Cluster{}, &clusterv1.MachineDeployment{}, &clusterv1.Machine{},
		&v1alpha1.ControlPlane{}, &v1alpha1.HostCluster{}, &v1alpha1.HostMachine{}, &v1alpha1.NodeBootstrap{}, &v1alpha1.Host{},
	}
}

// Objects are those of one cluster. ControlPlane and Site may be nil.
type Objects struct {
	Cluster      *clusterv1.Cluster
	ControlPlane *v1alpha1.ControlPlane
	Site         *v1alpha1.HostCluster
	Deployments  clusterv1.MachineDeploymentList
	Machines     clusterv1.MachineList
	HostMachines v1alpha1.HostMachineList
	Bootstraps   v1alpha1.NodeBootstrapList
	Hosts        v1alpha1.HostList
}

// Read sums up a cluster.
func Read(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) (Cluster, error) {
	var (
		objects                  = Objects{Cluster: cluster}
		own                      = reconcile.InCluster(cluster.Namespace, cluster.Name)
		controlPlaneErr, siteErr error
	)

	siteName := reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind)
	objects.ControlPlane, controlPlaneErr = reconcile.ControlPlaneOf(ctx, reader, cluster)
	objects.Site, siteErr = reconcile.Find[v1alpha1.HostCluster](ctx, reader, cluster.Namespace, siteName)

	err := errors.Join(controlPlaneErr, siteErr,
		reader.List(ctx, &objects.Deployments, own...),
		reader.List(ctx, &objects.Machines, own...),
		reader.List(ctx, &objects.HostMachines, own...),
		reader.List(ctx, &objects.Bootstraps, own...),
		reader.List(ctx, &objects.Hosts, client.InNamespace(cluster.Namespace)),
	)

	return objects.Summary(), err
}

// Summary sums the objects up.
func (o *Objects) Summary() Cluster {
	cluster := Cluster{Name: o.Cluster.Name, Created: o.Cluster.CreationTimestamp.Time, Pools: []Pool{}, Machines: o.machines()}

	if endpoint := o.Cluster.Spec.ControlPlaneEndpoint; endpoint.IsValid() {
		cluster.Endpoint = "https://" + endpoint.String()
	}

	if controlPlane := o.ControlPlane; controlPlane != nil {
		cluster.Version = cmp.Or(controlPlane.Status.Version, controlPlane.Spec.Version)
		cluster.addPool(Pool{
			Name: v1alpha1.ControlPlanePool, Object: controlPlane.Name,
			Version: cluster.Version, Desired: ptr.Deref(controlPlane.Spec.Replicas, 1),
		})
	}

	slices.SortFunc(o.Deployments.Items, func(a, b clusterv1.MachineDeployment) int { return strings.Compare(a.Name, b.Name) })

	for _, deployment := range o.Deployments.Items {
		cluster.addPool(Pool{
			Name: PoolName(o.Cluster.Name, deployment.Name), Object: deployment.Name,
			Version: deployment.Spec.Template.Spec.Version, Desired: ptr.Deref(deployment.Spec.Replicas, 0),
			Wait: blocked(deployment.Status.Conditions),
		})
	}

	cluster.Waits = o.waits()
	cluster.State = o.state(cluster)

	if o.ControlPlane != nil && o.ControlPlane.Initialised() {
		cluster.Note = reconcile.WaitOf(o.ControlPlane.Status.Conditions, clusterv1.MachineUpToDateCondition).Message
	}

	return cluster
}

// PoolName returns the name of the pool that a MachineDeployment is.
func PoolName(cluster, deployment string) string { return strings.TrimPrefix(deployment, cluster+"-") }

func (c *Cluster) addPool(pool Pool) {
	var arrived int32

	for _, machine := range c.Machines {
		if machine.Pool != pool.Name {
			continue
		}

		pool.Current++

		if machine.State == Running {
			pool.Ready++
		}

		if machine.State == Running || machine.State == NeedsNetwork {
			arrived++
		}
	}

	pool.Settled = pool.Current == pool.Desired && arrived == pool.Desired
	c.Pools = append(c.Pools, pool)
}

// blocked returns what Cluster API says keeps it from making machines.
func blocked(conditions []metav1.Condition) string {
	for _, condition := range conditions {
		if condition.Type == clusterv1.MachineDeploymentScalingUpCondition && strings.Contains(condition.Message, "blocked") {
			return condition.Message
		}
	}

	return ""
}

func (o *Objects) waits() []string {
	var waits []string

	if reconcile.Paused(o.Cluster, o.Cluster) {
		waits = append(waits, "The cluster is paused: nothing is made or deleted until its spec.paused, or its annotation, is removed.")
	} else if reconcile.Deleting(o.Cluster) && len(o.Machines.Items) == 0 {
		waits = append(waits, message(o.Cluster.Status.Conditions, clusterv1.ClusterDeletingCondition))
	}

	if o.Site != nil {
		waits = append(waits, reconcile.WaitOf(o.Site.Status.Conditions, v1alpha1.HostsClaimedCondition).Message)
	} else if name := reconcile.NameIn(o.Cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind); name != "" && !reconcile.Deleting(o.Cluster) {
		waits = append(waits, "The HostCluster "+name+" does not exist.")
	}

	if o.ControlPlane != nil {
		// The machines speak for themselves.
		if wait := o.controlPlaneWait(); !slices.Contains([]string{"WaitingForCluster", "Initialising", "MachineNotReady", "Deleting"}, wait.Reason) {
			waits = append(waits, wait.Message)
		}

		if o.controlPlaneWait().Done() {
			waits = append(waits, reconcile.WaitOf(o.ControlPlane.Status.Conditions, v1alpha1.NetworkReadyCondition).Message)
		}
	} else if name := reconcile.NameIn(o.Cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind); name != "" && !reconcile.Deleting(o.Cluster) {
		waits = append(waits, "The ControlPlane "+name+" does not exist.")
	}

	return slices.DeleteFunc(waits, func(wait string) bool { return wait == "" })
}

func (o *Objects) controlPlaneWait() reconcile.Wait {
	return reconcile.WaitOf(o.ControlPlane.Status.Conditions, v1alpha1.ReadyCondition)
}

func (o *Objects) state(cluster Cluster) string {
	settled := len(cluster.Waits) == 0 && !slices.ContainsFunc(cluster.Pools, func(pool Pool) bool { return !pool.Settled })

	switch {
	case reconcile.Deleting(o.Cluster):
		return Deleting
	case reconcile.Paused(o.Cluster, o.Cluster):
		return Paused
	case !ptr.Deref(o.Cluster.Status.Initialization.ControlPlaneInitialized, false):
		return Starting
	case settled && slices.ContainsFunc(cluster.Machines, func(machine Machine) bool { return machine.State == NeedsNetwork }):
		return NeedsNetwork
	case settled && (o.ControlPlane == nil || o.controlPlaneWait().Done()):
		return Ready
	default:
		return NotReady
	}
}
