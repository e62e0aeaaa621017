package admission

import (
	"context"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	baseversion "k8s.io/component-base/version"
	"k8s.io/kubernetes/cmd/kubeadm/app/features"

	"hostler.dev/hostler/api/v1alpha1"
)

func (r rules) controlPlane(ctx context.Context, before, after *v1alpha1.ControlPlane) field.ErrorList {
	faults := alone(controlPlaneAlone)(ctx, before, after)

	if before == nil || before.Spec.Version != after.Spec.Version {
		faults = append(faults, r.bundled(ctx, after.Spec.Version, spec.Child("version"))...)
	}

	return faults
}

func controlPlaneAlone(object *v1alpha1.ControlPlane) field.ErrorList {
	metadata, path := object.Spec.MachineTemplate.ObjectMeta, spec.Child("machineTemplate", "metadata")

	return slices.Concat(
		controlPlaneSettings(object.Spec.ControlPlaneSettings, spec),
		kubeadmGates(object.Spec),
		metav1validation.ValidateLabels(metadata.Labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(metadata.Annotations, path.Child("annotations")),
	)
}

func controlPlaneTemplate(object *v1alpha1.ControlPlaneTemplate) field.ErrorList {
	return controlPlaneSettings(object.Spec.Template.Spec, templateSpec)
}

func controlPlaneSettings(settings v1alpha1.ControlPlaneSettings, path *field.Path) field.ErrorList {
	faults := nodeSettings(settings.Node, path.Child("node"))
	path = path.Child("kubeadm")

	for i, name := range settings.Kubeadm.APIServer.CertSANs {
		check := isHost
		if strings.HasPrefix(name, "*.") {
			check = validation.IsWildcardDNS1123Subdomain
		}

		faults = append(faults, invalid(path.Child("apiServer", "certSANs").Index(i), name, check)...)
	}

	return faults
}

// kubeadmGates can judge only the kubeadm that this build was compiled with. Each has gates of its own.
func kubeadmGates(settings v1alpha1.ControlPlaneSpec) field.ErrorList {
	if !strings.HasPrefix(settings.Version, "v"+baseversion.DefaultKubeBinaryVersion+".") {
		return nil
	}

	var faults field.ErrorList

	for _, gate := range slices.Sorted(maps.Keys(settings.Kubeadm.FeatureGates)) {
		if _, known := features.InitFeatureGates[gate]; !known {
			faults = append(faults, field.Invalid(spec.Child("kubeadm", "featureGates"), gate, "kubeadm's gates are "+
				strings.Join(slices.Sorted(maps.Keys(features.InitFeatureGates)), ", ")+"; a component's gates go in its argument feature-gates"))
		}
	}

	return faults
}
