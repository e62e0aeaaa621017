package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/providerid"
)

// Object is a pointer to the API type T.
type Object[T any] interface {
	*T
	client.Object
}

// Find reads an object, and returns nil if there is none.
func Find[T any, P Object[T]](ctx context.Context, reader client.Reader, namespace, name string) (P, error) {
	if name == "" {
		return nil, nil
	}

	object := P(new(T))

	err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}

	if err != nil {
		return nil, err
	}

	return object, nil
}

// Confirm reads an object from the cache, and asks the API server before it says that there is none.
func Confirm[T any, P Object[T]](ctx context.Context, cache, live client.Reader, namespace, name string) (P, error) {
	object, err := Find[T, P](ctx, cache, namespace, name)
	if object != nil || err != nil {
		return object, err
	}

	return Find[T, P](ctx, live, namespace, name)
}

// OwnerName returns the name of the object's owner of a Cluster API kind, or nothing.
func OwnerName(object client.Object, kind string) string {
	for _, owner := range object.GetOwnerReferences() {
		if owner.Kind == kind && groupOf(owner.APIVersion) == clusterv1.GroupVersion.Group {
			return owner.Name
		}
	}

	return ""
}

// MachineOf returns the Machine that a HostMachine or a NodeBootstrap belongs to, or nil. Cluster API
// takes a second or two to become its owner; until then it is the Machine of the same name, if that refers to it.
func MachineOf(ctx context.Context, reader client.Reader, object client.Object, kind string) (*clusterv1.Machine, error) {
	machine, err := Find[clusterv1.Machine](ctx, reader, object.GetNamespace(), MachineName(object))
	if machine == nil {
		return nil, err
	}

	if reference := Reference(kind, object.GetName()); machine.Spec.InfrastructureRef != reference && machine.Spec.Bootstrap.ConfigRef != reference {
		return nil, nil
	}

	return machine, nil
}

// MachineName returns the name by which MachineOf looks.
func MachineName(object client.Object) string {
	return cmp.Or(OwnerName(object, "Machine"), object.GetName())
}

// ClusterOf returns the Cluster that a HostCluster or a ControlPlane belongs to, or nil. Until it is
// the owner, it is the one that the object's label names, if that refers to it and will see to its deletion.
func ClusterOf(ctx context.Context, reader client.Reader, object client.Object, kind string) (*clusterv1.Cluster, error) {
	cluster, err := Find[clusterv1.Cluster](ctx, reader, object.GetNamespace(), OwningCluster(object))
	if cluster == nil || OwnerName(object, "Cluster") != "" {
		return cluster, err
	}

	reference := Reference(kind, object.GetName())
	refers := cluster.Spec.InfrastructureRef == reference || cluster.Spec.ControlPlaneRef == reference

	if !refers || !slices.Contains(cluster.Finalizers, clusterv1.ClusterFinalizer) {
		return nil, nil
	}

	return cluster, nil
}

// OwningCluster returns the name by which ClusterOf looks.
func OwningCluster(object client.Object) string {
	return cmp.Or(OwnerName(object, "Cluster"), ClusterName(object))
}

// Deleting reports whether the object has been asked to go.
func Deleting(object client.Object) bool { return !object.GetDeletionTimestamp().IsZero() }

// Paused reports whether the object or its cluster is paused. The cluster may be nil.
func Paused(cluster *clusterv1.Cluster, object client.Object) bool {
	if cluster == nil {
		return annotations.HasPaused(object)
	}

	return annotations.IsPaused(cluster, object)
}

// SiteOf returns a cluster's HostCluster, or nil. A cache that lacks it is not believed, since it says which networks to use.
func SiteOf(ctx context.Context, environment Environment, cluster *clusterv1.Cluster) (*v1alpha1.HostCluster, error) {
	name := NameIn(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind)

	return Confirm[v1alpha1.HostCluster](ctx, environment.Client, environment.Live, cluster.Namespace, name)
}

