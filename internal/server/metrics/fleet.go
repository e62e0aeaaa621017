package metrics

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/version"
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("hostler_"+name, help, labels, nil)
}

// Prometheus gives the label namespace to the pod that it scrapes, so an object's is object_namespace.
const namespace = "object_namespace"

var (
	buildInfo        = gauge("build_info", "Always 1.", "version")
	leads            = gauge("leader", "Whether this server's controllers run.")
	hostsByState     = gauge("hosts", "Hosts in each state.", namespace, "state")
	clusterAvailable = gauge("cluster_available", "Whether Cluster API calls the cluster available.", namespace, "cluster")
	clusterPaused    = gauge("cluster_paused", "Whether the cluster is paused.", namespace, "cluster")
	poolDesired      = gauge("pool_desired_machines", "Machines that a pool should have.", namespace, "cluster", "pool")
	poolReady        = gauge("pool_ready_machines", "Machines of a pool that are ready.", namespace, "cluster", "pool")
	etcdHealthy      = gauge("etcd_healthy_voters", "Voting members of etcd that are healthy.", namespace, "cluster")
	etcdVoters       = gauge("etcd_voters", "Voting members on record.", namespace, "cluster")
	etcdAlarms       = gauge("etcd_alarms", "Alarms that etcd has raised.", namespace, "cluster")
	etcdSize         = gauge("etcd_database_bytes", "The size of etcd's database.", namespace, "cluster")
	lastSnapshot     = gauge("etcd_last_snapshot_timestamp_seconds", "When the newest stored snapshot was taken, or else when the cluster was made.",
		namespace, "cluster")
	certificateExpiry = gauge("certificate_expiry_timestamp_seconds", "When the first of kubeadm's certificates expires.", namespace, "cluster")
	configDegraded    = gauge("config_degraded_machines", "Machines on which a configuration failed.", namespace, "pool")
	waitingSince      = gauge("waiting_since_timestamp_seconds", "Since when an object has not been Ready, and why not.",
		namespace, "kind", "name", "reason")
)

var hostStates = []v1alpha1.HostState{
	v1alpha1.HostFree, v1alpha1.HostClaimed, v1alpha1.HostReleasing,
	v1alpha1.HostUnfit, v1alpha1.HostLost, v1alpha1.HostQuarantined, v1alpha1.HostMaintenance,
}

// fleet is one scrape. Its objects are shared with the cache.
type fleet struct {
	leads         bool
	hosts         v1alpha1.HostList
	clusters      clusterv1.ClusterList
	pools         clusterv1.MachineDeploymentList
	controlPlanes v1alpha1.ControlPlaneList
	snapshots     v1alpha1.EtcdSnapshotList
	configs       v1alpha1.NodeConfigPoolList
	hostMachines  v1alpha1.HostMachineList
	instances     v1alpha1.EC2MachineList
	sites         v1alpha1.EC2ClusterList
}

func observe(ctx context.Context, sources Sources) (_ *fleet, err error) {
	f := &fleet{leads: sources.Leads()}

	for _, list := range []client.ObjectList{
		&f.hosts, &f.clusters, &f.pools, &f.controlPlanes, &f.snapshots, &f.configs, &f.hostMachines, &f.instances, &f.sites,
	} {
		err = errors.Join(err, sources.Cache.List(ctx, list, client.UnsafeDisableDeepCopy))
	}

	return f, err
}

type samples chan<- prometheus.Metric

func (s samples) add(of *prometheus.Desc, value int64, labels ...string) {
	s <- prometheus.MustNewConstMetric(of, prometheus.GaugeValue, float64(value), labels...)
}

func (s samples) addWait(kind string, object metav1.ObjectMeta, conditions []metav1.Condition) {
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ReadyCondition); ready != nil && ready.Status == metav1.ConditionFalse {
		s.add(waitingSince, ready.LastTransitionTime.Unix(), object.Namespace, kind, object.Name, ready.Reason)
	}
}

func oneIf(condition bool) int64 { return map[bool]int64{true: 1}[condition] }

func count(replicas *int32) int64 { return int64(ptr.Deref(replicas, 0)) }

// Describe leaves the collector unchecked, since its series come and go.
func (*fleet) Describe(chan<- *prometheus.Desc) {}

