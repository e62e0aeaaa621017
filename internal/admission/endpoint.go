package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
	"hostler.dev/hostler/internal/workload"
)

var endpointPath = spec.Child("controlPlaneEndpoint")

// reach holds the objects that together say how a cluster is reached. They may be made in any order,
// so each is checked against those that exist, and any may be nil.
type reach struct {
	cluster      *clusterv1.Cluster
	site         *v1alpha1.HostCluster
	controlPlane *v1alpha1.ControlPlane
}

// reachOf reads what a Cluster, which may be nil, refers to.
func (r rules) reachOf(ctx context.Context, cluster *clusterv1.Cluster) (reach, error) {
	if cluster == nil {
		return reach{}, nil
	}

	siteName := reconcile.NameIn(cluster.Spec.InfrastructureRef, v1alpha1.HostClusterKind)
	site, siteErr := reconcile.Find[v1alpha1.HostCluster](ctx, r.live, cluster.Namespace, siteName)
	controlPlane, controlPlaneErr := reconcile.ControlPlaneOf(ctx, r.live, cluster)

	return reach{cluster: cluster, site: site, controlPlane: controlPlane}, errors.Join(siteErr, controlPlaneErr)
}

// reachAround starts from a HostCluster or a ControlPlane. A new one has no owner or label that would name its Cluster.
func (r rules) reachAround(ctx context.Context, object client.Object, kind string) (reach, error) {
	var clusters clusterv1.ClusterList
	if err := r.live.List(ctx, &clusters, client.InNamespace(object.GetNamespace())); err != nil {
		return reach{}, err
	}

	reference := reconcile.Reference(kind, object.GetName())

	for i, cluster := range clusters.Items {
		if cluster.Spec.InfrastructureRef == reference || cluster.Spec.ControlPlaneRef == reference {
			return r.reachOf(ctx, &clusters.Items[i])
		}
	}

	return reach{}, nil
}

// stable refuses several members that would be reached at the address of one.
func (r reach) stable(path *field.Path) field.ErrorList {
	if r.cluster == nil || r.site == nil || r.controlPlane == nil {
		return nil
	}

	replicas := ptr.Deref(r.controlPlane.Spec.Replicas, 1)
	if replicas == 1 || r.site.Spec.VirtualIP != "" || r.site.Spec.ControlPlaneEndpoint.IsValid() || r.cluster.Spec.ControlPlaneEndpoint.IsValid() {
		return nil
	}

	return field.ErrorList{field.Forbidden(path, fmt.Sprintf("the %d replicas of the ControlPlane %s need one address that outlasts each of them; "+
		"create the HostCluster %s with a virtualIP or a controlPlaneEndpoint, or keep to 1 replica", replicas, r.controlPlane.Name, r.site.Name))}
}

// stock refuses what would leave another provider's control plane without an endpoint.
func (r reach) stock(path *field.Path) field.ErrorList {
	if r.cluster == nil || r.site == nil || r.site.Spec.VirtualIP == "" {
		return nil
	}

	reference := r.cluster.Spec.ControlPlaneRef
	if !reference.IsDefined() || reconcile.RefersTo(reference, v1alpha1.ControlPlaneKind) {
		return nil
	}

	return field.ErrorList{field.Forbidden(path, fmt.Sprintf("the agents keep a virtual IP only for Hostler's ControlPlane; for a %s, "+
		"give the HostCluster %s a controlPlaneEndpoint, served by a balancer or by kube-vip", reference.Kind, r.site.Name))}
}

// virtualIP refuses one that does not go with the Cluster's network.
func (r reach) virtualIP(path *field.Path) field.ErrorList {
	if r.cluster == nil || r.site == nil || r.site.Spec.VirtualIP == "" {
		return nil
	}

	var faults field.ErrorList

	// Subnets that cannot be read are the Cluster's own fault, and hold no address.
	ranges, _ := subnets.Of(r.cluster.Spec.ClusterNetwork)
	if subnet, held := ranges.Holding(r.site.Spec.VirtualIP); held {
		faults = append(faults, field.Forbidden(path, fmt.Sprintf("the virtual IP %s is inside %s, which is for the cluster's pods or Services; "+
			"choose another address or another subnet", r.site.Spec.VirtualIP, subnet)))
	}

	return slices.Concat(faults, r.frontsVirtualIP(r.site.Spec.ControlPlaneEndpoint), r.frontsVirtualIP(r.cluster.Spec.ControlPlaneEndpoint))
}

// frontsVirtualIP refuses an endpoint that does not lead to the API server of the virtual IP's holder.
func (r reach) frontsVirtualIP(endpoint clusterv1.APIEndpoint) field.ErrorList {
	if r.site == nil || r.site.Spec.VirtualIP == "" || !endpoint.IsValid() {
		return nil
	}

	if port := workload.Port(r.cluster); endpoint.Port != port {
		return field.ErrorList{field.Invalid(endpointPath.Child("port"), endpoint.Port, fmt.Sprintf("the virtual IP leads straight to "+
			"the API servers, which listen on %d; give the endpoint that port, or set the Cluster's clusterNetwork.apiServerPort to match", port))}
	}

	return leadsToVirtualIP(endpoint, r.site.Spec.VirtualIP, endpointPath)
}

// firstEndpoint judges the one that a Cluster is given after it was made. Cluster API copies it from
// the HostCluster or the ControlPlane, and that always passes.
func (r reach) firstEndpoint() field.ErrorList {
	endpoint := r.cluster.Spec.ControlPlaneEndpoint

	switch {
	case r.site != nil && endpoint == r.site.Spec.ControlPlaneEndpoint:
		return nil
	case r.controlPlane == nil || r.controlPlane.Spec.Init == nil:
		return slices.Concat(invalid(endpointPath.Child("host"), endpoint.Host, isHost), r.frontsVirtualIP(endpoint))
	case endpoint == r.controlPlane.Spec.Init.Endpoint:
		return nil
	default:
		return field.ErrorList{field.Forbidden(endpointPath, "the cluster was started at "+r.controlPlane.Spec.Init.Endpoint.String()+", which "+fixed)}
	}
}
