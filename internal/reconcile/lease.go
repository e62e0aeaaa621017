package reconcile

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"hostler.dev/hostler/api/v1alpha1"
)

// LiveGateways returns the gateways whose Lease has not run out. A Host's connection counts only
// while its gateway is among them, since a gateway that dies cannot say that it lost its hosts.
func LiveGateways(ctx context.Context, reader client.Reader, now time.Time) (sets.Set[string], error) {
	var leases coordinationv1.LeaseList

	err := reader.List(ctx, &leases, client.InNamespace(v1alpha1.SystemNamespace),
		client.MatchingLabels{v1alpha1.PurposeLabel: v1alpha1.PurposeGateway})
	if err != nil {
		return nil, err
	}

	live := sets.New[string]()

	for _, lease := range leases.Items {
		if heldAt(&lease, now) {
			live.Insert(*lease.Spec.HolderIdentity)
		}
	}

	return live, nil
}

// GatewayChanges passes the events of a Lease that may change which gateways are alive, and not routine renewals.
func GatewayChanges(clock clock.PassiveClock) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		before, _ := update.ObjectOld.(*coordinationv1.Lease)
		after, _ := update.ObjectNew.(*coordinationv1.Lease)

		return !RoutineRenewal(before, after, clock.Now())
	}}
}

// RoutineRenewal reports whether a change of a Lease is no news to a reader that learns of it now. One that
// was on time may still reach the cache late, after its readers took the gateway for dead.
func RoutineRenewal(before, after *coordinationv1.Lease, now time.Time) bool {
	return ptr.Equal(before.Spec.HolderIdentity, after.Spec.HolderIdentity) && heldAt(before, now)
}

func heldAt(lease *coordinationv1.Lease, now time.Time) bool {
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second

	return lease.Spec.RenewTime != nil && lease.Spec.HolderIdentity != nil && now.Before(lease.Spec.RenewTime.Add(duration))
}
