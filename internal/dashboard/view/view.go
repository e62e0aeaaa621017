// Package view makes what the dashboard's pages show, from the summaries that the commands print.
package view

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
)

// View is all that one page shows. It has no fleet, cluster or host if the one that was asked for does not exist.
type View struct {
	User string `json:"user"`
	// Namespaces are those that the user may choose from.
	Namespaces []string `json:"namespaces"`

	Fleet   *Fleet   `json:"fleet,omitempty"`
	Cluster *Cluster `json:"cluster,omitempty"`
	Host    *Host    `json:"host,omitempty"`
}

// Tone is how a state is to be taken.
type Tone string

// The tones.
const (
	Good Tone = "good"
	// Busy goes on by itself.
	Busy Tone = "busy"
	// Held waits for a person, though nothing is broken.
	Held Tone = "held"
	Bad  Tone = "bad"
)

// Namespaces returns those that hold a host or a cluster.
func Namespaces(ctx context.Context, reader client.Reader) (sets.Set[string], error) {
	var (
		hosts    v1alpha1.HostList
		clusters clusterv1.ClusterList
		used     = sets.New[string]()
	)

	err := errors.Join(reader.List(ctx, &hosts, client.UnsafeDisableDeepCopy), reader.List(ctx, &clusters, client.UnsafeDisableDeepCopy))

	for i := range hosts.Items {
		used.Insert(hosts.Items[i].Namespace)
	}

	for i := range clusters.Items {
		used.Insert(clusters.Items[i].Namespace)
	}

	return used, err
}

func clusterTone(cluster overview.Cluster) Tone {
	switch {
	case cluster.State == overview.Ready:
		return Good
	case cluster.Etcd != nil && cluster.Etcd.QuorumLost:
		return Bad
	case cluster.State == overview.Starting, cluster.State == overview.Upgrading, cluster.State == overview.Deleting:
		return Busy
	default:
		return Held
	}
}

func machineTone(machine overview.Machine) Tone {
	switch {
	case machine.Ails(), machine.State == v1alpha1.InstanceLostReason:
		return Bad
	case machine.State == overview.Running:
		return Good
	case machine.Lingers, machine.State == v1alpha1.WaitingForHostReason, machine.State == overview.NeedsNetwork:
		return Held
	default:
		return Busy
	}
}
