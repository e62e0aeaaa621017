package overview

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// ReadNamespace returns the objects of each cluster, by name, and every host. It lists each kind once, however many clusters
// there are. The objects share memory with the reader's cache, and must not be changed.
func ReadNamespace(ctx context.Context, reader client.Reader, namespace string) ([]*Objects, []v1alpha1.Host, error) {
	var (
		all           Objects
		clusters      clusterv1.ClusterList
		controlPlanes v1alpha1.ControlPlaneList
		sites         v1alpha1.HostClusterList
		awsSites      v1alpha1.EC2ClusterList
		err           error
	)

	for _, list := range []client.ObjectList{
		&clusters, &controlPlanes, &sites, &awsSites, &all.EC2Machines, &all.Deployments, &all.MachineSets, &all.Machines, &all.HealthChecks,
		&all.HostMachines, &all.Bootstraps, &all.Hosts, &all.ConfigPools, &all.Snapshots,
	} {
		err = errors.Join(err, reader.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy))
	}

	if err != nil {
		return nil, nil, err
	}

	var (
		ec2Machines, deployments = byCluster(all.EC2Machines.Items), byCluster(all.Deployments.Items)
		machines, healthChecks   = byCluster(all.Machines.Items), byCluster(all.HealthChecks.Items)
		hostMachines, bootstraps = byCluster(all.HostMachines.Items), byCluster(all.Bootstraps.Items)
		configPools, machineSets = byCluster(all.ConfigPools.Items), byCluster(all.MachineSets.Items)
		snapshots                = grouped(all.Snapshots.Items, func(snapshot *v1alpha1.EtcdSnapshot) string { return snapshot.Spec.ClusterName })
		hosts                    = grouped(all.Hosts.Items, claimant)

		controlPlaneNamed, siteNamed, awsSiteNamed = ByName(controlPlanes.Items), ByName(sites.Items), ByName(awsSites.Items)

		each []*Objects
	)

	for i := range clusters.Items {
		cluster, name := &clusters.Items[i], clusters.Items[i].Name
		own := &Objects{
			Cluster:      cluster,
			ControlPlane: controlPlaneNamed[reconcile.NameIn(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind)],
			Site:         siteNamed[reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind)],
			EC2Cluster:   awsSiteNamed[reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.EC2ClusterKind)],
		}

		own.EC2Machines.Items, own.Deployments.Items, own.Machines.Items = ec2Machines[name], deployments[name], machines[name]
		own.HealthChecks.Items, own.HostMachines.Items, own.Bootstraps.Items = healthChecks[name], hostMachines[name], bootstraps[name]
		own.ConfigPools.Items, own.Snapshots.Items, own.Hosts.Items = configPools[name], snapshots[name], hosts[name]
		own.MachineSets.Items = machineSets[name]

		each = append(each, own)
	}

	slices.SortFunc(each, func(a, b *Objects) int { return strings.Compare(a.Cluster.Name, b.Cluster.Name) })

	return each, all.Hosts.Items, nil
}

func claimant(host *v1alpha1.Host) string {
	return ptr.Deref(host.Spec.Claim, v1alpha1.Claim{}).ClusterName
}

func byCluster[T any, P reconcile.Object[T]](items []T) map[string][]T {
	return grouped(items, func(item P) string { return reconcile.ClusterName(item) })
}

func grouped[T any, P reconcile.Object[T]](items []T, key func(P) string) map[string][]T {
	groups := map[string][]T{}
	for i := range items {
		name := key(&items[i])
		groups[name] = append(groups[name], items[i])
	}

	return groups
}
