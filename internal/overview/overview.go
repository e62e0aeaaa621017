// Package overview sums a cluster up from its API objects: what each machine is doing, or waiting for.
package overview

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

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
	Upgrading    = "Upgrading"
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

	VirtualIP string `json:"virtualIP,omitempty"`
	// VirtualIPHolder names a host.
	VirtualIPHolder string       `json:"virtualIPHolder,omitempty"`
	CNI             v1alpha1.CNI `json:"cni,omitempty"`
	// AWS is nil unless the cluster has an EC2Cluster.
	AWS *AWS `json:"aws,omitempty"`
	// Etcd is nil until the cluster has started.
	Etcd *Etcd `json:"etcd,omitempty"`

	// Certificates is nil until a member has reported on its own.
	Certificates *Certificates `json:"certificates,omitempty"`
	// Snapshots is nil until the cluster has started.
	Snapshots *Snapshots `json:"snapshots,omitempty"`

	// Waits are what holds the cluster up as a whole.
	Waits []string `json:"waits,omitempty"`
	// Note is worth knowing, and holds nothing up.
	Note     string    `json:"note,omitempty"`
	Pools    []Pool    `json:"pools"`
	Machines []Machine `json:"machines"`
}

// Kinds are those that Read reads.
func Kinds() []client.Object {
	return []client.Object{
		&clusterv1.Cluster{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineSet{}, &clusterv1.Machine{}, &clusterv1.MachineHealthCheck{},
		&v1alpha1.ControlPlane{}, &v1alpha1.HostCluster{}, &v1alpha1.HostMachine{}, &v1alpha1.NodeBootstrap{}, &v1alpha1.Host{},
		&v1alpha1.NodeConfigPool{}, &v1alpha1.EC2Cluster{}, &v1alpha1.EC2Machine{}, &v1alpha1.EtcdSnapshot{},
	}
}

// Objects are those of one cluster. ControlPlane, Site and EC2Cluster may be nil.
type Objects struct {
	Cluster      *clusterv1.Cluster
	ControlPlane *v1alpha1.ControlPlane
	Site         *v1alpha1.HostCluster
	EC2Cluster   *v1alpha1.EC2Cluster
	EC2Machines  v1alpha1.EC2MachineList
	Deployments  clusterv1.MachineDeploymentList
	MachineSets  clusterv1.MachineSetList
	Machines     clusterv1.MachineList
	HealthChecks clusterv1.MachineHealthCheckList
	HostMachines v1alpha1.HostMachineList
	Bootstraps   v1alpha1.NodeBootstrapList
	Hosts        v1alpha1.HostList
	ConfigPools  v1alpha1.NodeConfigPoolList
	Snapshots    v1alpha1.EtcdSnapshotList
}

// Read sums up a cluster.
func Read(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) (Cluster, error) {
	var (
		objects                          = Objects{Cluster: cluster}
		own                              = reconcile.InCluster(cluster.Namespace, cluster.Name)
		controlPlaneErr, siteErr, awsErr error
	)

	siteName := reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind)
	objects.ControlPlane, controlPlaneErr = reconcile.ControlPlaneOf(ctx, reader, cluster)
	objects.Site, siteErr = reconcile.Find[v1alpha1.HostCluster](ctx, reader, cluster.Namespace, siteName)
	awsName := reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.EC2ClusterKind)
	objects.EC2Cluster, awsErr = reconcile.Find[v1alpha1.EC2Cluster](ctx, reader, cluster.Namespace, awsName)

	err := errors.Join(controlPlaneErr, siteErr, awsErr,
		reader.List(ctx, &objects.EC2Machines, own...),
		reader.List(ctx, &objects.Deployments, own...),
		reader.List(ctx, &objects.MachineSets, own...),
		reader.List(ctx, &objects.Machines, own...),
		reader.List(ctx, &objects.HealthChecks, own...),
		reader.List(ctx, &objects.HostMachines, own...),
		reader.List(ctx, &objects.Bootstraps, own...),
		reader.List(ctx, &objects.ConfigPools, own...),
		reader.List(ctx, &objects.Snapshots, client.InNamespace(cluster.Namespace)),
		reader.List(ctx, &objects.Hosts, client.InNamespace(cluster.Namespace)),
	)

	return objects.Summary(), err
}

