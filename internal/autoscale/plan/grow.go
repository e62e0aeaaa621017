package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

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
	// since is when the first of them was made.
	since   time.Time
	options []*option
}

// grow places the waiting pods on the nodes that there are or will be, and adds nodes for the rest, one at a time.
func (d *decision) grow() {
	demands := d.demands()
	nodes := slices.Concat(d.serving, d.coming)

	for _, wanted := range demands {
		d.place(wanted, nodes)
		d.place(wanted, d.chosen)
	}

	alike := sync.OnceValue(func() []*option { return d.options(nil) })

	for i, wanted := range demands {
		// A new node can make room on others, for pods that have to spread or to be near each other.
		if d.place(wanted, d.coming); len(wanted.pods) == 0 {
			continue
		}

		if wanted.options = alike(); len(wanted.Named()) > 0 {
			wanted.options = slices.Concat(d.options(wanted.Named()), wanted.options)
		}

		for len(wanted.pods) > 0 && d.addNode(demands[i:], wanted.options) {
			d.place(wanted, d.coming)
		}
	}

	for _, wanted := range demands {
		if d.place(wanted, d.coming); len(wanted.pods) == 0 {
			continue
		}

		message := d.explain(wanted)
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
			known[class] = &demand{Class: class, number: len(demands), solitary: class.Solitary(), since: d.Now}
			demands = append(demands, known[class])
		}

		if known[class].pods = append(known[class].pods, pod); pod.CreationTimestamp.Time.Before(known[class].since) {
			known[class].since = pod.CreationTimestamp.Time
		}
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
				wanted.pods, d.loaded[node] = wanted.pods[1:], true
			}
		}
	}
}

// explain says why no pool grows for a demand.
func (d *decision) explain(wanted *demand) string {
	if wanted.Fault != "" {
		return "No node would help: " + wanted.Fault + "."
	}

	// Of a pool's hosts, the largest says best what is lacking.
	largest := map[*Pool]*option{}

	for _, candidate := range wanted.options {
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
			reason = d.misfit(wanted, largest[pool])
		}

		reason = cmp.Or(reason, map[bool]string{true: "no free host", false: "AWS has just had no capacity"}[pool.Cloud == nil])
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
