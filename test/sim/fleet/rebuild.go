package fleet

import (
	"context"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
)

// revisionBump keeps a rebuilt cluster from giving its Lease a version that was seen before.
const revisionBump = 1_000_000

// Rebuild implements work.Mechanic. The members from before stay in the Cluster from before, where they can find each other.
func (m Mechanic) Rebuild(ctx context.Context, order journal.Rebuild) error {
	install := m.Host.Install

	if order.Restore && install.stagedFor != order.ID {
		snapshot, err := m.Download(order.ID)
		if err != nil {
			return err
		}

		install.staged, install.stagedFor = snapshot, order.ID
		m.Acted()
	}

	if err := m.park(ctx); err != nil {
		return err
	}

	switch {
	case install.staged != nil && order.Restore:
		m.startAlone(install.staged, order)
		install.staged = nil
	case !order.Restore && (install.Cluster.Rebuild != order.ID || len(install.Cluster.Members) > 1):
		m.startAlone(install.Member.data(), order)
	}

	if err := m.pass(ctx, Rebuilt); err != nil {
		return err
	}

	// A survivor runs once with the flag that drops the others, and then without.
	if !order.Restore {
		if err := m.unpark(ctx); err != nil {
			return err
		}

		if err := m.park(ctx); err != nil {
			return err
		}
	}

	return m.unpark(ctx)
}

func (m Mechanic) park(ctx context.Context) error {
	if install := m.Host.Install; !install.parked {
		m.fleet.perform(m.act(Parks), func() { install.parked = true })
	}

	return m.pass(ctx, Parked)
}

func (m Mechanic) unpark(ctx context.Context) error {
	m.Host.Install.parked = false
	m.Touch()
	m.Acted()

	if err := m.spend(ctx, 2*time.Second, 10*time.Second); err != nil {
		return err
	}

	return m.await(ctx, "the API server does not start", m.Serves)
}

// startAlone commits the new cluster at once, since its member has the right to the virtual IP already.
func (m Mechanic) startAlone(data *Data, order journal.Rebuild) {
	install := m.Host.Install
	before := install.Cluster

	cluster := m.fleet.newCluster(before.Name, before.Endpoint, install.ProviderID)
	cluster.load(data, order.ID)

	seed := cluster.AddLearner(m.Host)
	seed.Learner, seed.Started, seed.ProviderID, seed.records = false, true, install.ProviderID, len(data.Records)

	if !order.Restore {
		seed.ID = install.Member.ID
	}

	m.fleet.perform(Act{Deed: Rebuilds, Host: m.Host, Cluster: cluster, Member: seed}, func() {
		install.Cluster, install.Member = cluster, seed
		cluster.Commit()
	})
}

func (c *Cluster) load(data *Data, rebuildID string) {
	c.Data, c.Rebuild, c.OutageAt = *data.clone(), rebuildID, c.fleet.loop.Elapsed()
	c.lease.writes += revisionBump * len(c.fleet.Clusters)

	for _, node := range c.Nodes {
		node.cluster = c
	}
}

// succeed takes the place of the cluster of the same name. Its workers know only the endpoint, and so come along.
func (c *Cluster) succeed() {
	for _, before := range c.fleet.Clusters {
		if before.Name != c.Name || !before.Committed {
			continue
		}

		before.Committed, before.Replaced, before.leader = false, true, nil

		for _, host := range c.fleet.Hosts {
			if host.cluster() == before && host.Install.Settings == "" {
				host.Install.Cluster = c
			}
		}

		before.touch()
	}
}
