package plan

import (
	"cmp"
	"slices"

	"hostler.dev/hostler/internal/autoscale/packing"
)

// estimatedDemands bounds how far ahead an estimate looks. Few nodes hold pods of more classes than that.
const estimatedDemands = 64

// addNode adds the best node for the first demand, and fills it from all of them. It reports whether there was an option left to try.
func (d *decision) addNode(demands []*demand, options []*option) bool {
	demands = slices.DeleteFunc(slices.Clone(demands), func(wanted *demand) bool { return len(wanted.pods) == 0 })

	best := d.choose(demands[:min(len(demands), estimatedDemands)], options)
	if best == nil {
		return false
	}

	host, growth, first := best.hosts[0], d.Growth[best.pool], demands[0]
	node := d.draft(best.pool, host)

	// Only on the board do the node's own DaemonSets count for affinity.
	if d.board.Add(node); !first.Fits(node) {
		d.board.Lift(node)
		best.repelled[first.number] = true

		return true
	}

	if d.unplaced[best.pool] > 0 {
		d.unplaced[best.pool]--
	} else {
		growth.Added++
	}

	if growth.Added > 0 {
		d.addedFor[node] = best.pool
	}

	growth.Hosts, d.coming = append(growth.Hosts, host.Name), append(d.coming, node)
	d.taken.Insert(host.Name)

	for _, wanted := range demands {
		d.place(wanted, []*packing.Node{node})
	}

	return true
}

// choose takes a machine that is coming anyway, or else goes by the pools' priority. Among equals it goes by the order
// of a pool's instance types, then by least waste, and then by the emptier zone.
func (d *decision) choose(demands []*demand, options []*option) (best *option) {
	var (
		leastWaste float64
		mostPods   int64
	)

	for _, candidate := range options {
		rank := 1
		if best != nil {
			rank = cmp.Or(
				compareFlags(best.shunned, candidate.shunned), compareFlags(d.unplaced[candidate.pool] > 0, d.unplaced[best.pool] > 0),
				cmp.Compare(candidate.pool.Policy.Priority, best.pool.Policy.Priority),
			)
		}

		if rank == 0 && candidate.pool == best.pool {
			rank = cmp.Compare(best.order, candidate.order)
		}

		if rank < 0 || !d.open(candidate) || candidate.room.Holds(demands[0].Size) == 0 || candidate.repels(demands[0]) {
			continue
		}

		waste, pods := candidate.estimate(demands)
		if rank = cmp.Or(rank, cmp.Compare(leastWaste, waste), cmp.Compare(pods, mostPods)); rank == 0 {
			rank = cmp.Compare(d.crowd(best), d.crowd(candidate))
		}

		if rank > 0 && d.misfit(demands[0], candidate) == "" {
			best, leastWaste, mostPods = candidate, waste, pods
		}
	}

	return best
}

// misfit returns why an option's next node would not take one of the pods, or nothing.
func (d *decision) misfit(wanted *demand, o *option) string {
	// Under the name of a host that was taken, the draft would be repelled by that node's pods.
	if o.node.Name != o.hosts[0].Name {
		o.node = d.draft(o.pool, o.hosts[0])
	}

	// No Node is kept as a witness against a pod that the would-be node does not take either.
	if reason := d.board.Try(wanted.Class, o.node); reason != "" {
		return reason
	}

	return d.disproved(wanted, o)
}

// disproved looks for a Node that such a host became while the pods waited, and that could not take one even if it were empty.
// Then the would-be node is wrong, and more of them would not help either. That Node stays, as the only record of it.
func (d *decision) disproved(wanted *demand, o *option) string {
	if len(wanted.Named()) > 0 {
		return ""
	}

	for _, machine := range o.pool.Machines {
		node := d.index.Find(machine.Spec.ProviderID).Node
		if node == nil || !node.CreationTimestamp.After(wanted.since) || machine.Host == nil || node.Spec.Unschedulable {
			continue
		}

		if !slices.Contains(d.serving, d.board.Node(node.Name)) || d.likenessOf(o.pool, machine.Host) != d.likenessOf(o.pool, o.hosts[0]) {
			continue
		}

		if reason := wanted.MisfitAlone(d.board.Draft(node)); reason != "" {
			d.witnesses[machine] = true

			return "its new node " + node.Name + " is not as expected (" + reason + ")"
		}
	}

	return ""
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
