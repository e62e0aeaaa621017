package installation

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// LeaderLease is the name of the Lease through which the replicas on an existing cluster elect one. It stays while they are down.
const LeaderLease = "leader"

// IsGuest reports whether the server runs on an existing cluster, where it takes no backups and issues no kubeconfigs.
// The embedded server holds no election. Every user may read the Lease.
func IsGuest(ctx context.Context, live client.Reader) (bool, error) {
	lease, err := reconcile.Find[coordinationv1.Lease](ctx, live, v1alpha1.SystemNamespace, LeaderLease)

	return lease != nil, err
}