// Summary sums the objects up.
func (o *Objects) Summary() Cluster {
	cluster := Cluster{Name: o.Cluster.Name, Created: o.Cluster.CreationTimestamp.Time, Pools: []Pool{}, Machines: o.machines(), AWS: o.aws()}

	if endpoint := o.Cluster.Spec.ControlPlaneEndpoint; endpoint.IsValid() {
		cluster.Endpoint = "https://" + endpoint.String()
	}

	if o.Site != nil {
		cluster.VirtualIP = o.Site.Spec.VirtualIP
	}

	if controlPlane := o.ControlPlane; controlPlane != nil {
		pool := o.controlPlanePool(cluster.Machines)

		cluster.Version, cluster.CNI, cluster.Pools = pool.Version, controlPlane.Spec.CNI, append(cluster.Pools, pool)
		cluster.VirtualIPHolder, cluster.Etcd = controlPlane.Status.VirtualIPHolder, etcdOf(controlPlane, cluster.Machines)
		cluster.Certificates, cluster.Snapshots = o.certificates(), o.snapshots()
	}

	slices.SortFunc(o.Deployments.Items, func(a, b clusterv1.MachineDeployment) int { return strings.Compare(a.Name, b.Name) })

	for i := range o.Deployments.Items {
		cluster.Pools = append(cluster.Pools, o.workerPool(&o.Deployments.Items[i], cluster.Machines))
	}

	cluster.Waits, cluster.Note = o.waits(), o.note(cluster.Machines)
	cluster.State = o.state(cluster)

	return cluster
}

func (o *Objects) note(machines []Machine) string {
	var notes []string

	if o.ControlPlane != nil && o.ControlPlane.Initialised() {
		if currency := reconcile.WaitOf(o.ControlPlane.Status.Conditions, clusterv1.MachineUpToDateCondition); !currency.Done() {
			notes = append(notes, currency.Message)
		}
	}

	for _, machine := range machines {
		if machine.Lingers {
			notes = append(notes, machine.Lingering())
		}
	}

	return strings.Join(notes, "\n")
}

func (o *Objects) waits() []string {
	var waits []string

	if _, restored := o.Cluster.Annotations[v1alpha1.RestoredAnnotation]; restored && reconcile.Paused(o.Cluster, o.Cluster) {
		waits = append(waits, "The server was restored from a backup, and the cluster is paused until you run `hostler server settle`.")
	} else if reconcile.Paused(o.Cluster, o.Cluster) {
		waits = append(waits, "The cluster is paused: nothing is made or deleted until its spec.paused, or its annotation, is removed.")
	} else if reconcile.Deleting(o.Cluster) && len(o.Machines.Items) == 0 && o.EC2Cluster == nil {
		waits = append(waits, message(o.Cluster.Status.Conditions, clusterv1.ClusterDeletingCondition))
	}

	switch site := o.Cluster.Spec.InfrastructureRef; {
	case o.Site != nil:
		waits = append(waits, reconcile.WaitOf(o.Site.Status.Conditions, v1alpha1.HostsClaimedCondition).Message)
	case o.EC2Cluster != nil:
		waits = append(waits, o.awsWaits()...)
	case site.APIGroup == v1alpha1.GroupVersion.Group && !reconcile.Deleting(o.Cluster):
		waits = append(waits, "The "+site.Kind+" "+site.Name+" does not exist.")
	}

	if o.ControlPlane != nil {
		// The machines speak for themselves.
		echoes := []string{"WaitingForCluster", "Initialising", machineNotReadyReason, "Deleting"}
		if o.EC2Cluster != nil {
			echoes = append(echoes, "WaitingForInfrastructure")
		}

		if wait := o.controlPlaneWait(); !slices.Contains(echoes, wait.Reason) {
			waits = append(waits, wait.Message)
		}

		if o.controlPlaneWait().Done() {
			waits = append(waits, reconcile.WaitOf(o.ControlPlane.Status.Conditions, v1alpha1.NetworkReadyCondition).Message)
		}
	} else if name := reconcile.NameIn(o.Cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind); name != "" && !reconcile.Deleting(o.Cluster) {
		waits = append(waits, "The ControlPlane "+name+" does not exist.")
	}

	waits = append(waits, o.upgradeWait().Message)

	return slices.DeleteFunc(waits, func(wait string) bool { return wait == "" })
}

func (o *Objects) upgradeWait() reconcile.Wait {
	if reconcile.Deleting(o.Cluster) {
		return reconcile.Wait{}
	}

	return reconcile.WaitOf(o.Cluster.Status.Conditions, v1alpha1.UpgradedCondition)
}

func (o *Objects) controlPlaneWait() reconcile.Wait {
	return reconcile.WaitOf(o.ControlPlane.Status.Conditions, v1alpha1.ReadyCondition)
}

func (o *Objects) state(cluster Cluster) string {
	settled := len(cluster.Waits) == 0 && !slices.ContainsFunc(cluster.Pools, func(pool Pool) bool { return !pool.sound() })

	switch {
	case reconcile.Deleting(o.Cluster):
		return Deleting
	case reconcile.Paused(o.Cluster, o.Cluster):
		return Paused
	case !ptr.Deref(o.Cluster.Status.Initialization.ControlPlaneInitialized, false):
		return Starting
	case !o.upgradeWait().Done() && o.ControlPlane != nil && o.ControlPlane.Rebuilding() == nil:
		return Upgrading
	case settled && slices.ContainsFunc(cluster.Machines, func(machine Machine) bool { return machine.State == NeedsNetwork }):
		return NeedsNetwork
	case settled && (o.ControlPlane == nil || o.controlPlaneWait().Done()):
		return Ready
	default:
		return NotReady
	}
}
