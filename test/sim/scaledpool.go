package sim

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/cli/blueprint"
	"hostler.dev/hostler/test/fixture"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/store"
)

// The autoscaled pools, by falling priority. The first takes no host in the zone z, and the second is on EC2.
const (
	Preferred = "preferred"
	Burst     = "burst"
	Fallback  = "fallback"
)

// Deadlines of the autoscaled pools. A new machine may have to reboot, which takes up to six minutes.
const (
	ScaleDownAfter = time.Minute
	RegisterWithin = 9 * time.Minute
)

// AddPool does what `hostler pool add --min --max` does.
func (c *Cluster) AddPool(name string, least, most int) {
	flags := blueprint.Pool{
		Name: name,
		Autoscaling: blueprint.Autoscaling{
			clusterv1.AutoscalerMinSizeAnnotation: strconv.Itoa(least), clusterv1.AutoscalerMaxSizeAnnotation: strconv.Itoa(most),
			v1alpha1.ScaleDownAfterAnnotation: ScaleDownAfter.String(), v1alpha1.RegisterWithinAnnotation: RegisterWithin.String(),
		},
	}

	switch name {
	case Preferred:
		flags.Hosts, flags.Autoscaling[v1alpha1.PriorityAnnotation] = corev1.LabelTopologyZone+"!=z", "10"
	case Burst:
		flags.Instances, flags.Autoscaling[v1alpha1.PriorityAnnotation] = c.instances(), "5"
	}

	c.scaled = append(c.scaled, name)
	c.add(flags)
}

func (c *Cluster) add(pool blueprint.Pool) {
	pool.Namespace, pool.Cluster, pool.Version, pool.CNI = store.Namespace, c.Name, fixture.Version, v1alpha1.CNIFlannel
	pool.Repair.Workers = c.RepairWorkers

	objects, err := pool.Objects()
	c.world.Fail(err)

	for _, object := range objects {
		store.Create(c.world.operator, object)
	}
}

// pools returns the names of all of the cluster's.
func (c *Cluster) pools() []string {
	return slices.Concat([]string{Members, Workers}, c.scaled, c.rented)
}

// Deployment returns a pool's MachineDeployment, or nil.
func (c *Cluster) Deployment(pool string) *clusterv1.MachineDeployment {
	return store.Get[clusterv1.MachineDeployment](c.world.Store, c.Name+"-"+pool)
}

// Replicas returns a pool's count.
func (c *Cluster) Replicas(pool string) int { return int(*c.Deployment(pool).Spec.Replicas) }

// MachinesIn returns a pool's Machines.
func (c *Cluster) MachinesIn(pool string) []*clusterv1.Machine {
	name := c.Name + "-" + pool

	return store.All(c.world.Store, func(machine *clusterv1.Machine) bool { return invariant.PoolOf(machine) == name })
}

// Scale sets a pool's count by hand.
func (c *Cluster) Scale(pool string, replicas int32) {
	store.Edit(c.world.operator, c.Deployment(pool), func(pool *clusterv1.MachineDeployment) { pool.Spec.Replicas = &replicas })
}

// SetLimits edits a pool's annotations, with nothing to check them.
func (c *Cluster) SetLimits(pool, least, most string) {
	store.Edit(c.world.operator, c.Deployment(pool), func(pool *clusterv1.MachineDeployment) {
		pool.Annotations[clusterv1.AutoscalerMinSizeAnnotation], pool.Annotations[clusterv1.AutoscalerMaxSizeAnnotation] = least, most
	})
}

// SetAutoscaler turns Hostler's autoscaler on or off for the cluster.
func (c *Cluster) SetAutoscaler(on bool) {
	if c.off = !on; c.Deleted {
		return
	}

	store.Edit(c.world.operator, c.Object(), func(cluster *clusterv1.Cluster) {
		if delete(cluster.Annotations, v1alpha1.AutoscalerAnnotation); !on {
			metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, v1alpha1.AutoscalerAnnotation, v1alpha1.AutoscalerOff)
		}
	})
}

// autoscales reports whether people have asked for a pool to be autoscaled, in a way that makes sense.
func (c *Cluster) autoscales(pool string) bool {
	if c.Deleted || c.off || !slices.Contains(c.scaled, pool) {
		return false
	}

	_, _, valid := invariant.Limits(c.Deployment(pool))

	return valid
}

// scalerOf returns the cluster that autoscales a Machine's pool, or nil.
func (w *World) scalerOf(machine *clusterv1.Machine) *Cluster {
	for _, cluster := range w.clusters {
		if machine != nil && cluster.Name == machine.Spec.ClusterName && cluster.autoscales(machine.Labels[v1alpha1.PoolLabel]) {
			return cluster
		}
	}

	return nil
}

// selects reports whether a host matches a selector of a pool's or a machine's.
func selects(selected metav1.LabelSelector, host *v1alpha1.Host) bool {
	selector, err := metav1.LabelSelectorAsSelector(&selected)

	return err == nil && selector.Matches(labels.Set(host.Labels))
}
