package fleet

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// gracePeriod is how long a Node may be silent before its state is unknown.
	gracePeriod = 50 * time.Second
	networkTime = 2 * time.Second
)

// Node is a Node of a workload cluster.
type Node struct {
	Host       *Host
	UID        types.UID
	ProviderID string
	Pool       string
	Created    time.Time
	Ready      corev1.ConditionStatus
	// Since is when Ready last changed.
	Since time.Time

	KubeletVersion string

	Annotations map[string]string
	// UsersCordon says that it was a person who made it unschedulable.
	Unschedulable, UsersCordon bool

	version, boot int
	evictedAt     *metav1.Time
	silentSince   time.Time
	// renewals is the version of its Lease, as far as anybody has asked.
	renewals int
	// draining says that Cluster API has cordoned it, which only the scheduler and views are shown.
	draining, tainted bool

	cluster  *Cluster
	shown    *corev1.Node
	shownPod *corev1.Pod
}

// Node returns the Node of a name, or nil.
func (c *Cluster) Node(name string) *Node {
	if index := slices.IndexFunc(c.Nodes, func(node *Node) bool { return node.Host.Name == name }); index >= 0 {
		return c.Nodes[index]
	}

	return nil
}

// DeleteNode deletes the Node of a name, if there is one.
func (c *Cluster) DeleteNode(actor, name string) {
	if node := c.Node(name); node != nil {
		c.Nodes = slices.DeleteFunc(c.Nodes, func(other *Node) bool { return other == node })
		c.fleet.loop.Logf(actor, "deletes Node %s of %s", name, c.Name)
		c.stir()
		c.fleet.OnChange(c)
	}
}

// keepNodes stands for the kubelets and the node lifecycle controller.
func (c *Cluster) keepNodes() {
	reached, _ := c.fleet.reach(c.Endpoint, (*Host).Networked)
	if reachable := reached == c; reachable != c.reachable {
		if c.reachable = reachable; !reachable || c.OutageAt != 0 {
			c.OutageAt = c.fleet.loop.Elapsed()
		}
	}

	for _, host := range c.fleet.Hosts {
		if c.hears(host) && !host.Install.registered {
			c.register(host)
		}
	}

	controlled := c.controlled()

	for _, node := range c.Nodes {
		if controlled {
			c.keepNode(node)
		} else {
			node.silentSince = time.Time{}
		}
	}
}

// controlled reports whether the cluster's own controllers have an API server.
func (c *Cluster) controlled() bool {
	return slices.ContainsFunc(c.Members, func(member *Member) bool { return member.running() && member.Host.Serves() })
}

// hears reports whether the host's kubelet reaches an API server. That of a control plane uses its own.
func (c *Cluster) hears(host *Host) bool {
	switch {
	case !host.runs(c) || !host.Install.kubelet || host.Settings.kubeletBroken || host.Settings.kubeletHidden:
		return false
	case host.Install.apiServer:
		return host.Serves()
	default:
		return host.Networked() && c.reachable
	}
}

// register takes over a Node of the same name as it is, old provider ID and all.
func (c *Cluster) register(host *Host) {
	if host.Install.registered = true; c.Node(host.Name) == nil {
		c.fleet.serial++
		node := &Node{Host: host, UID: types.UID(strconv.FormatUint(c.fleet.serial, 10)), ProviderID: host.Install.ProviderID, cluster: c}
		node.Pool, node.Created, node.tainted = host.Install.Pool, c.fleet.loop.Now(), host.Install.Settings != ""
		c.Nodes = append(c.Nodes, node)
		c.setReady(node, corev1.ConditionFalse)
	}
}

func (c *Cluster) keepNode(node *Node) {
	now := c.fleet.loop.Now()

	if c.hears(node.Host) {
		if running := node.Host.Install.KubeletVersion; node.boot != node.Host.Boot || node.KubeletVersion != running {
			node.boot, node.KubeletVersion = node.Host.Boot, running
			node.version++
		}

		if node.silentSince = (time.Time{}); now.Sub(node.Since) >= networkTime {
			c.setReady(node, corev1.ConditionTrue)
		} else {
			c.upkeep.Wake(networkTime)
		}

		return
	}

	if node.silentSince.IsZero() {
		node.silentSince = now
	}

	if left := gracePeriod - now.Sub(node.silentSince); left > 0 {
		c.upkeep.Wake(left)
	} else {
		c.setReady(node, corev1.ConditionUnknown)
	}
}

func (c *Cluster) setReady(node *Node, ready corev1.ConditionStatus) {
	if node.Ready != ready {
		node.Ready, node.Since = ready, c.fleet.loop.Now()
		node.version++
		c.fleet.loop.Logf("kubernetes", "Node %s of %s has Ready=%s", node.Host.Name, c.Name, ready)
		c.stir()
		c.fleet.OnChange(c)
	}
}