func (f *fleet) Collect(into chan<- prometheus.Metric) {
	out := samples(into)
	out.add(buildInfo, 1, version.String())
	out.add(leads, oneIf(f.leads))

	f.collectHosts(out)
	f.collectControlPlanes(out)
	f.collectWaits(out)

	for i := range f.clusters.Items {
		cluster := &f.clusters.Items[i]
		available := meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.AvailableCondition)
		out.add(clusterAvailable, oneIf(available), cluster.Namespace, cluster.Name)
		out.add(clusterPaused, oneIf(reconcile.Paused(cluster, cluster)), cluster.Namespace, cluster.Name)
	}

	for _, pool := range f.pools.Items {
		out.add(poolDesired, count(pool.Spec.Replicas), pool.Namespace, pool.Spec.ClusterName, pool.Name)
		out.add(poolReady, count(pool.Status.ReadyReplicas), pool.Namespace, pool.Spec.ClusterName, pool.Name)
	}

	for _, pool := range f.configs.Items {
		out.add(configDegraded, int64(pool.Status.Degraded), pool.Namespace, pool.Name)
	}
}

func (f *fleet) collectHosts(out samples) {
	counts, expiries := map[string]map[v1alpha1.HostState]int64{}, map[client.ObjectKey]int64{}

	for i := range f.hosts.Items {
		host := &f.hosts.Items[i]
		if counts[host.Namespace] == nil {
			counts[host.Namespace] = map[v1alpha1.HostState]int64{}
		}

		counts[host.Namespace][host.Status.State]++

		claim, member := host.Spec.Claim, host.Status.Member
		if claim == nil || claim.Quarantine || claim.Release || member == nil || member.ClaimID != claim.ID || member.CertificatesExpire == nil {
			continue
		}

		cluster := client.ObjectKey{Namespace: host.Namespace, Name: claim.ClusterName}
		if nearest, found := expiries[cluster]; !found || member.CertificatesExpire.Unix() < nearest {
			expiries[cluster] = member.CertificatesExpire.Unix()
		}
	}

	for namespace, states := range counts {
		for _, state := range hostStates {
			out.add(hostsByState, states[state], namespace, string(state))
		}
	}

	for cluster, expiry := range expiries {
		out.add(certificateExpiry, expiry, cluster.Namespace, cluster.Name)
	}
}

func (f *fleet) collectControlPlanes(out samples) {
	taken := map[client.ObjectKey]int64{}

	for _, snapshot := range f.snapshots.Items {
		if spec := snapshot.Spec; spec.Stored != nil && spec.Attempt != nil {
			cluster := client.ObjectKey{Namespace: snapshot.Namespace, Name: spec.ClusterName}
			taken[cluster] = max(taken[cluster], spec.Attempt.Began.Unix())
		}
	}

	planes := map[client.ObjectKey]*v1alpha1.ControlPlane{}
	for i := range f.controlPlanes.Items {
		planes[client.ObjectKeyFromObject(&f.controlPlanes.Items[i])] = &f.controlPlanes.Items[i]
	}

	for i := range f.clusters.Items {
		cluster := client.ObjectKeyFromObject(&f.clusters.Items[i])
		name := reconcile.NameIn(f.clusters.Items[i].Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind)

		plane := planes[client.ObjectKey{Namespace: cluster.Namespace, Name: name}]
		if plane == nil {
			continue
		}

		etcd, healthy := ptr.Deref(plane.Status.Etcd, v1alpha1.EtcdStatus{}), int64(0)
		for _, member := range etcd.Members {
			healthy += oneIf(member.Healthy && !member.Learner)
		}

		out.add(etcdHealthy, healthy, cluster.Namespace, cluster.Name)
		out.add(etcdVoters, int64(len(plane.Voters())), cluster.Namespace, cluster.Name)
		out.add(etcdAlarms, int64(len(etcd.Alarms)), cluster.Namespace, cluster.Name)
		out.add(etcdSize, etcd.DatabaseSize.Value(), cluster.Namespace, cluster.Name)
		out.add(lastSnapshot, max(taken[cluster], plane.CreationTimestamp.Unix()), cluster.Namespace, cluster.Name)
	}
}

func (f *fleet) collectWaits(out samples) {
	for _, each := range f.controlPlanes.Items {
		out.addWait(v1alpha1.ControlPlaneKind, each.ObjectMeta, each.Status.Conditions)
	}

	for _, each := range f.hostMachines.Items {
		out.addWait(v1alpha1.HostMachineKind, each.ObjectMeta, each.Status.Conditions)
	}

	for _, each := range f.instances.Items {
		out.addWait(v1alpha1.EC2MachineKind, each.ObjectMeta, each.Status.Conditions)
	}

	for _, each := range f.sites.Items {
		out.addWait(v1alpha1.EC2ClusterKind, each.ObjectMeta, each.Status.Conditions)
	}

	for _, each := range f.configs.Items {
		out.addWait("NodeConfigPool", each.ObjectMeta, each.Status.Conditions)
	}

	for _, each := range f.snapshots.Items {
		out.addWait("EtcdSnapshot", each.ObjectMeta, each.Status.Conditions)
	}
}
