package fleet

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Data is what etcd holds, as far as it goes into a snapshot or through a recovery.
type Data struct {
	Nodes []*Node
	// Secrets and ConfigMaps are by name. Their values are replaced, and never edited.
	Secrets    map[string]*corev1.Secret
	ConfigMaps map[string]*corev1.ConfigMap
	// Records are the users' writes that were acknowledged, in order.
	Records []string
	// AddOns is the version of kube-proxy and CoreDNS.
	AddOns string

	lease lease
}

func (d *Data) clone() *Data {
	copied := *d
	copied.Secrets, copied.ConfigMaps, copied.Records = maps.Clone(d.Secrets), maps.Clone(d.ConfigMaps), slices.Clone(d.Records)
	copied.Nodes, copied.lease.resting = nil, false

	for _, node := range d.Nodes {
		own := *node
		own.Annotations, own.silentSince = maps.Clone(node.Annotations), time.Time{}
		copied.Nodes = append(copied.Nodes, &own)
	}

	return &copied
}

// Record makes a user's write, which each member of the quorum then has.
func (c *Cluster) Record(text string) error {
	if c.leader == nil {
		return errNoQuorum
	}

	c.Records = append(c.Records, text)
	c.replicate()

	return nil
}

func (c *Cluster) replicate() {
	for _, member := range c.Members {
		if member.records < len(c.Records) && c.leader != nil && member.inQuorum() {
			member.records = len(c.Records)
		}
	}
}

// Snapshot returns a copy of the data of the host's own member.
func (e Etcd) Snapshot() (*Data, error) {
	self, err := e.own()
	if err != nil {
		return nil, err
	}

	return self.data(), nil
}

// data lacks the records that the member has missed. All else is as its cluster last had it.
func (m *Member) data() *Data {
	data := m.cluster.clone()
	data.Records = data.Records[:m.records]

	return data
}
