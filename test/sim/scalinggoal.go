package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/scaling"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/invariant"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
)

// podsPlaced lets a pod wait only if no pool could grow for it.
func podsPlaced(c *Cluster, running *fleet.Cluster) error {
	for _, pod := range running.PodsOn(nil) {
		for _, pool := range c.scaled {
			if offer := c.offer(pool, pod); offer != "" {
				return fmt.Errorf("%s waits, and %s could grow for it on %s", pod.Name, pool, offer)
			}
		}

		if len(pod.Events) == 0 && slices.ContainsFunc(c.scaled, c.autoscales) {
			return fmt.Errorf("%s waits, and has not been told why", pod.Name)
		}
	}

	return nil
}

// offer names a free host or an instance type on which a pool may grow for a pod. It is empty if there is none.
func (c *Cluster) offer(pool string, pod *fleet.Pod) string {
	if _, most, _ := invariant.Limits(c.Deployment(pool)); !c.autoscales(pool) || c.Replicas(pool) >= int(most) {
		return ""
	}

	if pool == Burst {
		return map[bool]string{true: region.Large}[pod.Fits(pool, region.CPUs(region.Large)*1000)]
	}

	selector := store.Get[v1alpha1.HostMachineTemplate](c.world.Store, c.Deployment(pool).Name).Spec.Template.Spec.HostSelector

	for _, host := range c.world.Fleet.Hosts {
		record := c.world.Record(host)
		if record != nil && record.Spec.Claim == nil && host.Up() && selects(selector, record) && pod.Fits(pool, host.CPUs*1000) {
			return host.Name
		}
	}

	return ""
}

// poolsShrunk lets a node without pods stay only for its pool's minimum, or for a person's cordon.
func poolsShrunk(c *Cluster, running *fleet.Cluster) error {
	for _, pool := range c.scaled {
		if !c.autoscales(pool) {
			continue
		}

		least, _, _ := invariant.Limits(c.Deployment(pool))
		if c.Replicas(pool) < int(least) {
			return fmt.Errorf("%s is below its minimum", pool)
		}

		for _, host := range c.Hosts(pool) {
			if node := running.Node(host.Name); c.Replicas(pool) > int(least) && !node.UsersCordon && len(running.PodsOn(node)) == 0 {
				return fmt.Errorf("%s is above its minimum, and %s is idle", pool, host.Name)
			}
		}
	}

	return nil
}

// removalsOver leaves turns to nothingPending, and cordons to poolsConfigured.
func removalsOver(c *Cluster, _ *fleet.Cluster) error {
	for _, name := range c.scaled {
		pool := c.Deployment(name)

		if record, _ := scaling.RecordOf(pool); len(record.Hosts)+len(record.Removals) > 0 {
			return fmt.Errorf("the record of %s has work left: %+v", name, record)
		}

		if meta.IsStatusConditionTrue(pool.Status.Conditions, v1alpha1.AutoscalingCondition) != c.autoscales(name) {
			return fmt.Errorf("%s is to be autoscaled: %t, and says %+v", name, c.autoscales(name), pool.Status.Conditions)
		}

		for _, machine := range c.MachinesIn(name) {
			if metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.RemovalHook) || metav1.HasAnnotation(machine.ObjectMeta, v1alpha1.UnregisteredAnnotation) {
				return fmt.Errorf("%s still has the marks of a removal", machine.Name)
			}
		}
	}

	return nil
}

// awaitsDeadline reports whether the autoscaler has to remove a Machine if that does not register.
func (w *World) awaitsDeadline(machine *clusterv1.Machine) bool {
	cluster := w.scalerOf(machine)

	return cluster != nil && !cluster.Lost() && !deleting(machine) && !machine.Status.NodeRef.IsDefined() &&
		(machine.Spec.ProviderID != "" || w.InstanceOf(machine) != nil)
}

// checkDeadlines fails the run for a machine that has had a host and no Node for too long, while nothing was in the autoscaler's way.
func (w *World) checkDeadlines() {
	const slack = 4 * time.Minute

	unregistered := map[string]time.Duration{}

	for _, machine := range store.All(w.Store, w.awaitsDeadline) {
		running := w.scalerOf(machine).Running()
		if running == nil || slices.ContainsFunc(running.Nodes, func(node *fleet.Node) bool { return node.Ready != corev1.ConditionTrue }) {
			continue
		}

		unregistered[machine.Name] = cmp.Or(w.unregistered[machine.Name], w.Elapsed())
		if waited := w.Elapsed() - unregistered[machine.Name]; waited > RegisterWithin+slack {
			w.Fail(fmt.Errorf("no machine without a Node outlives its deadline: %s has had none for %s", machine.Name, waited))
		}
	}

	w.unregistered = unregistered
}
