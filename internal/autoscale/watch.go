package autoscale

import (
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/plan"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// Watches implements reconcile.Controller. A pass reads the whole cluster, so each kind wakes it only for what bears on that.
func (c *Controller) Watches() []reconcile.Watch {
	return []reconcile.Watch{
		reconcile.Itself(&clusterv1.Cluster{}, reconcile.ChangesOf(bearingOfCluster)),
		reconcile.Itself(&v1alpha1.DisruptionBudget{}),
		reconcile.On(func(_ context.Context, pool *clusterv1.MachineDeployment) reconcile.Requests {
			return reconcile.Request(pool.Namespace, pool.Spec.ClusterName)
		}, reconcile.ChangesOf(bearingOfPool)),
		reconcile.On(func(ctx context.Context, pool *clusterv1.MachineDeployment) reconcile.Requests {
			// The hosts that one cluster no longer counts on are free for the others.
			return c.scaledNear(ctx, pool)
		}, reconcile.ChangesOf(wantedHosts)),
		reconcile.OnAny(&clusterv1.MachineSet{}, inItsCluster, reconcile.ChangesOf(bearingOfSet)),
		reconcile.OnAny(&clusterv1.Machine{}, inItsCluster, reconcile.ChangesOf(bearingOfMachine)),
		reconcile.On(func(ctx context.Context, secret *corev1.Secret) reconcile.Requests {
			if secret.Labels[v1alpha1.PurposeLabel] != v1alpha1.PurposeKubeconfig {
				return nil
			}

			return inItsCluster(ctx, secret)
		}),
		reconcile.OnAny(&v1alpha1.NodeConfigPool{}, inItsCluster, reconcile.ChangesOf(arrivalRevision)),
		reconcile.OnAny(&v1alpha1.NodeConfigRevision{}, inItsCluster),
		reconcile.OnAny(&v1alpha1.Host{}, c.scaledNear, reconcile.ChangesOf(bearingOfHost)),
		reconcile.OnAny(&v1alpha1.HostCluster{}, c.scaledNear, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.HostMachineTemplate{}, c.scaledNear, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.EC2MachineTemplate{}, c.scaledNear),
		reconcile.OnAny(&v1alpha1.EC2Machine{}, inItsCluster, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.NodeBootstrapTemplate{}, c.scaledNear, reconcile.SpecChanges()),
		reconcile.OnAny(&v1alpha1.Bundle{}, c.scaledNear),
		reconcile.OnAny(&coordinationv1.Lease{}, c.scaledNear, reconcile.GatewayChanges(c.Clock)),
	}
}

func inItsCluster(_ context.Context, object client.Object) reconcile.Requests {
	return reconcile.Request(object.GetNamespace(), reconcile.ClusterName(object))
}

// scaledNear wakes the clusters with autoscaled pools that an object may concern.
func (c *Controller) scaledNear(ctx context.Context, cause client.Object) (requests reconcile.Requests) {
	var pools clusterv1.MachineDeploymentList

	if err := c.Client.List(ctx, &pools, reconcile.Concerned(cause), client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the pools that an event concerns")
	}

	for i := range pools.Items {
		if pool := &pools.Items[i]; scaling.OptsIn(pool) {
			requests = append(requests, reconcile.Request(pool.Namespace, pool.Spec.ClusterName)...)
		}
	}

	return slices.Compact(requests)
}

type clusterBearing struct {
	Generation  int64
	Annotations map[string]string
	Probe       *metav1.Condition
}

func bearingOfCluster(cluster *clusterv1.Cluster) clusterBearing {
	return clusterBearing{
		cluster.Generation, cluster.Annotations, meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition),
	}
}

type poolBearing struct {
	Generation       int64
	Annotations      map[string]string
	Seen, RollingOut bool
	Autoscaling      *metav1.Condition
	ScalingUp        bool
}

func bearingOfPool(pool *clusterv1.MachineDeployment) poolBearing {
	conditions := pool.Status.Conditions

	return poolBearing{
		pool.Generation, pool.Annotations, seenSpec(pool),
		meta.IsStatusConditionTrue(conditions, clusterv1.MachineDeploymentRollingOutCondition),
		meta.FindStatusCondition(conditions, v1alpha1.AutoscalingCondition),
		meta.IsStatusConditionTrue(conditions, clusterv1.MachineDeploymentScalingUpCondition),
	}
}

type setBearing struct {
	Generation int64
	Behind     bool
}

func bearingOfSet(set *clusterv1.MachineSet) setBearing {
	return setBearing{set.Generation, behind(set)}
}

func wantedHosts(pool *clusterv1.MachineDeployment) []string {
	record, _ := scaling.RecordOf(pool)

	return record.Hosts
}

type machineBearing struct {
	ProviderID, Hook, Node, Failure string
	Deleting, Seen, Gone, Down, Up  bool
	Needed                          *metav1.Condition
}

func bearingOfMachine(machine *clusterv1.Machine) machineBearing {
	conditions := machine.Status.Conditions

	return machineBearing{
		machine.Spec.ProviderID, machine.Annotations[v1alpha1.RemovalHook], machine.Status.NodeRef.Name, plan.Failure(machine).Reason,
		reconcile.Deleting(machine), seenDeleting(machine), reconcile.PastHooks(machine), disruption.Down(machine),
		meta.IsStatusConditionTrue(conditions, clusterv1.MachineNodeReadyCondition), meta.FindStatusCondition(conditions, v1alpha1.NeededCondition),
	}
}

type hostBearing struct {
	Holder     string
	Connection *v1alpha1.Connection
	// Free is left empty for a host that is claimed.
	Free freeBearing
}

type freeBearing struct {
	Labels, Annotations map[string]string
	Facts               v1alpha1.Facts
	Problems            []v1alpha1.Problem
	Busy                bool
}

func bearingOfHost(host *v1alpha1.Host) hostBearing {
	if claim := host.Spec.Claim; claim != nil {
		return hostBearing{Holder: claim.ID, Connection: host.Status.Connection}
	}

	return hostBearing{Connection: host.Status.Connection, Free: freeBearing{
		host.Labels, host.Annotations, host.Status.Facts, host.Status.Problems,
		host.Status.Work != nil || host.Spec.Maintenance != nil || reconcile.Deleting(host),
	}}
}
