package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/reconcile"
)

const (
	// stuckAfter is when a deletion is no longer expected to make way. Cluster API makes no machine in the place of one that is still there.
	stuckAfter = 5 * time.Minute
	// stalledAfter is when machines that Cluster API has not made are no longer expected.
	stalledAfter = time.Minute
)

// expect puts on the board the nodes that are on their way: those with a host, and those for which there is one.
func (d *decision) expect() {
	// A host that a pool has grown for is not another's to count on.
	for _, pool := range d.Pools {
		hosts := slices.DeleteFunc(slices.Clone(pool.Record.Hosts), func(name string) bool {
			host := d.freeHost(pool, name)

			return host == nil && !slices.ContainsFunc(pool.Arriving, func(host *v1alpha1.Host) bool { return host.Name == name }) ||
				host != nil && (!pool.suits(host) || d.taken.Has(name))
		})
		hostless := d.hostless(pool)
		growth := &Growth{Hosts: hosts[:min(len(hosts), hostless)]}

		if pool.Policy != nil {
			growth.Added = max(0, pool.Policy.Min-pool.Replicas())
		}

		d.taken.Insert(growth.Hosts...)
		d.Growth[pool], d.unplaced[pool] = growth, hostless+int(growth.Added)-len(growth.Hosts)
	}

	for _, pool := range d.Pools {
		for _, host := range pool.Arriving {
			d.await(d.draft(pool, host))
		}

		for _, name := range d.Growth[pool].Hosts {
			if host := d.freeHost(pool, name); host != nil {
				d.await(d.draft(pool, host))
			}
		}

		for _, machine := range pool.Machines {
			if d.starting(machine) {
				d.await(d.draft(pool, machine.Host))
			}
		}

		// The machines of an autoscaled pool are steered to hosts that suit the pods. Those of another take any.
		if pool.Policy == nil && d.unplaced[pool] > 0 {
			for _, host := range d.offers(pool, d.unplaced[pool]) {
				d.taken.Insert(host.Name)
				d.await(d.draft(pool, host))
			}
		}
	}

	// A Node that is still warming up may be full already.
	for _, pod := range d.Cluster.Pods {
		if d.warming[pod.Spec.NodeName] && packing.Movable(pod) {
			if node := d.board.Node(pod.Spec.NodeName); node != nil {
				d.board.Put(pod, node)
			}
		}
	}
}

func (d *decision) await(node *packing.Node) {
	d.board.Add(node)
	d.coming = append(d.coming, node)
}

func (d *decision) draft(pool *Pool, host *v1alpha1.Host) *packing.Node {
	rounded := *host
	rounded.Status.Facts.Memory = *resource.NewQuantity(memoryOf(host), resource.BinarySI)

	return d.board.Draft(d.templateOf(pool).Node(&rounded))
}

// hostless counts the machines that the pool has or is about to have, and that have no host yet.
func (d *decision) hostless(pool *Pool) int {
	unmade, waiting := int(pool.size()), 0

	for _, machine := range pool.Machines {
		if leaving(machine) {
			continue
		}

		if unmade--; machine.Host == nil && machine.Spec.ProviderID == "" && Failure(machine.Machine).Done() {
			waiting++
		}
	}

	var progress time.Time

	for _, machine := range pool.Machines {
		progress = later(progress, machine.CreationTimestamp.Time)

		if !reconcile.Deleting(machine) || unmade <= 0 {
			continue
		}

		if stuck := machine.DeletionTimestamp.Add(stuckAfter); d.Now.Before(stuck) {
			d.wakeAt(stuck)
			progress = d.Now
		} else {
			unmade--
		}
	}

	if unmade > 0 && d.stalled(pool, progress) {
		d.Stalled[pool], unmade = true, 0
	}

	return max(unmade+waiting, 0)
}

// stalled reports whether Cluster API has been failing to make the pool's machines, as it does when one of its own checks forbids them.
func (d *decision) stalled(pool *Pool, progress time.Time) bool {
	scaling := meta.FindStatusCondition(pool.Status.Conditions, clusterv1.MachineDeploymentScalingUpCondition)

	switch {
	case pool.Paused():
		return true
	case scaling == nil || scaling.Status != metav1.ConditionTrue:
		return false
	}

	deadline := later(progress, scaling.LastTransitionTime.Time).Add(stalledAfter)
	if d.Now.Before(deadline) {
		d.wakeAt(deadline)
	}

	return !d.Now.Before(deadline)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}

	return a
}

func (d *decision) freeHost(pool *Pool, name string) *v1alpha1.Host {
	if pool.Cloud != nil {
		return pool.wished(name, d.Now)
	}

	index, found := slices.BinarySearchFunc(d.Free, name, func(host *v1alpha1.Host, name string) int { return cmp.Compare(host.Name, name) })
	if !found {
		return nil
	}

	return d.Free[index]
}

func (p *Pool) suits(host *v1alpha1.Host) bool {
	return p.Cloud != nil || p.Need != nil && p.Need.Fits(host)
}

// offers returns up to so many hosts that the pool could still get.
func (d *decision) offers(pool *Pool, count int) []*v1alpha1.Host {
	if pool.Cloud != nil {
		return d.cloudOffers(pool, count)
	}

	hosts := slices.DeleteFunc(slices.Clone(d.Free), func(host *v1alpha1.Host) bool { return d.taken.Has(host.Name) || !pool.suits(host) })

	return hosts[:min(len(hosts), count)]
}
