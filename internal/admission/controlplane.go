package admission

import (
	"context"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"hostler.dev/hostler/api/v1alpha1"
)

func (r rules) controlPlane(ctx context.Context, before, after *v1alpha1.ControlPlane) field.ErrorList {
	faults := alone(controlPlaneAlone)(ctx, before, after)

	if before == nil || before.Spec.Version != after.Spec.Version {
		faults = append(faults, r.bundled(ctx, after.Spec.Version, spec.Child("version"))...)
	}

	if before != nil && before.Initialised() && before.Spec.Version != after.Spec.Version {
		faults = append(faults, r.controlPlaneUpgrade(ctx, before, after)...)
	}

	if replicas := ptr.Deref(after.Spec.Replicas, 1); replicas > 1 && (before == nil || replicas > ptr.Deref(before.Spec.Replicas, 1)) {
		faults = append(faults, r.severalMembers(ctx, after)...)
	}

	return faults
}

func (r rules) severalMembers(ctx context.Context, controlPlane *v1alpha1.ControlPlane) field.ErrorList {
	path := spec.Child("replicas")

	reach, err := r.reachAround(ctx, controlPlane, v1alpha1.ControlPlaneKind)
	if err != nil {
		return field.ErrorList{field.InternalError(path, err)}
	}

	reach.controlPlane = controlPlane

	return reach.stable(path)
}

func controlPlaneAlone(object *v1alpha1.ControlPlane) field.ErrorList {
	metadata, path := object.Spec.MachineTemplate.ObjectMeta, spec.Child("machineTemplate", "metadata")

	return slices.Concat(
		controlPlaneSettings(object.Spec.ControlPlaneSettings, spec),
		featureGates(object.Spec),
		upgradeChoice(object),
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
	faults = append(faults, etcdArguments(settings.Kubeadm.Etcd.ExtraArgs, path.Child("etcd", "extraArgs"))...)

	for i, name := range settings.Kubeadm.APIServer.CertSANs {
		check := isHost
		if strings.HasPrefix(name, "*.") {
			check = validation.IsWildcardDNS1123Subdomain
		}

		faults = append(faults, invalid(path.Child("apiServer", "certSANs").Index(i), name, check)...)
	}

	return faults
}
