package plan

import (
	"cmp"
	"slices"
	"time"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/autoscale/packing"
	"hostler.dev/hostler/internal/reconcile"
)

// stuckAfter is when a deletion is no longer expected to make way. Cluster API makes no machine in the place of one that is still there.
const stuckAfter = 5 * time.Minute

// expect puts on the board the nodes that are on their way: those with a host, and those for which there is one.
func (d *decision) expect() {
	// A host that a pool has grown for is not another's to count on.
	for _, pool := range d.Pools {
		hosts := slices.DeleteFunc(slices.Clone(pool.Record.Hosts), func(name string) bool {
			host := d.freeHost(name)

			return host == nil && !slices.ContainsFunc(pool.Arriving, func(host *v1alpha1.Host) bool { return host.Name == name }) ||
				host != nil && (!pool.suits(host) || d.taken.Has(name))
		})
		hosts = hosts[:min(len(hosts), d.hostless(pool))]

		d.taken.Insert(hosts...)
		d.Growth[pool] = &Growth{Hosts: hosts}
	}

	for _, pool := range d.Pools {
		growth := d.Growth[pool]

		if pool.Policy != nil {
			growth.Added = max(0, pool.Policy.Min-pool.Replicas())
		}

		if missing := d.hostless(pool) + int(growth.Added) - len(growth.Hosts); missing > 0 {
			offers := d.offers(pool)
			for _, host := range offers[:min(missing, len(offers))] {
				growth.Hosts = append(growth.Hosts, host.Name)
			}

			d.taken.Insert(growth.Hosts...)
		}

		hosts := slices.Clone(pool.Arriving)
		d.hostsInSight[pool] = len(growth.Hosts)

		for _, name := range growth.Hosts {
			if host := d.freeHost(name); host != nil {
				hosts = append(hosts, host)
			}
		}

		for _, machine := range pool.Machines {
			if d.starting(machine) {
				hosts = append(hosts, machine.Host)
			}
		}

		for _, host := range hosts {
			node := d.draft(pool, host)
			d.board.Add(node)
			d.coming = append(d.coming, node)
		}
	}
}

func (d *decision) draft(pool *Pool, host *v1alpha1.Host) *packing.Node {
	return d.board.Draft(d.templateOf(pool).Node(host))
}

// hostless counts the machines that the pool has or is about to have, and that have no host yet.
func (d *decision) hostless(pool *Pool) int {
	count := int(pool.size())

	for _, machine := range pool.Machines {
		if !leaving(machine) && (machine.Host != nil || machine.Spec.ProviderID != "") {
			count--
		}
	}

	for _, machine := range pool.Machines {
		if !reconcile.Deleting(machine) || count <= 0 {
			continue
		}

		if stuck := machine.DeletionTimestamp.Add(stuckAfter); d.Now.Before(stuck) {
			d.wakeAt(stuck)
		} else {
			count--
		}
	}

	return max(count, 0)
}

func (d *decision) freeHost(name string) *v1alpha1.Host {
	index, found := slices.BinarySearchFunc(d.Free, name, func(host *v1alpha1.Host, name string) int { return cmp.Compare(host.Name, name) })
	if !found {
		return nil
	}

	return d.Free[index]
}

func (p *Pool) suits(host *v1alpha1.Host) bool { return p.Need != nil && p.Need.Fits(host) }

// offers returns the hosts that the pool could still claim. Those that have failed it come last.
func (d *decision) offers(pool *Pool) []*v1alpha1.Host {
	var sound, shunned []*v1alpha1.Host

	for _, host := range d.Free {
		switch {
		case d.taken.Has(host.Name) || !pool.suits(host):
		case slices.Contains(pool.Record.BackOff.Hosts, host.Name):
			shunned = append(shunned, host)
		default:
			sound = append(sound, host)
		}
	}

	return append(sound, shunned...)
}
