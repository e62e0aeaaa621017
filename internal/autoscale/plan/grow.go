package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/reconcile"
)

// namedReasons bounds how many a pod is told.
const namedReasons = 5

// demand is the waiting pods of one class that have no place yet.
type demand struct {
	*packing.Class

	number   int
	pods     []*corev1.Pod
	solitary bool
}

// grow places the waiting pods on the nodes that there are or will be, and adds nodes for the rest, one at a time.
func (d *decision) grow() {
	demands := d.demands()
	nodes := slices.Concat(d.serving, d.coming)

	for _, wanted := range demands {
		d.place(wanted, nodes)
	}

	var alike, each []*option

	for i, wanted := range demands {
		if len(wanted.pods) == 0 {
			continue
		}

		d.short = append(d.short, wanted.Class)

		options := &alike
		if wanted.Pinned() {
			options = &each
		}

		if *options == nil {
			*options = d.options(wanted.Pinned())
		}

		// A new node can make room on others, for pods that have to spread or to be near each other.
		for d.place(wanted, d.coming); len(wanted.pods) > 0 && d.addNode(demands[i:], *options); {
			d.place(wanted, d.coming)
		}
	}

	for _, wanted := range demands {
		if d.place(wanted, d.coming); len(wanted.pods) == 0 {
			continue
		}

		options := alike
		if wanted.Pinned() {
			options = each
		}

		message := d.explain(wanted, options)
		for _, pod := range wanted.pods {
			d.Notices = append(d.Notices, Notice{Pod: pod, Message: message})
		}
	}

	maps.DeleteFunc(d.Growth, func(pool *Pool, growth *Growth) bool {
		return growth.Added == 0 && (slices.Equal(growth.Hosts, pool.Record.Hosts) || pool.Policy == nil && len(pool.Record.Hosts) == 0)
	})
}

// demands come with the most important first, and then the largest.
func (d *decision) demands() []*demand {
	waiting := slices.DeleteFunc(slices.Clone(d.Cluster.Pods), func(pod *corev1.Pod) bool { return !packing.Waiting(pod) })
	slices.SortFunc(waiting, byName)

	var demands []*demand

	known := map[*packing.Class]*demand{}

	for _, pod := range waiting {
		class := d.board.ClassOf(pod)
		if known[class] == nil {
			known[class] = &demand{Class: class, number: len(demands), solitary: class.Solitary()}
			demands = append(demands, known[class])
		}

		known[class].pods = append(known[class].pods, pod)
	}

	slices.SortStableFunc(demands, func(a, b *demand) int {
		return cmp.Or(cmp.Compare(ptr.Deref(b.pods[0].Spec.Priority, 0), ptr.Deref(a.pods[0].Spec.Priority, 0)), largerFirst(a.Size, b.Size))
	})

	return demands
}

func byName(a, b *corev1.Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func largerFirst(a, b packing.Amounts) int {
	return cmp.Or(cmp.Compare(len(b.Extended), len(a.Extended)), cmp.Compare(b.MilliCPU, a.MilliCPU), cmp.Compare(b.Memory, a.Memory))
}

// place puts as many of the pods as fit on these nodes. It goes round again for as long as that helps, since pods that spread take turns.
func (d *decision) place(wanted *demand, nodes []*packing.Node) {
	for before := -1; before != len(wanted.pods) && len(wanted.pods) > 0; {
		before = len(wanted.pods)

		for _, node := range nodes {
			for len(wanted.pods) > 0 && wanted.Fits(node) {
				if pool := d.addedFor[node]; pool != nil {
					d.Growth[pool].Pods++
					d.Notices = append(d.Notices, Notice{
						Pod: wanted.pods[0], Helped: true, Message: fmt.Sprintf("The pool %s grows to make room for this pod.", pool.Name),
					})
				}

				d.board.Put(wanted.pods[0], node)
				wanted.pods = wanted.pods[1:]
			}
		}
	}
}

// addNode adds the best node for the first demand, fills it from all of them, and reports whether there was one.
func (d *decision) addNode(demands []*demand, options []*option) bool {
	best := d.choose(demands, options)
	if best == nil {
		return false
	}

	host, growth := best.hosts[0], d.Growth[best.pool]
	growth.Added, growth.Hosts = growth.Added+1, append(growth.Hosts, host.Name)

	node := d.draft(best.pool, host)
	d.taken.Insert(host.Name)
	d.board.Add(node)
	d.coming, d.addedFor[node] = append(d.coming, node), best.pool

	for _, wanted := range demands {
		d.place(wanted, []*packing.Node{node})
	}

	return true
}

// choose goes by the pools' priority, and then by least waste.
func (d *decision) choose(demands []*demand, options []*option) (best *option) {
	var (
		leastWaste float64
		mostPods   int64
	)

	for _, candidate := range options {
		rank := 1
		if best != nil {
			rank = cmp.Or(compareFlags(best.shunned, candidate.shunned), cmp.Compare(candidate.pool.Policy.Priority, best.pool.Policy.Priority))
		}

		if rank < 0 || !d.open(candidate) || candidate.room.Holds(demands[0].Size) == 0 || candidate.repels(demands[0]) {
			continue
		}

		waste, pods := candidate.estimate(demands)
		if cmp.Or(rank, cmp.Compare(leastWaste, waste), cmp.Compare(pods, mostPods)) > 0 && demands[0].Fits(d.current(candidate)) {
			best, leastWaste, mostPods = candidate, waste, pods
		}
	}

	return best
}

// current returns the option's draft under the name of its next host. Under that of one that was taken, it would be repelled by that node's pods.
func (d *decision) current(o *option) *packing.Node {
	if o.node.Name != o.hosts[0].Name {
		o.node = d.draft(o.pool, o.hosts[0])
	}

	return o.node
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}

// explain says why no pool grows for a demand.
func (d *decision) explain(wanted *demand, options []*option) string {
	if wanted.Fault != "" {
		return "No node would help: " + wanted.Fault + "."
	}

	// Of a pool's hosts, the largest says best what is lacking.
	largest := map[*Pool]*option{}

	for _, candidate := range options {
		if other := largest[candidate.pool]; d.open(candidate) && (other == nil || largerFirst(candidate.room, other.room) < 0) {
			largest[candidate.pool] = candidate
		}
	}

	pools := map[string][]string{}

	for _, pool := range d.Pools {
		if pool.Policy == nil {
			continue
		}

		reason := d.limitOf(pool)
		if reason == "" && largest[pool] != nil {
			reason = wanted.Misfit(d.current(largest[pool]))
		}

		reason = cmp.Or(reason, "no free host")
		pools[reason] = append(pools[reason], pool.Name)
	}

	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(pools)) {
		parts = append(parts, reconcile.Names(pools[reason])+": "+reason)
	}

	if len(parts) == 0 {
		return "No pool is being autoscaled."
	}

	return "No pool can grow for this pod. " + strings.Join(parts[:min(len(parts), namedReasons)], "; ") + "."
}
