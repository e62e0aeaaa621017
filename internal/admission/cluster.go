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
)

func (r rules) cluster(ctx context.Context, before, after *clusterv1.Cluster) field.ErrorList {
	network, path := after.Spec.ClusterNetwork, spec.Child("clusterNetwork")
	ours := func(cluster *clusterv1.Cluster) bool {
		return cluster != nil && reconcile.RefersTo(cluster.Spec.ControlPlaneRef, v1alpha1.ControlPlaneKind)
	}

	const fixed = "cannot change: it is in the cluster's certificates and on its nodes"

	switch endpoint := after.Spec.ControlPlaneEndpoint; {
	case !ours(after):
		return nil
	case !ours(before):
	case !equality.Semantic.DeepEqual(before.Spec.ClusterNetwork, network):
		return field.ErrorList{field.Forbidden(path, fixed)}
	case before.Spec.ControlPlaneEndpoint.IsValid() && endpoint.IsValid() && before.Spec.ControlPlaneEndpoint != endpoint:
		return field.ErrorList{field.Forbidden(spec.Child("controlPlaneEndpoint"), fixed)}
	case endpoint.Host != "" && endpoint != before.Spec.ControlPlaneEndpoint:
		return invalid(spec.Child("controlPlaneEndpoint", "host"), endpoint.Host, isHost)
	default:
		return nil
	}

	var faults field.ErrorList

	ranges, err := subnets.Of(network)
	if err == nil {
		err = cmp.Or(ranges.Validate(), r.checkPodSubnets(ctx, after, ranges))
	}

	if err != nil {
		faults = append(faults, field.Invalid(path, field.OmitValueType{}, err.Error()))
	}

	if network.ServiceDomain != "" {
		faults = append(faults, invalid(path.Child("serviceDomain"), network.ServiceDomain, validation.IsDNS1123Subdomain)...)
	}

	if host := after.Spec.ControlPlaneEndpoint.Host; host != "" {
		faults = append(faults, invalid(spec.Child("controlPlaneEndpoint", "host"), host, isHost)...)
	}

	return faults
}

func hostCluster(object *v1alpha1.HostCluster) field.ErrorList {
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
