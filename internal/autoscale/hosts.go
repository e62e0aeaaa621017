package autoscale

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// readHosts makes one list, which has a host either free or claimed. Two could both miss it.
//
// A cache that lacks the claim of a machine on its way would have the pool grow again for the same pods, so then the API server is asked.
func (p *pass) readHosts(ctx context.Context) (*v1alpha1.HostList, error) {
	var cached, live v1alpha1.HostList

	if err := p.Client.List(ctx, &cached, client.InNamespace(p.cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}

	unseen := sets.New[string]()

	for _, pool := range p.Pools {
		for _, machine := range pool.Machines {
			if machine.Spec.ProviderID != "" && !reconcile.Deleting(machine) {
				unseen.Insert(machine.Name)
			}
		}
	}

	for i := range cached.Items {
		if claim := cached.Items[i].Spec.Claim; claim != nil {
			unseen.Delete(claim.MachineName)
		}
	}

	if len(unseen) == 0 {
		return &cached, nil
	}

	return &live, p.Live.List(ctx, &live, client.InNamespace(p.cluster.Namespace))
}
