package admission

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/subnets"
)

var (
	spec         = field.NewPath("spec")
	templateSpec = spec.Child("template", "spec")
	networkPath  = spec.Child("clusterNetwork")
)

const fixed = "cannot change: it is in the cluster's certificates and on its nodes; for another, create a new cluster"

func (r rules) cluster(ctx context.Context, before, after *clusterv1.Cluster) field.ErrorList {
	ours := func(cluster *clusterv1.Cluster) bool {
		return cluster != nil && reconcile.RefersTo(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind)
	}

	switch endpoint := after.Spec.ControlPlaneEndpoint; {
	case !r.ForeignCore && len(ownClass(after)) > 0:
		return ownClass(after)
	case !ours(after) && before == nil:
		return r.stockCluster(ctx, after)
	case !ours(after):
		return nil
	case !ours(before):
		return r.newCluster(ctx, after)
	case before.Spec.ClusterNetwork.APIServerPort != after.Spec.ClusterNetwork.APIServerPort:
		return field.ErrorList{field.Forbidden(networkPath.Child("apiServerPort"), fixed)}
	case !equality.Semantic.DeepEqual(before.Spec.ClusterNetwork, after.Spec.ClusterNetwork):
		return field.ErrorList{field.Forbidden(networkPath, fixed)}
	case endpoint == before.Spec.ControlPlaneEndpoint:
		return nil
	case before.Spec.ControlPlaneEndpoint.IsValid():
		return field.ErrorList{field.Forbidden(endpointPath, fixed)}
	case endpoint.Host == "":
		return nil
	}

	reach, err := r.reachOf(ctx, after)
	if err != nil {
		return field.ErrorList{field.InternalError(endpointPath, err)}
	}

	return reach.firstEndpoint()
}

func (r rules) stockCluster(ctx context.Context, cluster *clusterv1.Cluster) field.ErrorList {
	reach, err := r.reachOf(ctx, cluster)
	if err != nil {
		return field.ErrorList{field.InternalError(spec, err)}
	}

	return reach.stock(spec.Child("controlPlaneRef"))
}

func (r rules) newCluster(ctx context.Context, cluster *clusterv1.Cluster) field.ErrorList {
	reach, err := r.reachOf(ctx, cluster)
	if err != nil {
		return field.ErrorList{field.InternalError(spec, err)}
	}

	network := cluster.Spec.ClusterNetwork
	faults := slices.Concat(reach.stable(spec.Child("controlPlaneRef")), reach.virtualIP(networkPath))

	ranges, err := subnets.Of(network)
	if err == nil {
		err = cmp.Or(ranges.Validate(), checkPodSubnets(reach.controlPlane, ranges))
	}

	if err != nil {
		faults = append(faults, field.Invalid(networkPath, field.OmitValueType{}, err.Error()))
	}

	if network.ServiceDomain != "" {
		faults = append(faults, invalid(networkPath.Child("serviceDomain"), network.ServiceDomain, validation.IsDNS1123Subdomain)...)
	}

	if host := cluster.Spec.ControlPlaneEndpoint.Host; host != "" {
		faults = append(faults, invalid(endpointPath.Child("host"), host, isHost)...)
	}

	return faults
}

// hostCluster looks at other objects only for a new one, since neither its virtual IP nor its endpoint can change.
func (r rules) hostCluster(ctx context.Context, before, after *v1alpha1.HostCluster) field.ErrorList {
	faults := alone(hostClusterAlone)(ctx, before, after)
	if before != nil || len(faults) > 0 {
		return faults
	}

	reach, err := r.reachAround(ctx, after, v1alpha1.HostClusterKind)
	if err != nil {
		return field.ErrorList{field.InternalError(spec, err)}
	}

	reach.site = after
	path := spec.Child("virtualIP")

	if faults := reach.stock(path); len(faults) > 0 {
		return faults
	}

	if after.Spec.VirtualIP == "" {
		return reach.stable(path)
	}

	return slices.Concat(r.unusedVirtualIP(ctx, after), reach.virtualIP(path))
}

func hostClusterAlone(object *v1alpha1.HostCluster) field.ErrorList {
	return siteSettings(object.Spec, spec)
}

func hostClusterTemplate(object *v1alpha1.HostClusterTemplate) field.ErrorList {
	return siteSettings(object.Spec.Template.Spec, templateSpec)
}

func siteSettings(settings v1alpha1.HostClusterSpec, path *field.Path) field.ErrorList {
	faults := metav1validation.ValidateLabelName(settings.FailureDomainLabel, path.Child("failureDomainLabel"))

	if host := settings.ControlPlaneEndpoint.Host; host != "" {
		faults = append(faults, invalid(path.Child("controlPlaneEndpoint", "host"), host, isHost)...)
	}

	if address := settings.VirtualIP; address != "" {
		faults = append(faults, invalid(path.Child("virtualIP"), address, isVirtualIP)...)
		faults = append(faults, leadsToVirtualIP(settings.ControlPlaneEndpoint, address, path.Child("controlPlaneEndpoint"))...)
	}

	networks, err := subnets.ParseNodeNetworks(settings.NodeNetworks)
	if err == nil {
		err = networks.CheckVirtualIP(settings.VirtualIP)
	}

	if err != nil {
		faults = append(faults, field.Invalid(path.Child("nodeNetworks"), field.OmitValueType{}, err.Error()))
	}

	return faults
}

func hostMachine(object *v1alpha1.HostMachine) field.ErrorList {
	return hostSelector(object.Spec.HostMachineSettings, spec)
}

func hostMachineTemplate(object *v1alpha1.HostMachineTemplate) field.ErrorList {
	return hostSelector(object.Spec.Template.Spec, templateSpec)
}

func hostSelector(settings v1alpha1.HostMachineSettings, path *field.Path) field.ErrorList {
	return metav1validation.ValidateLabelSelector(&settings.HostSelector, metav1validation.LabelSelectorValidationOptions{}, path.Child("hostSelector"))
}

// isHost takes an IP address or a DNS name, but not a mistyped address that would pass for a name.
func isHost(text string) []string {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" && !address.IsUnspecified() {
		return nil
	}

	numeric := !slices.ContainsFunc([]rune(text), func(r rune) bool { return r != '.' && (r < '0' || r > '9') })
	if numeric || len(validation.IsDNS1123Subdomain(text)) > 0 {
		return []string{"must be an IP address, or a DNS name in lower case"}
	}

	return nil
}

func invalid(path *field.Path, value string, check func(string) []string) field.ErrorList {
	var faults field.ErrorList

	for _, message := range check(value) {
		faults = append(faults, field.Invalid(path, value, message))
	}

	return faults
}