// Protected reports whether a Cluster refuses to be deleted.
func Protected(cluster *clusterv1.Cluster) bool {
	value, found := cluster.Annotations[v1alpha1.ProtectedAnnotation]

	return found && value != v1alpha1.Unprotected && !Deleting(cluster)
}

// HostOf returns the Host whose claim carries the provider ID, or nil. It needs the cache's indexes.
func HostOf(ctx context.Context, cache client.Reader, namespace, providerID string) (*v1alpha1.Host, error) {
	if providerID == "" {
		return nil, nil
	}

	var hosts v1alpha1.HostList

	err := cache.List(ctx, &hosts, client.InNamespace(namespace), client.MatchingFields{HostsByProviderID: providerid.Key(providerID)})
	if err != nil || len(hosts.Items) != 1 {
		return nil, err
	}

	return &hosts.Items[0], nil
}

// ServingMembers returns the hosts of a control plane's voters whose agents are connected and see a quorum.
func ServingMembers(ctx context.Context, cache client.Reader, controlPlane *v1alpha1.ControlPlane) (hosts []*v1alpha1.Host, err error) {
	for _, member := range controlPlane.Spec.Membership.Members {
		if member.Stage != v1alpha1.MemberVoting {
			continue
		}

		host, err := HostOf(ctx, cache, controlPlane.Namespace, member.ProviderID)
		if err != nil {
			return nil, err
		}

		if host != nil && host.Status.Connection != nil && host.MemberReport().Etcd != nil {
			hosts = append(hosts, host)
		}
	}

	return hosts, nil
}

// ControlPlaneOf returns the cluster's ControlPlane, or nil if it is missing or another provider's.
func ControlPlaneOf(ctx context.Context, reader client.Reader, cluster *clusterv1.Cluster) (*v1alpha1.ControlPlane, error) {
	if cluster == nil || !RefersTo(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind) {
		return nil, nil
	}

	return Find[v1alpha1.ControlPlane](ctx, reader, cluster.Namespace, cluster.Spec.ControlPlaneRef.Name)
}

// BundleFor returns the Bundle that a machine needs on a host, or nil.
func BundleFor(ctx context.Context, reader client.Reader, machine *clusterv1.Machine, host *v1alpha1.Host) (*v1alpha1.Bundle, error) {
	if machine == nil || host == nil {
		return nil, nil
	}

	return Find[v1alpha1.Bundle](ctx, reader, v1alpha1.SystemNamespace, v1alpha1.BundleName(machine.Spec.Version, host.Status.Facts.Architecture))
}

// IsControlPlane reports whether a Machine, or an object that was made for one, belongs to a control plane.
func IsControlPlane(object client.Object) bool {
	_, found := object.GetLabels()[clusterv1.MachineControlPlaneLabel]

	return found
}

// ClusterName returns the name of the cluster whose label the object carries.
func ClusterName(object client.Object) string { return object.GetLabels()[clusterv1.ClusterNameLabel] }

// RefersTo reports whether the reference is to one of Hostler's kinds.
func RefersTo(reference clusterv1.ContractVersionedObjectReference, kind string) bool {
	return reference.APIGroup == v1alpha1.GroupVersion.Group && reference.Kind == kind
}

// NameIn returns the name that a reference gives, or nothing if it is to another kind.
func NameIn(reference clusterv1.ContractVersionedObjectReference, kind string) string {
	if !RefersTo(reference, kind) {
		return ""
	}

	return reference.Name
}

// Reference points at an object of one of Hostler's kinds.
func Reference(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: v1alpha1.GroupVersion.Group, Kind: kind, Name: name}
}

// InCluster selects the objects that carry a cluster's label.
func InCluster(namespace, name string) []client.ListOption {
	return []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: name}}
}

func groupOf(apiVersion string) string {
	group, _, _ := strings.Cut(apiVersion, "/")

	return group
}
