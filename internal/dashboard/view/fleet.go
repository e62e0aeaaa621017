package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
)

// Fleet is every host of some namespaces, with the cluster that holds it.
type Fleet struct {
	Clusters []Card `json:"clusters"`
	// Spares are the hosts that no cluster has, by namespace.
	Spares []Spares `json:"spares"`
	Waits  Waits    `json:"waits"`
}

// Card is a cluster in the fleet.
type Card struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	State     string         `json:"state"`
	Tone      Tone           `json:"tone"`
	Version   string         `json:"version,omitempty"`
	Etcd      *overview.Etcd `json:"etcd,omitempty"`
	Pools     []Pool         `json:"pools"`
	Hosts     []Tile         `json:"hosts"`
}

// Spares are the hosts of a namespace that belong to no cluster.
type Spares struct {
	Namespace string `json:"namespace"`
	Hosts     []Tile `json:"hosts"`
}

// A host that a machine holds has one of these states in the place of Claimed.
const (
	Running  = overview.Running
	Changing = "Changing"
	Ailing   = "Ailing"
)

// Tile is a host in the grid.
type Tile struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Pool    string `json:"pool,omitempty"`
	Address string `json:"address,omitempty"`
	Labels  string `json:"labels,omitempty"`
}

// ReadFleet reads the namespaces.
func ReadFleet(ctx context.Context, reader client.Reader, namespaces []string) (*Fleet, error) {
	var (
		fleet = &Fleet{Clusters: []Card{}, Spares: []Spares{}}
		waits []Wait
	)

	for _, namespace := range namespaces {
		clusters, hosts, err := overview.ReadNamespace(ctx, reader, namespace)
		if err != nil {
			return nil, err
		}

		spare := overview.ByName(hosts)

		for _, objects := range clusters {
			cluster := summarise(objects)
			fleet.Clusters, waits = append(fleet.Clusters, cluster.card()), append(waits, cluster.waits()...)

			for name := range cluster.hosts {
				delete(spare, name)
			}
		}

		if len(spare) > 0 {
			fleet.Spares, waits = append(fleet.Spares, Spares{Namespace: namespace, Hosts: tiles(spare, nil)}), append(waits, hostWaits(spare)...)
		}
	}

	fleet.Waits = gravest(waits)

	return fleet, nil
}

func (s summary) card() Card {
	return Card{
		Namespace: s.objects.Cluster.Namespace, Name: s.Name, State: s.State, Tone: clusterTone(s.Cluster), Version: s.Version, Etcd: s.Etcd,
		Pools: s.pools(), Hosts: tiles(s.hosts, s.onHost),
	}
}

// tiles takes the machines by the names of their hosts.
func tiles(hosts map[string]*v1alpha1.Host, machines map[string]*overview.Machine) []Tile {
	grid := make([]Tile, 0, len(hosts))
	for name, host := range hosts {
		grid = append(grid, tileOf(host, machines[name]))
	}

	// Shorter names first keep host-9 before host-10.
	slices.SortFunc(grid, func(a, b Tile) int { return cmp.Or(len(a.Name)-len(b.Name), strings.Compare(a.Name, b.Name)) })

	return grid
}

// tileOf takes a machine that may be nil.
func tileOf(host *v1alpha1.Host, machine *overview.Machine) Tile {
	tile := Tile{Name: host.Name, State: string(overview.HostState(host)), Address: host.Address(), Labels: labels.Set(host.Labels).String()}
	tone := Busy

	if machine != nil {
		tile.Pool, tone = machine.Pool, machineTone(*machine)
	}

	switch config := host.ConfigState(); {
	case overview.HostState(host) != v1alpha1.HostClaimed:
	case tone == Bad || config == v1alpha1.ConfigDegraded:
		tile.State = Ailing
	case tone == Good && config != v1alpha1.ConfigWorking:
		tile.State = Running
	default:
		tile.State = Changing
	}

	return tile
}
