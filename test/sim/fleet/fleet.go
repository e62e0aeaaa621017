// Package fleet models hosts, and the Kubernetes clusters that kubeadm makes of them. It is the truth
// against which a run is checked, and knows nothing of the management plane.
package fleet

import (
	"fmt"
	"time"

	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/timeline"
)

// Network is that of all hosts. It is from a range for documentation, and nothing dials it.
const Network = "192.0.2.0/24"

// Balancer ends the name of an endpoint that is the user's own balancer.
const Balancer = ".balancer.test"

// Fleet is all hosts, and every cluster that an init has started.
type Fleet struct {
	Hosts    []*Host
	Clusters []*Cluster

	// Trouble is asked at each point at which work on a host can fail.
	Trouble func(*Host, Point) bool
	// Sluggishness is the chance that a call to etcd or to an API server takes seconds, or loses its reply.
	Sluggishness float64
	// OnAct is told of everything that an agent does to a cluster.
	OnAct func(Act)
	// OnWritten is told when a host has the files of a revision, and has yet to activate them.
	OnWritten func(*Host)
	// OnChange is told when a cluster, or the way to it, may have changed.
	OnChange func(*Cluster)
	// OnStir is told when the same holds for its Nodes or pods.
	OnStir func(*Cluster)

	loop    *timeline.Loop
	process *timeline.Process
	serial  uint64
}

// Deed is a kind of Act.
type Deed string

// The deeds.
const (
	Inits       Deed = "runs kubeadm init"
	Joins       Deed = "joins"
	Removes     Deed = "removes from etcd"
	Quarantines Deed = "stops Kubernetes"
	Wipes       Deed = "wipes its data"
	TakesIP     Deed = "takes the virtual IP"
)

// The deeds of upgrades and recoveries.
const (
	BeginsUpgrade   Deed = "begins its upgrade"
	RestartsEtcd    Deed = "restarts etcd"
	UpgradesAPI     Deed = "upgrades its API server"
	UpgradesKubelet Deed = "upgrades its kubelet"
	UpgradesAddOns  Deed = "upgrades the add-ons"
	Parks           Deed = "stops etcd to rebuild it"
	Rebuilds        Deed = "starts etcd alone"
	Revives         Deed = "leads an etcd that was replaced"
)

// The deeds of node configuration. A host that has not joined does them with no cluster.
const (
	Applies   Deed = "applies a revision"
	Reboots   Deed = "reboots"
	Reports   Deed = "changes its report"
	Cordons   Deed = "has its Node cordoned"
	Uncordons Deed = "has its Node uncordoned"
	Annotates Deed = "has its Node annotated"
)

// Act is something that an agent has just done, or the server to a Node.
type Act struct {
	Deed    Deed
	Host    *Host
	Cluster *Cluster
	// Member is the one that was removed, stopped or wiped, if any.
	Member *Member
	// CostQuorum says that the cluster had a quorum before, and has none now.
	CostQuorum bool

	// Files are about to be applied. NeedsDrain says that one of those that change asks for a drained node.
	Files      Files
	NeedsDrain bool
	// Before is the standing that a report replaces.
	Before Standing
}

// New returns a fleet with no hosts.
func New(loop *timeline.Loop) *Fleet {
	return &Fleet{
		loop: loop, process: loop.NewProcess(),
		Trouble: func(*Host, Point) bool { return false }, OnAct: func(Act) {}, OnChange: func(*Cluster) {}, OnWritten: func(*Host) {},
		OnStir: func(*Cluster) {},
	}
}

// AddHost boots a clean host.
func (f *Fleet) AddHost() *Host {
	number := len(f.Hosts) + 1
	host := &Host{
		Name: fmt.Sprintf("host-%d", number), Address: fmt.Sprintf("192.0.2.%d", number), CPUs: 4,
		fleet: f, up: true, Boot: 1, DrainTime: f.loop.Upto(40 * time.Second), OnChange: func() {},
		BootTime: 15*time.Second + f.loop.Upto(6*time.Minute), Settings: newSettings(), shelf: map[string]*wire.Revision{},
		images: map[string]bool{},
	}
	f.Hosts = append(f.Hosts, host)

	return host
}

// Host returns the host of a name, or nil.
func (f *Fleet) Host(name string) *Host {
	for _, host := range f.Hosts {
		if host.Name == name {
			return host
		}
	}

	return nil
}

// Rename gives a host the name under which it enrols. One that had that name before, and was removed, gives it up.
func (h *Host) Rename(name string) {
	if earlier := h.fleet.Host(name); earlier != nil {
		earlier.Name = "once-" + name
	}

	h.Name = name
}

// perform makes a deliberate change to a cluster, and reports it.
func (f *Fleet) perform(act Act, change func()) {
	had := act.Cluster.HasQuorum()
	change()
	act.CostQuorum = had && !act.Cluster.HasQuorum()

	if act.Deed == Removes {
		f.loop.Logf(act.Host.Name, "%s %s", act.Deed, act.Member)
	} else {
		f.loop.Logf(act.Host.Name, "%s (%s)", act.Deed, act.Cluster.Name)
	}

	f.OnAct(act)
	act.Cluster.touch()
}

// lag is the time that a call on a host takes.
func (f *Fleet) lag() {
	if f.loop.Chance(f.Sluggishness) {
		f.loop.Wait(f.loop.Upto(4 * time.Second))
	} else {
		f.loop.Wait(f.loop.Between(time.Millisecond, 10*time.Millisecond))
	}
}
