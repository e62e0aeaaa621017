package reconcile

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
)

// Indexes of Hosts.
const (
	HostsByProviderID = "claim.providerID"
	HostsByCluster    = "claim.clusterName"
	HostsByMachine    = "claim.machineName"
	HostsByID         = "id"
)

// AssignmentsByHost indexes the Secrets that hold assignments by their Host's ID.
const AssignmentsByHost = "assignment.hostID"

// Indexes by whether a claim has been made. Their values are Claimed and Unclaimed.
const (
	HostsByClaim        = "claim"
	HostMachinesByClaim = "claim"

	Claimed   = "claimed"
	Unclaimed = "unclaimed"
)

// Index is one index of the cache.
type Index struct {
	Object  client.Object
	Name    string
	Extract client.IndexerFunc
}

// Indexes lists what the controllers need the cache to index.
func Indexes() []Index {
	claimed := map[bool]string{true: Claimed, false: Unclaimed}
	claim := func(host *v1alpha1.Host) v1alpha1.Claim { return ptr.Deref(host.Spec.Claim, v1alpha1.Claim{}) }

	return []Index{
		index(HostsByProviderID, func(host *v1alpha1.Host) string { return providerid.Key(claim(host).ProviderID) }),
		index(HostsByCluster, func(host *v1alpha1.Host) string { return claim(host).ClusterName }),
		index(HostsByMachine, func(host *v1alpha1.Host) string { return claim(host).MachineName }),
		index(HostsByID, func(host *v1alpha1.Host) string { return host.Spec.ID }),
		index(HostsByClaim, func(host *v1alpha1.Host) string { return claimed[host.Spec.Claim != nil] }),
		index(HostMachinesByClaim, func(machine *v1alpha1.HostMachine) string { return claimed[machine.Spec.ProviderID != ""] }),
		index(AssignmentsByHost, func(secret *corev1.Secret) string {
			if secret.Labels[v1alpha1.PurposeLabel] != v1alpha1.PurposeAssignment {
				return ""
			}

			return secret.Labels[v1alpha1.HostIDLabel]
		}),
	}
}

// index leaves out the objects whose key is empty.
func index[T any, P Object[T]](name string, key func(P) string) Index {
	return Index{Object: P(new(T)), Name: name, Extract: func(object client.Object) []string {
		if typed, ok := object.(P); ok && key(typed) != "" {
			return []string{key(typed)}
		}

		return nil
	}}
}

// AddIndexes registers Indexes.
func AddIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	for _, index := range Indexes() {
		if err := indexer.IndexField(ctx, index.Object, index.Name, index.Extract); err != nil {
			return err
		}
	}

	return nil
}

// CacheOptions keep the cache to Hostler's own Secrets and Leases. Other Secrets are read live.
func CacheOptions() cache.Options {
	hasPurpose, err := labels.NewRequirement(v1alpha1.PurposeLabel, selection.Exists, nil)
	utilruntime.Must(err)

	ours := cache.ByObject{Label: labels.NewSelector().Add(*hasPurpose)}

	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject:         map[client.Object]cache.ByObject{&corev1.Secret{}: ours, &coordinationv1.Lease{}: ours},
	}
}
