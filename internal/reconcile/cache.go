package reconcile

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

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

// SnapshotsByState indexes, as Unfinished, the EtcdSnapshots that are not stored yet.
const (
	SnapshotsByState = "state"
	Unfinished       = "unfinished"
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
		index(SnapshotsByState, func(snapshot *v1alpha1.EtcdSnapshot) string {
			return map[bool]string{true: Unfinished}[snapshot.Spec.Stored == nil]
		}),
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
	ours := cache.ByObject{Label: byPurpose(selection.Exists)}
	leases := cache.ByObject{Label: ours.Label, Namespaces: map[string]cache.Config{v1alpha1.SystemNamespace: {}}}

	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject:         map[client.Object]cache.ByObject{&corev1.Secret{}: ours, &coordinationv1.Lease{}: leases},
	}
}

// usersSecrets watches the other Secrets, in a cache of their own that never holds their data.
func usersSecrets(controllers manager.Manager, wake handler.EventHandler) (source.Source, error) {
	names, err := cache.New(controllers.GetConfig(), cache.Options{
		HTTPClient: controllers.GetHTTPClient(), Scheme: controllers.GetScheme(), Mapper: controllers.GetRESTMapper(),
		DefaultLabelSelector: byPurpose(selection.DoesNotExist),
		DefaultTransform: func(object any) (any, error) {
			// kubectl apply leaves a copy of the data in an annotation.
			if secret, ok := object.(*metav1.PartialObjectMetadata); ok {
				secret.Annotations, secret.ManagedFields = nil, nil
			}

			return object, nil
		},
	})
	if err != nil {
		return nil, err
	}

	var kind client.Object = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}

	return source.Kind(names, kind, wake), controllers.Add(names)
}

func byPurpose(operator selection.Operator) labels.Selector {
	requirement, err := labels.NewRequirement(v1alpha1.PurposeLabel, operator, nil)
	utilruntime.Must(err)

	return labels.NewSelector().Add(*requirement)
}
