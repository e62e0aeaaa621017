package revision

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

const controlPlaneSuffix = "-" + v1alpha1.ControlPlanePool

// Pool is a cluster's control plane, or one of its MachineDeployments.
type Pool struct {
	// Name is that of its NodeConfigPool, and Short is what a NodeConfig calls it.
	Name, Short string
	Cluster     *clusterv1.Cluster
	// Deployment is nil for the control plane.
	Deployment *clusterv1.MachineDeployment
	// Site is nil for a cluster that has none. FindPool leaves it out.
	Site *v1alpha1.HostCluster
}

// PoolName returns the name of a machine's NodeConfigPool. It is empty for a machine in no pool.
func PoolName(machine *clusterv1.Machine) string {
	if reconcile.IsControlPlane(machine) {
		return ControlPlanePoolName(machine.Spec.ClusterName)
	}

	return machine.Labels[clusterv1.MachineDeploymentNameLabel]
}

// ControlPlanePoolName returns the name of the NodeConfigPool of a cluster's control plane.
func ControlPlanePoolName(cluster string) string { return cluster + controlPlaneSuffix }

// FindPool returns the pool that a NodeConfigPool's name stands for, or nil.
func FindPool(ctx context.Context, reader client.Reader, namespace, name string) (*Pool, error) {
	deployment, err := reconcile.Find[clusterv1.MachineDeployment](ctx, reader, namespace, name)
	if err != nil {
		return nil, err
	}

	clusterName, isControlPlane := strings.CutSuffix(name, controlPlaneSuffix)
	if deployment != nil {
		clusterName = deployment.Spec.ClusterName
	} else if !isControlPlane {
		return nil, nil
	}

	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, reader, namespace, clusterName)
	if cluster == nil {
		return nil, err
	}

	if pool, ours := poolOf(cluster, deployment); ours {
		return &pool, nil
	}

	return nil, nil
}

// Pools lists a cluster's pools, the control plane first.
func Pools(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) ([]Pool, error) {
	var (
		pools       []Pool
		deployments clusterv1.MachineDeploymentList
	)

	if pool, ours := poolOf(cluster, nil); ours {
		pools = append(pools, pool)
	}

	err := reader.List(ctx, &deployments, client.InNamespace(cluster.Namespace))
	slices.SortFunc(deployments.Items, func(a, b clusterv1.MachineDeployment) int { return strings.Compare(a.Name, b.Name) })

	for i := range deployments.Items {
		if pool, ours := poolOf(cluster, &deployments.Items[i]); ours {
			pools = append(pools, pool)
		}
	}

	site, siteErr := reconcile.Find[v1alpha1.HostCluster](ctx, reader, cluster.Namespace,
		reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind))
	for i := range pools {
		pools[i].Site = site
	}

	return pools, errors.Join(err, siteErr)
}

// poolOf also reports whether the pool is the cluster's, and run by Hostler's agents.
func poolOf(cluster *clusterv1.Cluster, deployment *clusterv1.MachineDeployment) (Pool, bool) {
	if deployment == nil {
		return Pool{Name: ControlPlanePoolName(cluster.Name), Short: v1alpha1.ControlPlanePool, Cluster: cluster},
			reconcile.RefersTo(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind)
	}

	short := cmp.Or(deployment.Labels[v1alpha1.PoolLabel], strings.TrimPrefix(deployment.Name, cluster.Name+"-"))
	bootstrap := deployment.Spec.Template.Spec.Bootstrap.ConfigRef

	return Pool{Name: deployment.Name, Short: short, Cluster: cluster, Deployment: deployment},
		deployment.Spec.ClusterName == cluster.Name && reconcile.RefersTo(bootstrap, v1alpha1.NodeBootstrapTemplateKind)
}

// Takes reports whether a NodeConfig is for this pool. It may give the pool's full name too.
func (p Pool) Takes(config *v1alpha1.NodeConfig) bool {
	pools := config.Spec.Pools

	return config.Namespace == p.Cluster.Namespace && config.Spec.ClusterName == p.Cluster.Name &&
		(len(pools) == 0 || slices.Contains(pools, p.Short) || slices.Contains(pools, p.Name))
}

// Fragments merges those of the NodeConfigs that are for this pool.
func (p Pool) Fragments(configs []v1alpha1.NodeConfig) ([]v1alpha1.Fragment, error) {
	var fragments []v1alpha1.Fragment

	for i := range configs {
		if p.Takes(&configs[i]) && !reconcile.Deleting(&configs[i]) {
			fragments = append(fragments, v1alpha1.Fragment{Name: configs[i].Name, NodeSettings: configs[i].Spec.NodeSettings})
		}
	}

	merged, err := Merge(fragments)

	for _, fragment := range merged {
		if proxy := fragment.Proxy; proxy != nil && (proxy.URL != "" || proxy.URLFrom != nil) {
			proxy.NoProxy = slices.Compact(slices.Sorted(slices.Values(append(proxy.NoProxy, p.ownRanges()...))))
		}
	}

	return merged, err
}
