package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hostler.dev/hostler/internal/agent/member"
	"hostler.dev/hostler/test/sim/timeline"
)

var (
	errNoQuorum  = errors.New("etcd has no quorum, or does not run")
	errLostReply = errors.New("the request timed out")
)

// Member is an entry of etcd's member list, or was one.
type Member struct {
	ID uint64
	// Host is the one at its peer URL.
	Host             *Host
	Learner, Started bool
	// ProviderID is that of the claim under which it started.
	ProviderID string
	// RemovedAt is zero while the member is listed.
	RemovedAt time.Duration

	cluster *Cluster
	// records counts those of the cluster's that it has.
	records int
}

// String names the member for people.
func (m *Member) String() string { return fmt.Sprintf("%s (%x)", m.Host.Name, m.ID) }

// PeerURL returns where the member listens for the others.
func (m *Member) PeerURL() string { return "https://" + m.Host.Address + ":2380" }

// Listed reports whether the member is part of its cluster.
func (m *Member) Listed() bool { return m.RemovedAt == 0 }

// Alive reports whether the member runs, and the others can reach it.
func (m *Member) Alive() bool { return m.running() && m.Host.Networked() }

func (m *Member) running() bool {
	return m != nil && m.Listed() && m.Host.runs(m.cluster) && m.Host.Install.Member == m &&
		!m.Host.Install.etcdDown && !m.Host.Install.parked
}

func (m *Member) inQuorum() bool {
	if !m.running() || m.Learner {
		return false
	}

	voters, alive := m.cluster.Tally()

	return voters == 1 || m.Host.Networked() && alive > voters/2
}

// Tally counts the voters, and those of them that are alive.
func (c *Cluster) Tally() (voters, alive int) {
	for _, member := range c.Members {
		if !member.Learner {
			voters++

			if member.Alive() {
				alive++
			}
		}
	}

	return voters, alive
}

// HasQuorum reports whether etcd has a leader, or is about to elect one.
func (c *Cluster) HasQuorum() bool { return slices.ContainsFunc(c.Members, (*Member).inQuorum) }

// Leader returns etcd's leader, or nil.
func (c *Cluster) Leader() *Member { return c.leader }

func (c *Cluster) elect() {
	if c.leader == nil && c.HasQuorum() {
		c.lead(timeline.Pick(c.fleet.loop.Dice, slices.DeleteFunc(slices.Clone(c.Members), func(m *Member) bool { return !m.inQuorum() })...))
	}
}

func (c *Cluster) lead(leader *Member) {
	c.leader = leader
	c.fleet.loop.Logf("etcd", "%s leads %s", leader, c.Name)

	if c.Replaced {
		c.fleet.OnAct(Act{Deed: Revives, Host: leader.Host, Cluster: c, Member: leader})
	}

	c.touch()
}

// AddLearner lists a member at a host's peer URL, as kubeadm join does.
func (c *Cluster) AddLearner(host *Host) *Member {
	c.fleet.serial++
	learner := &Member{ID: uint64(c.fleet.loop.IntN(0xf0)+0x10)<<8 | c.fleet.serial&0xff | c.fleet.serial>>8<<16, Host: host, Learner: true, cluster: c}
	c.Members = append(c.Members, learner)
	c.fleet.loop.Logf("etcd", "%s is listed in %s", learner, c.Name)
	c.touch()

	return learner
}

func (c *Cluster) member(matches func(*Member) bool) *Member {
	if index := slices.IndexFunc(c.Members, matches); index >= 0 {
		return c.Members[index]
	}

	return nil
}

// Etcd is a host's way to its own member. It lacks etcd's own check of a removal, which a user can turn off.
type Etcd struct{ *Host }

var _ member.Etcd = Etcd{}

// own returns the host's member if that can serve a linearizable request.
func (e Etcd) own() (*Member, error) {
	if install := e.Install; install != nil && install.Member.inQuorum() && install.Cluster.leader != nil {
		return install.Member, nil
	}

	return nil, errNoQuorum
}

// Look implements member.Etcd.
func (e Etcd) Look(context.Context) (member.View, error) {
	e.fleet.lag()

	self, err := e.own()
	if err != nil {
		return member.View{}, err
	}

	e.LookedAt = e.fleet.loop.Elapsed()
	view := member.View{Self: self.ID, Leader: self.cluster.leader.ID, DatabaseBytes: 4 << 20}

	for _, other := range self.cluster.Members {
		peer := member.Peer{ID: other.ID, PeerURL: other.PeerURL(), Learner: other.Learner}
		if peer.Healthy = other == self || other.Alive() && e.Networked(); other.Started {
			peer.Name = other.Host.Name
		}

		view.Peers = append(view.Peers, peer)
	}

	return view, nil
}

// Revision implements member.Etcd.
func (e Etcd) Revision(context.Context) (int64, error) {
	if e.Install == nil || !e.Install.Member.running() {
		return 0, errRefused
	}

	return 1 + int64(e.Install.Member.records), nil
}

// MoveLeader implements member.Etcd.
func (e Etcd) MoveLeader(_ context.Context, leader member.Peer, successor uint64) error {
	e.fleet.lag()

	self, err := e.own()
	if err != nil {
		return err
	}

	next := self.cluster.member(func(other *Member) bool { return other.ID == successor })
	if self.cluster.leader.ID != leader.ID || !next.inQuorum() {
		return errors.New("the member is not the leader, or its successor does not answer")
	}

	self.cluster.lead(next)

	return nil
}

// Remove implements member.Etcd.
func (e Etcd) Remove(_ context.Context, id uint64) error {
	e.fleet.lag()

	self, err := e.own()
	if err != nil {
		return err
	}

	cluster := self.cluster

	if target := cluster.member(func(other *Member) bool { return other.ID == id }); target != nil {
		e.fleet.perform(Act{Deed: Removes, Host: e.Host, Cluster: cluster, Member: target}, func() {
			target.RemovedAt = e.fleet.loop.Elapsed()
			cluster.Members = slices.DeleteFunc(cluster.Members, func(other *Member) bool { return other == target })
		})
	}

	if e.fleet.loop.Chance(e.fleet.Sluggishness) {
		return errLostReply
	}

	return nil
}
