package view

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/configview"
	"hostler.dev/hostler/internal/overview"
	"hostler.dev/hostler/internal/reconcile"
)

// Host is one host's page.
type Host struct {
	Namespace   string            `json:"namespace"`
	Name        string            `json:"name"`
	State       string            `json:"state"`
	Labels      map[string]string `json:"labels,omitempty"`
	Enrolled    time.Time         `json:"enrolled"`
	Facts       v1alpha1.Facts    `json:"facts"`
	MemoryBytes int64             `json:"memoryBytes"`
	// Revision is that of the configuration which the host has.
	Revision string `json:"revision,omitempty"`
	Cluster  string `json:"cluster,omitempty"`
	// Machine is nil unless one holds the host.
	Machine *Machine `json:"machine,omitempty"`
	Waits   Waits    `json:"waits"`

	// LogKey names the ConfigMap with the log. That takes a right of its own, so ReadHost leaves it unread.
	LogKey       client.ObjectKey `json:"-"`
	Log          string           `json:"log,omitempty"`
	LogForbidden bool             `json:"logForbidden,omitempty"`
}

// ReadHost returns nil if there is no such host.
func ReadHost(ctx context.Context, reader client.Reader, key client.ObjectKey) (*Host, error) {
	host, err := reconcile.Find[v1alpha1.Host](ctx, reader, key.Namespace, key.Name)
	if host == nil {
		return nil, err
	}

	page := &Host{
		Namespace: host.Namespace, Name: host.Name, State: tileOf(host, nil).State, Labels: host.Labels, Enrolled: host.CreationTimestamp.Time,
		Facts: host.Status.Facts, MemoryBytes: host.Status.Facts.Memory.Value(), Revision: configview.Short(host.ConfigReport().Current),
		Waits:  gravest(append(hostWaits(map[string]*v1alpha1.Host{host.Name: host}), failures(host)...)),
		LogKey: client.ObjectKey{Namespace: host.Namespace, Name: host.LogName()},
	}

	if host.Spec.Claim == nil {
		return page, nil
	}

	objects, err := readObjects(ctx, reader, client.ObjectKey{Namespace: host.Namespace, Name: host.Spec.Claim.ClusterName})
	if objects == nil {
		return page, err
	}

	cluster := summarise(objects)
	page.Cluster = cluster.Name

	if machine := cluster.onHost[host.Name]; machine != nil {
		page.State, page.Machine = tileOf(host, machine).State, &cluster.withSteps([]overview.Machine{*machine})[0]
	}

	return page, nil
}

// failures are those that the fleet hears of only from the host's pool, if at all.
func failures(host *v1alpha1.Host) (waits []Wait) {
	add := func(state string, tone Tone, reason string) {
		if reason != "" {
			waits = append(waits, Wait{Kind: KindHost, Namespace: host.Namespace, Names: []string{host.Name}, State: state, Tone: tone, Reason: reason})
		}
	}

	if node := configview.NodeOf(host); node.State == v1alpha1.ConfigDegraded || node.Failure != "" {
		add("Configuration", Bad, cmp.Or(node.Failure, node.Detail()))
	}

	add("Upgrade", Bad, cmp.Or(host.Software().Failure, host.Software().FetchFailure))

	if failure := host.Status.AgentFailure; failure != nil {
		add("Agent update", Held, failure.Message)
	}

	return waits
}
