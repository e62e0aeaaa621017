package upgrade

import (
	"context"
	"errors"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// State is what one pass knows of a cluster. Its lists are shared with the cache, and must not be changed.
type State struct {
	Cluster      *clusterv1.Cluster
	ControlPlane *v1alpha1.ControlPlane
	Pools        []clusterv1.MachineDeployment
	Budget       disruption.Budget
	// Nodes have the members first.
	Nodes []Node

	// These are left to the caller. Snapshot is the one that the record names, and may be nil.
	Bundles  []v1alpha1.Bundle
	Snapshot *v1alpha1.EtcdSnapshot
}

// Node is a Machine that stays, and whose host has joined.
type Node struct {
	Machine *clusterv1.Machine
	Host    *v1alpha1.Host
}

// Observe returns nil for a cluster that has not started under a ControlPlane of Hostler's. The options narrow the list of Hosts.
func Observe(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster, options ...client.ListOption) (*State, error) {
	controlPlane, err := reconcile.ControlPlaneOf(ctx, reader, cluster)
	if controlPlane == nil || !controlPlane.Initialised() {
		return nil, err
	}

	var (
		pools clusterv1.MachineDeploymentList
		hosts v1alpha1.HostList
	)

	budget, err := disruption.Observe(ctx, reader, cluster)
	err = errors.Join(err,
		reader.List(ctx, &pools, append(reconcile.InCluster(cluster.Namespace, cluster.Name), client.UnsafeDisableDeepCopy)...),
		reader.List(ctx, &hosts, append(options, client.InNamespace(cluster.Namespace), client.UnsafeDisableDeepCopy)...),
	)

	byMachine := make(map[string]*v1alpha1.Host, len(hosts.Items))

	for i := range hosts.Items {
		if host := &hosts.Items[i]; host.Spec.Claim != nil {
			byMachine[host.Spec.Claim.MachineName+" "+host.Spec.Claim.ProviderID] = host
		}
	}

	var members, workers []Node

	for _, machine := range budget.Machines {
		switch node := (Node{machine, byMachine[machine.Name+" "+machine.Spec.ProviderID]}); {
		case !node.serves():
		case node.member():
			members = append(members, node)
		default:
			workers = append(workers, node)
		}
	}

	return &State{Cluster: cluster, ControlPlane: controlPlane, Pools: pools.Items, Budget: budget, Nodes: append(members, workers...)}, err
}

func (n Node) serves() bool {
	return n.Machine != nil && n.Host != nil && n.Host.Software().Version != "" && !reconcile.Deleting(n.Machine) &&
		!n.Host.Spec.Claim.Release && !n.Host.Spec.Claim.Quarantine && providerid.Equal(n.Host.Spec.Claim.ProviderID, n.Machine.Spec.ProviderID)
}

func (n Node) member() bool    { return reconcile.IsControlPlane(n.Machine) }
func (n Node) connected() bool { return n.Host.Status.Connection != nil }

// Version is the one that the node runs.
func (n Node) Version() string { return n.Host.Software().Version }

// asked is empty for a host that is asked for nothing.
func (n Node) asked() v1alpha1.HostUpgrade {
	if asked := n.Host.Spec.Claim.Upgrade; asked != nil {
		return *asked
	}

	return v1alpha1.HostUpgrade{}
}

// ended reports whether the agent is finished with the order that it has.
func (n Node) ended() bool {
	return n.asked().Order != "" && n.asked().Order == n.Host.Software().Ended
}

func (n Node) failed() bool { return n.ended() && n.Host.Software().Failure != "" }

// committed reports whether the Machine has a version that its node has not.
func (n Node) committed() bool { return versions.Less(n.Version(), n.Machine.Spec.Version) }

// HalfUpgraded reports whether the node's last try has failed, whatever it is asked for by now. It stays cordoned until one succeeds.
func (n Node) HalfUpgraded() bool { return n.committed() && n.Host.Software().Failure != "" }

// PoolOf returns the pool of a worker, or nil.
func (s *State) PoolOf(machine *clusterv1.Machine) *clusterv1.MachineDeployment {
	name := machine.Labels[clusterv1.MachineDeploymentNameLabel]
	if index := slices.IndexFunc(s.Pools, func(pool clusterv1.MachineDeployment) bool { return pool.Name == name }); index >= 0 {
		return &s.Pools[index]
	}

	return nil
}

// target returns the version that a node is to get in place, or nothing.
func (s *State) target(node Node) (target string) {
	switch record, pool := s.ControlPlane.Spec.Upgrade, s.PoolOf(node.Machine); {
	case node.member() && record != nil && (node.committed() || versions.MembersInPlace(s.ControlPlane)):
		target = record.To
	case node.committed() && pool != nil && versions.LaterPatch(node.Machine.Spec.Version, versions.Wanted(pool)):
		// Cluster API gives a Machine no other version before it has this one, which may be why it has failed.
		target = versions.Wanted(pool)
	case node.committed():
		target = node.Machine.Spec.Version
	case pool != nil && versions.WorkersInPlace(pool):
		target = pool.Spec.Template.Spec.Version
	}

	if !versions.Less(node.Version(), target) {
		return ""
	}

	return target
}

func (s *State) bundle(version string, host *v1alpha1.Host) (*v1alpha1.Bundle, reconcile.Wait) {
	architecture := host.Status.Facts.Architecture
	name := v1alpha1.BundleName(version, architecture)

	if index := slices.IndexFunc(s.Bundles, func(bundle v1alpha1.Bundle) bool { return bundle.Name == name }); index >= 0 {
		return &s.Bundles[index], reconcile.Wait{}
	}

	return nil, reconcile.Waitf("MissingBundle", "%s needs a bundle that the server lacks. Run `hostler bundle build --version %s --arch %s`.",
		host.Name, version, architecture)
}

// CheckBundles says which bundle of a version is missing. Even a node that keeps its own version needs the new kube-proxy.
func (s *State) CheckBundles(version string, nodes []Node) reconcile.Wait {
	for _, node := range nodes {
		if _, wait := s.bundle(version, node.Host); !wait.Done() {
			return wait
		}
	}

	return reconcile.Wait{}
}
