package claim

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/scaling"
)

// Preference is what the autoscaler's records say of a free host. A machine takes the lowest that it can get.
type Preference int

// The preferences.
const (
	// Wanted is a host that the machine's pool has grown for: the waiting pods fit on it.
	Wanted Preference = iota - 1
	Neutral
	// WantedElsewhere is one that another pool has grown for.
	WantedElsewhere
	// Shunned is one that has failed to register in the machine's pool.
	Shunned
)

func (c *Controller) observePreferences(ctx context.Context, machine *clusterv1.Machine) (map[string]Preference, error) {
	var pools clusterv1.MachineDeploymentList
	if err := c.Client.List(ctx, &pools, client.InNamespace(machine.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	preferences := map[string]Preference{}
	prefer := func(hosts []string, preference Preference) {
		for _, name := range hosts {
			preferences[name] = preference
		}
	}
	ownName, scaled := machine.Labels[clusterv1.MachineDeploymentNameLabel], true

	for i := range pools.Items {
		pool := &pools.Items[i]
		record, _ := scaling.RecordOf(pool)

		if prefer(record.Hosts, WantedElsewhere); pool.Name == ownName {
			scaled = scaling.OptsIn(pool)
		}
	}

	if !scaled {
		return preferences, nil
	}

	// The cache may show the Machine before the write that caused it.
	own, err := reconcile.Find[clusterv1.MachineDeployment](ctx, c.Live, machine.Namespace, ownName)
	if own != nil {
		record, _ := scaling.RecordOf(own)
		prefer(record.BackOff.Shunned(c.Clock.Now()), Shunned)
		prefer(record.Hosts, Wanted)
	}

	return preferences, err
}
