package plan

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/scaling"
)

const backingOff = "backing off, since a machine did not become a Node"

// option is one way to grow: a pool, and free hosts that would all become the same node but for its name.
type option struct {
	pool    *Pool
	hosts   []*v1alpha1.Host
	shunned bool
	// wish makes the hosts of an option on EC2, and order is its type's place in the user's list.
	wish  *scaling.Wish
	order int

	// node is the draft of the first of them, and room what it has for pods.
	node *packing.Node
	room packing.Amounts
	// repelled remembers, by the number of a demand, whether such a node would never do for it.
	repelled map[int]bool
}

// likeness is all that a would-be node takes from its host.
type likeness struct {
	cpus, memory, disk                                 int64
	architecture, region, zone, capacity, instanceType string
	container, shunned                                 bool
}

// memoryOf rounds down, since hosts of one model differ by a few pages.
func memoryOf(host *v1alpha1.Host) int64 { return host.Status.Facts.Memory.Value() &^ (64<<20 - 1) }

func (d *decision) likenessOf(pool *Pool, host *v1alpha1.Host) likeness {
	facts := &host.Status.Facts

	return likeness{
		cpus: facts.CPUs, memory: memoryOf(host), disk: facts.Disk.Value(), architecture: facts.Architecture, container: facts.Container,
		region: host.Labels[corev1.LabelTopologyRegion], zone: host.Labels[corev1.LabelTopologyZone],
		instanceType: host.Labels[corev1.LabelInstanceTypeStable],
		capacity:     host.Annotations[v1alpha1.CapacityAnnotation], shunned: slices.Contains(pool.Record.BackOff.Shunned(d.Now), host.Name),
	}
}

// limitOf says why an autoscaled pool may not grow by another machine, in words that follow its name. It is empty if it may.
func (d *decision) limitOf(pool *Pool) string {
	switch backOff := pool.Record.BackOff; {
	case !pool.Failure().Done():
		return "its instances cannot be started (" + pool.Failure().Reason + ")"
	case d.unplaced[pool] > 0:
		return ""
	case d.Stalled[pool]:
		return "Cluster API does not make its machines"
	case pool.Replicas()+d.Growth[pool].Added >= pool.Policy.Max:
		return "at the maximum of " + strconv.Itoa(int(pool.Policy.Max))
	case backOff.Holds(d.Now):
		d.wakeAt(backOff.Until.Time)

		return backingOff
	case d.overdue(pool):
		return backingOff
	default:
		return ""
	}
}

// options lists the ways to grow. If hosts are named, it has only those, each as one of its own.
func (d *decision) options(named []string) (all []*option) {
	hosts := d.Free
	if len(named) > 0 {
		hosts = slices.DeleteFunc(slices.Clone(hosts), func(host *v1alpha1.Host) bool { return !slices.Contains(named, host.Name) })
	}

	for _, pool := range d.Pools {
		if pool.Policy == nil || d.limitOf(pool) != "" {
			continue
		}

		if pool.Cloud != nil {
			if len(named) == 0 {
				all = append(all, d.cloudOptions(pool)...)
			}

			continue
		}

		known := map[likeness]*option{}

		for _, host := range hosts {
			if d.taken.Has(host.Name) || !pool.suits(host) {
				continue
			}

			like := d.likenessOf(pool, host)
			if known[like] == nil || len(named) > 0 {
				known[like] = &option{pool: pool, shunned: like.shunned, repelled: map[int]bool{}}
				all = append(all, known[like])
			}

			known[like].hosts = append(known[like].hosts, host)
		}
	}

	return all
}

// open drafts the option's next node, and reports whether it has one.
func (d *decision) open(o *option) bool {
	if o.skip(d.taken); len(o.hosts) == 0 && o.wish != nil {
		o.hosts = []*v1alpha1.Host{d.wish(o.pool, o.wish)}
	}

	if len(o.hosts) == 0 || d.limitOf(o.pool) != "" {
		return false
	}

	if o.node == nil {
		o.node = d.draft(o.pool, o.hosts[0])
		o.room = o.node.Room()
	}

	return true
}

// skip passes over the hosts that have been taken, through this option or another. The draft stays good but for its name.
func (o *option) skip(taken sets.Set[string]) {
	for len(o.hosts) > 0 && taken.Has(o.hosts[0].Name) {
		o.hosts = o.hosts[1:]
	}
}

// estimate returns how much of such a node would be left idle, and how many pods it would take, if it were filled from these demands.
func (o *option) estimate(demands []*demand) (waste float64, pods int64) {
	room := o.room

	for _, wanted := range demands {
		count := min(int64(len(wanted.pods)), room.Holds(wanted.Size))
		if count == 0 || o.repels(wanted) {
			continue
		}

		if wanted.solitary {
			count = 1
		}

		room, pods = room.Less(wanted.Size, count), pods+count
	}

	return room.Waste(o.room), pods
}

func (o *option) repels(wanted *demand) bool {
	repelled, known := o.repelled[wanted.number]
	if !known {
		repelled = wanted.Repels(o.node) != ""
		o.repelled[wanted.number] = repelled
	}

	return repelled
}
