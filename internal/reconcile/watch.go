package reconcile

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"hostler.dev/hostler/api/v1alpha1"
)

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

// Concerned selects the objects that one may concern: those of its namespace, or all if it is the installation's.
func Concerned(object client.Object) client.InNamespace {
	if object.GetNamespace() == v1alpha1.SystemNamespace {
		return metav1.NamespaceAll
	}

	return client.InNamespace(object.GetNamespace())
}

// IndexedHosts wakes the Hosts that an index lists under a key.
func IndexedHosts(ctx context.Context, cache client.Reader, namespace, index, key string) Requests {
	return Listed(ctx, cache, &v1alpha1.HostList{}, client.InNamespace(namespace), client.MatchingFields{index: key})
}

// ViaMachine passes a host's event on as one of the Machine that holds it. A Machine that the cache
// lacks sends its own when it arrives.
func ViaMachine(ctx context.Context, cache client.Reader, host *v1alpha1.Host, wake func(context.Context, *clusterv1.Machine) Requests) Requests {
	if claim := host.Spec.Claim; claim != nil {
		if machine, _ := Find[clusterv1.Machine](ctx, cache, host.Namespace, claim.MachineName); machine != nil {
			return wake(ctx, machine)
		}
	}

	return nil
}

// ClusterChanges passes the changes of a Cluster that its machines' controllers act on. Its
// conditions change with every machine, and would wake them all each time.
func ClusterChanges() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		before, _ := update.ObjectOld.(*clusterv1.Cluster)
		after, _ := update.ObjectNew.(*clusterv1.Cluster)

		return before.Generation != after.Generation || len(before.Finalizers) != len(after.Finalizers) ||
			!equality.Semantic.DeepEqual(before.Status.Initialization, after.Status.Initialization)
	}}
}

// SpecChanges passes all but updates that leave the spec alone.
func SpecChanges() predicate.Predicate { return predicate.GenerationChangedPredicate{} }

// ChangesOf passes all but updates that leave what bearing returns alone.
func ChangesOf[T any, P Object[T], B any](bearing func(P) B) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		before, _ := update.ObjectOld.(P)
		after, _ := update.ObjectNew.(P)

		return !reflect.DeepEqual(bearing(before), bearing(after))
	}}
}
