package fleet

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/test/sim/timeline"
)

// reaction is how soon a cluster's own controllers act on a change.
const reaction = 500 * time.Millisecond

// Cluster is what one run of kubeadm init, or one rebuild of etcd, started. Several may have one name, of which only one may ever count.
type Cluster struct {
	Name string
	// Endpoint is a host's address, a virtual IP or a balancer's name.
	Endpoint string
	// Founder is the provider ID of the machine that ran init.
	Founder string
	// Committed and Ending are what the management plane has decided. Only the user's balancer and the checks look at them.
	Committed, Ending bool
	// Rebuild is the ID of the one that made it, if any. Replaced says that a later one counts in its place.
	Rebuild  string
	Replaced bool

	Data

	Members   []*Member
	Workloads []*Workload
	Pods      []*Pod
	// OutageAt is when the endpoint last began or ceased to fail. It is zero for never.
	OutageAt time.Duration
	// AnsweredAt is when it last answered the Hostler server, and SurveyedAt the time that the autoscaler's last view shows.
	AnsweredAt, SurveyedAt time.Duration

	fleet      *Fleet
	leader     *Member
	reachable  bool
	changedAt  time.Duration
	waitsEnded []time.Duration

	election, upkeep, scheduling *timeline.Routine
}

func (f *Fleet) newCluster(name, endpoint, founder string) *Cluster {
	cluster := &Cluster{
		Name: name, Endpoint: endpoint, Founder: founder, fleet: f,
		Data: Data{Secrets: map[string]*corev1.Secret{}, ConfigMaps: map[string]*corev1.ConfigMap{}},
	}
	cluster.election, cluster.upkeep = f.process.Alarm(cluster.elect), f.process.Alarm(cluster.keepNodes)
	cluster.scheduling = f.process.Alarm(cluster.schedule)
	f.Clusters = append(f.Clusters, cluster)

	return cluster
}

// Commit records that the management plane has made this the cluster of its name.
func (c *Cluster) Commit() {
	if c.Rebuild != "" {
		c.succeed()
	}

	c.Committed = true
	c.touch()
}

// touch follows every change to the control plane.
func (c *Cluster) touch() {
	loop := c.fleet.loop
	c.changedAt = loop.Elapsed()
	c.catchUp()

	if c.leader != nil && !c.leader.inQuorum() {
		c.leader = nil
	}

	if c.leader == nil {
		c.election.Wake(loop.Between(time.Second, 2*time.Second))
	}

	c.replicate()
	c.upkeep.Wake(reaction)

	for _, host := range c.fleet.Hosts {
		if host.Install != nil && host.Install.Cluster == c {
			host.OnChange()
		}
	}

	c.stir()
	c.fleet.OnChange(c)
}

// Serves reports whether the host's API server is ready.
func (h *Host) Serves() bool {
	install := h.Install

	return install != nil && install.apiServer && !install.apiDown && install.Member.inQuorum() && install.Cluster.leader != nil
}

// Reach returns the cluster that answers the Hostler server at an endpoint.
func (f *Fleet) Reach(endpoint string) (*Cluster, error) {
	return f.reach(endpoint, (*Host).ReachesServer)
}

func (f *Fleet) reach(endpoint string, routed func(*Host) bool) (*Cluster, error) {
	var target *Host

	for _, host := range f.Hosts {
		switch {
		case !host.Networked():
		case host.Address == endpoint:
			target = host
		case host.holds(endpoint) && (target == nil || host.virtualIP.announcedAt > target.virtualIP.announcedAt):
			target = host
		case host.balancer != "" && host.balancer == endpoint && host.Serves():
			return host.Install.Cluster, nil
		case strings.HasSuffix(endpoint, Balancer) && host.Serves() && host.Install.Cluster.Committed && host.Install.Cluster.Endpoint == endpoint:
			return host.Install.Cluster, nil
		}
	}

	switch {
	case target == nil || !routed(target):
		return nil, errNoRoute
	case !target.Serves():
		return nil, errRefused
	case target.Install.Cluster.Endpoint != endpoint:
		return nil, errStranger
	default:
		return target.Install.Cluster, nil
	}
}

var (
	errNoRoute  = fmt.Errorf("dial: %w", syscall.EHOSTUNREACH)
	errRefused  = fmt.Errorf("dial: %w", syscall.ECONNREFUSED)
	errStranger = errors.New("the certificate is another cluster's")
)
