// Package configview sums up how far a cluster's node configuration has come.
package configview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/wire"
)

// Cluster is a cluster's configuration as commands show it.
type Cluster struct {
	Name  string `json:"cluster"`
	Pools []Pool `json:"pools"`
	// Notes name the NodeConfigs that are for pools which the cluster does not have.
	Notes []string `json:"notes,omitempty"`
}

// Short returns the hash at the end of a revision's name.
func Short(name string) string { return name[strings.LastIndexByte(name, '-')+1:] }

// objects are those that a cluster's configuration is read from.
type objects struct {
	configs  v1alpha1.NodeConfigList
	machines clusterv1.MachineList
	hosts    v1alpha1.HostList
}

// Read sums up a cluster.
func Read(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) (Cluster, error) {
	var (
		all     objects
		summary = Cluster{Name: cluster.Name, Pools: []Pool{}}
	)

	pools, err := revision.Pools(ctx, reader, cluster)

	err = errors.Join(err,
		reader.List(ctx, &all.configs, client.InNamespace(cluster.Namespace)),
		reader.List(ctx, &all.machines, reconcile.InCluster(cluster.Namespace, cluster.Name)...),
		reader.List(ctx, &all.hosts, client.InNamespace(cluster.Namespace)),
	)
	if err != nil {
		return summary, err
	}

	for _, source := range pools {
		pool, err := readPool(ctx, reader, source, all.configs.Items)
		if err != nil {
			return summary, err
		}

		pool.Nodes = all.nodesOf(source)
		summary.Pools = append(summary.Pools, pool)
	}

	for i := range all.configs.Items {
		if config := &all.configs.Items[i]; config.Spec.ClusterName == cluster.Name && revision.Unmatched(config, pools) != "" {
			summary.Notes = append(summary.Notes, revision.Unmatched(config, pools))
		}
	}

	return summary, nil
}

func (o *objects) nodesOf(pool revision.Pool) []Node {
	machines, nodes := map[string]*clusterv1.Machine{}, []Node{}

	for i := range o.machines.Items {
		if machine := &o.machines.Items[i]; revision.PoolName(machine) == pool.Name {
			machines[machine.Name] = machine
		}
	}

	for i := range o.hosts.Items {
		claim := o.hosts.Items[i].Spec.Claim
		if claim == nil || claim.Release || claim.Quarantine {
			continue
		}

		if machine := machines[claim.MachineName]; machine != nil && providerid.Equal(machine.Spec.ProviderID, claim.ProviderID) {
			node := NodeOf(&o.hosts.Items[i])
			node.leaving = reconcile.Deleting(machine)
			nodes = append(nodes, node)
		}
	}

	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })

	return nodes
}

// Revision returns what hosts are sent under a name, or nil if that is not stored.
func Revision(ctx context.Context, reader client.Reader, namespace, name string) (*wire.Revision, error) {
	secret, err := reconcile.Find[corev1.Secret](ctx, reader, namespace, name)
	if secret == nil {
		return nil, err
	}

	return revision.Decode(secret)
}

// Pool returns the pool that the user named.
func (c Cluster) Pool(name string) (Pool, error) {
	for _, pool := range c.Pools {
		if name == pool.Name || name == pool.Source.Name {
			return pool, nil
		}
	}

	return Pool{}, fmt.Errorf("the cluster %[1]s has no pool %[2]q; see `hostler pool list %[1]s`", c.Name, name)
}
