package reconcile

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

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

// Index is one index of the cache.
type Index struct {
	Object  client.Object
	Name    string
	Extract client.IndexerFunc
}

// Indexes lists what the controllers need the cache to index.
func Indexes() []Index {
	byClaim := func(name string, key func(*v1alpha1.Claim) string) Index {
		return Index{&v1alpha1.Host{}, name, func(object client.Object) []string {
			if host, ok := object.(*v1alpha1.Host); ok && host.Spec.Claim != nil {
				return []string{key(host.Spec.Claim)}
			}

			return nil
		}}
	}

	return []Index{
		byClaim(HostsByProviderID, func(claim *v1alpha1.Claim) string { return providerid.Key(claim.ProviderID) }),
		byClaim(HostsByCluster, func(claim *v1alpha1.Claim) string { return claim.ClusterName }),
		byClaim(HostsByMachine, func(claim *v1alpha1.Claim) string { return claim.MachineName }),
		{&v1alpha1.Host{}, HostsByID, func(object client.Object) []string {
			if host, ok := object.(*v1alpha1.Host); ok {
				return []string{host.Spec.ID}
			}

			return nil
		}},
	}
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

// Requests is a list of objects to wake.
type Requests = []ctrlreconcile.Request

// Request wakes one object, or none if the name is empty.
func Request(namespace, name string) Requests {
	if name == "" {
		return nil
	}

	return Requests{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}

// Listed wakes every object that a list returns.
func Listed(ctx context.Context, cache client.Reader, list client.ObjectList, options ...client.ListOption) Requests {
	var requests Requests

	err := cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok {
				requests = append(requests, Request(object.GetNamespace(), object.GetName())...)
			}

			return nil
		})
	}

	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects that an event concerns")
	}

	return requests
}

// Map is a typed handler for the events of one kind.
func Map[P client.Object](wake func(context.Context, P) Requests) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) Requests {
		if typed, ok := object.(P); ok {
			return wake(ctx, typed)
		}

		return nil
	})
}
