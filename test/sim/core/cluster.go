package core

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/sim/store"
)

func (c *Core) reconcileCluster(api store.Writer, cluster *clusterv1.Cluster) {
	if !reconcile.Deleting(cluster) && !controllerutil.ContainsFinalizer(cluster, clusterv1.ClusterFinalizer) {
		store.Edit(api, cluster, func(cluster *clusterv1.Cluster) { controllerutil.AddFinalizer(cluster, clusterv1.ClusterFinalizer) })

		return
	}

	site := c.siteOf(cluster)
	controlPlane := store.Get[v1alpha1.ControlPlane](c.Store, cluster.Spec.ControlPlaneRef.Name)

	adopt(api, site.object, cluster, "Cluster")
	adopt(api, controlPlane, cluster, "Cluster")

	if reconcile.Deleting(cluster) {
		c.deleteCluster(api, cluster, site.object, controlPlane)
	} else if site.object != nil && controlPlane != nil {
		mirror(api, cluster, site, controlPlane)
		c.probe(api, cluster)
	}
}

// probeGrace is how long a cluster has not answered when its condition says so.
const probeGrace = 50 * time.Second

// probe keeps the condition only where a pool is autoscaled, since nothing else reads it.
func (c *Core) probe(api store.Writer, cluster *clusterv1.Cluster) {
	const condition = clusterv1.ClusterRemoteConnectionProbeCondition

	if !slices.ContainsFunc(inCluster[clusterv1.MachineDeployment](c.Store, cluster.Name), scaling.OptsIn) {
		return
	}

	var wait reconcile.Wait

	if c.workload(cluster) == nil {
		wait.Reason = clusterv1.ClusterRemoteConnectionProbeFailedReason

		if left := probeGrace - c.Loop.Since(c.blindSince[cluster.Name]); left > 0 {
			c.after(ClusterActor, cluster.Name, left)

			return
		}
	}

	if meta.IsStatusConditionTrue(cluster.Status.Conditions, condition) != wait.Done() {
		store.Edit(api, cluster, func(cluster *clusterv1.Cluster) {
			reconcile.SetCondition(&cluster.Status.Conditions, condition, wait, 0)
		})
	}
}

func mirror(api store.Writer, cluster *clusterv1.Cluster, site site, controlPlane *v1alpha1.ControlPlane) {
	known, endpoint := cluster.Status.Initialization, cluster.Spec.ControlPlaneEndpoint
	wasProvisioned, wasInitialised := ptr.Deref(known.InfrastructureProvisioned, false), ptr.Deref(known.ControlPlaneInitialized, false)
	provisioned := wasProvisioned || site.provisioned
	initialised := wasInitialised || controlPlane.Status.Initialization.ControlPlaneInitialized

	if provisioned {
		endpoint = cmp.Or(endpoint, site.endpoint)
	}

	if initialised {
		endpoint = cmp.Or(endpoint, controlPlane.Spec.ControlPlaneEndpoint)
	}

	if provisioned != wasProvisioned || initialised != wasInitialised || endpoint != cluster.Spec.ControlPlaneEndpoint {
		store.Edit(api, cluster, func(cluster *clusterv1.Cluster) {
			cluster.Spec.ControlPlaneEndpoint, cluster.Status.FailureDomains = endpoint, site.zones
			cluster.Status.Initialization = clusterv1.ClusterInitializationStatus{
				InfrastructureProvisioned: &provisioned, ControlPlaneInitialized: &initialised,
			}
		})
	}
}

// deleteCluster takes the workers first, then the control plane, then the infrastructure.
func (c *Core) deleteCluster(api store.Writer, cluster *clusterv1.Cluster, site client.Object, controlPlane *v1alpha1.ControlPlane) {
	pools := inCluster[clusterv1.MachineDeployment](c.Store, cluster.Name)
	for _, pool := range pools {
		api.Delete(pool)
	}

	isWorker := func(machine *clusterv1.Machine) bool { return !reconcile.IsControlPlane(machine) }

	switch {
	case len(pools) > 0 || slices.ContainsFunc(c.machinesOf(cluster.Name), isWorker):
	case controlPlane != nil:
		api.Delete(controlPlane)
	case site != nil:
		api.Delete(site)
	default:
		store.Edit(api, cluster, func(cluster *clusterv1.Cluster) { controllerutil.RemoveFinalizer(cluster, clusterv1.ClusterFinalizer) })
	}
}
