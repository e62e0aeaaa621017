package gateway

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/token"
)

const (
	leaseRenewal  = 10 * time.Second
	leaseDuration = 40 * time.Second

	// startupGrace gives agents time to return before a gateway that has just started calls them lost.
	startupGrace = 30 * time.Second

	// expiredLeaseLife is how long the Lease of a replica that is gone is kept. A pod's name never comes back.
	expiredLeaseLife = time.Hour

	// expiredTokenLife keeps a token's Secret for a while, so that a late host is told that it expired.
	expiredTokenLife = 24 * time.Hour
)

// keepPresence renews the Lease and clears up after gateways that died, until ctx ends.
func (g *Gateway) keepPresence(ctx context.Context) {
	started := g.Clock.Now()

	ticker := g.Clock.NewTicker(leaseRenewal)
	defer ticker.Stop()

	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
		}

		err := g.renewLease(ctx)
		if err == nil && g.Clock.Since(started) >= startupGrace {
			err = errors.Join(g.sweepHosts(ctx), g.sweepTokens(ctx), g.sweepLeases(ctx))
		}

		if err != nil && ctx.Err() == nil && !reconcile.IsStale(err) {
			log.FromContext(ctx).Error(err, "Cannot keep track of connected hosts")
		}
	}
}

func (g *Gateway) renewLease(ctx context.Context) error {
	name := "gateway-" + g.Replica
	spec := coordinationv1.LeaseSpec{
		HolderIdentity:       &g.id,
		LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
		RenewTime:            &metav1.MicroTime{Time: g.Clock.Now()},
	}

	lease, err := reconcile.Find[coordinationv1.Lease](ctx, g.Live, v1alpha1.SystemNamespace, name)
	if err != nil {
		return err
	}

	if lease != nil {
		return reconcile.Patch(ctx, g.Client, lease, func(lease *coordinationv1.Lease) { lease.Spec = spec })
	}

	return g.Client.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace, Name: name,
			Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeGateway},
		},
		Spec: spec,
	})
}

// sweepHosts marks lost the hosts whose connection nobody holds. The write is a compare-and-swap,
// so a host that has attached again in the meantime is left alone.
func (g *Gateway) sweepHosts(ctx context.Context) error {
	var hosts v1alpha1.HostList
	if err := g.Client.List(ctx, &hosts, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}

	// Leases are read after the hosts, and live, so that no gateway that a host names is overlooked.
	live, err := reconcile.LiveGateways(ctx, g.Live, g.Clock.Now())
	if err != nil {
		return err
	}

	for i := range hosts.Items {
		host := &hosts.Items[i]
		connection := host.Status.Connection

		switch {
		case connection == nil:
		case connection.Gateway == g.id && g.sessions.find(host.Spec.ID) != nil:
		case connection.Gateway != g.id && live.Has(connection.Gateway):
		default:
			if err := g.markLost(ctx, host.DeepCopy()); err != nil && !reconcile.IsStale(err) {
				return err
			}
		}
	}

	return nil
}

func (g *Gateway) sweepTokens(ctx context.Context) error {
	var secrets corev1.SecretList
	if err := g.Client.List(ctx, &secrets, client.MatchingLabels{v1alpha1.PurposeLabel: v1alpha1.PurposeToken}); err != nil {
		return err
	}

	for i := range secrets.Items {
		if record, err := token.Read(&secrets.Items[i]); err == nil && g.Clock.Since(record.Expires) > expiredTokenLife {
			if err := reconcile.Delete(ctx, g.Client, &secrets.Items[i]); err != nil {
				return err
			}
		}
	}

	return nil
}

func (g *Gateway) sweepLeases(ctx context.Context) error {
	var leases coordinationv1.LeaseList

	err := g.Client.List(ctx, &leases, client.InNamespace(v1alpha1.SystemNamespace),
		client.MatchingLabels{v1alpha1.PurposeLabel: v1alpha1.PurposeGateway})

	for _, lease := range leases.Items {
		if renewed := lease.Spec.RenewTime; renewed != nil && g.Clock.Since(renewed.Time) > expiredLeaseLife {
			err = errors.Join(err, client.IgnoreNotFound(g.Client.Delete(ctx, &lease, client.Preconditions{ResourceVersion: &lease.ResourceVersion})))
		}
	}

	return err
}
