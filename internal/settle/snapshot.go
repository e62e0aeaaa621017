package settle

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
)

// Snapshot is what the backup knew, in all namespaces, with what the agents have reported since.
type Snapshot struct {
	Record  Record
	Address installation.Address
	// Gateways are those that live. A Host that names another has its status from the backup.
	Gateways sets.Set[string]

	Namespaces    corev1.NamespaceList
	Bundles       v1alpha1.BundleList
	Hosts         v1alpha1.HostList
	Clusters      clusterv1.ClusterList
	ControlPlanes v1alpha1.ControlPlaneList
	Pools         clusterv1.MachineDeploymentList
	Machines      clusterv1.MachineList
	EC2Machines   v1alpha1.EC2MachineList
	ConfigPools   v1alpha1.NodeConfigPoolList
}

// Observe reads it. The reader must not cache.
func Observe(ctx context.Context, live client.Reader, now time.Time) (*Snapshot, error) {
	var (
		s                            Snapshot
		err, addressErr, gatewaysErr error
	)

	s.Record, err = Note.Read(ctx, live)
	s.Address, addressErr = installation.ReadAddress(ctx, live)
	s.Gateways, gatewaysErr = reconcile.LiveGateways(ctx, live, now)

	for _, list := range []client.ObjectList{
		&s.Namespaces, &s.Bundles, &s.Hosts, &s.Clusters, &s.ControlPlanes, &s.Pools, &s.Machines, &s.EC2Machines, &s.ConfigPools,
	} {
		if err == nil {
			err = live.List(ctx, list)
		}
	}

	return &s, errors.Join(err, addressErr, gatewaysErr)
}

// Silent returns how many hosts have not reported to this server.
func (s *Snapshot) Silent() (count int) {
	for i := range s.Hosts.Items {
		if !s.reported(&s.Hosts.Items[i]) {
			count++
		}
	}

	return count
}

// HasCluster reports whether there is one of that name.
func (s *Snapshot) HasCluster(key client.ObjectKey) bool {
	return slices.ContainsFunc(s.Clusters.Items, func(cluster clusterv1.Cluster) bool { return client.ObjectKeyFromObject(&cluster) == key })
}

func (s *Snapshot) reported(host *v1alpha1.Host) bool {
	return host.Status.Connection != nil && s.Gateways.Has(host.Status.Connection.Gateway)
}

// node is a host, and the Machine that the backup has on it. That may be nil.
type node struct {
	host     *v1alpha1.Host
	machine  *clusterv1.Machine
	reported bool
}

// nodes returns them by their cluster. Hosts without a claim are under an empty name.
func (s *Snapshot) nodes() map[client.ObjectKey][]node {
	machines, nodes := map[client.ObjectKey]*clusterv1.Machine{}, map[client.ObjectKey][]node{}

	for i := range s.Machines.Items {
		machines[client.ObjectKeyFromObject(&s.Machines.Items[i])] = &s.Machines.Items[i]
	}

	for i := range s.Hosts.Items {
		host := &s.Hosts.Items[i]
		found, cluster := node{host: host, reported: s.reported(host)}, client.ObjectKey{Namespace: host.Namespace}

		if claim := host.Spec.Claim; claim != nil {
			cluster.Name = claim.ClusterName

			machine := machines[client.ObjectKey{Namespace: host.Namespace, Name: claim.MachineName}]
			if machine != nil && (machine.Spec.ProviderID == "" || providerid.Equal(machine.Spec.ProviderID, claim.ProviderID)) {
				found.machine = machine
			}
		}

		nodes[cluster] = append(nodes[cluster], found)
	}

	return nodes
}

// ended reports whether the agent no longer follows the claim that the backup has for it.
func (n node) ended() bool {
	claim := n.host.Spec.Claim
	if !n.reported || claim == nil || n.host.IsInstance() {
		return false
	}

	switch n.host.ClaimPhase() {
	case "":
		return true
	case v1alpha1.WorkReleasing:
		return !claim.Release
	case v1alpha1.WorkQuarantined:
		return !claim.Quarantine
	default:
		return false
	}
}

// foreign reports whether the host works under a claim that the backup lacks.
func (n node) foreign() bool {
	return n.reported && n.host.Status.Work != nil && n.host.ClaimPhase() == ""
}

// reconfigured reports whether a node has taken another order for its configuration than the backup's.
func (n node) reconfigured() bool {
	taken := n.host.ConfigReport().OrderID

	return n.reported && n.host.ClaimPhase() == v1alpha1.WorkBootstrapped && n.host.ConfigOrder().Revision != "" &&
		taken != "" && taken != n.host.ConfigOrder().ID
}

func (n node) member() bool { return n.machine != nil && reconcile.IsControlPlane(n.machine) }

// find returns the object of a name in the namespace of another, or nil.
func find[T any, P reconcile.Object[T]](items []T, beside client.Object, name string) P {
	index := slices.IndexFunc(items, func(item T) bool {
		return P(&item).GetNamespace() == beside.GetNamespace() && P(&item).GetName() == name
	})
	if index < 0 {
		return nil
	}

	return &items[index]
}
