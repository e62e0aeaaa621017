package admission

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"
	baseversion "k8s.io/component-base/version"
	"k8s.io/kubernetes/cmd/kubeadm/app/features"
	_ "k8s.io/kubernetes/pkg/features" // Registers the gates of every component.

	"hostler.dev/hostler/api/v1alpha1"
)

// featureGates can judge only the Kubernetes that this build was compiled with. Each version has gates of its own.
func featureGates(settings v1alpha1.ControlPlaneSpec) field.ErrorList {
	if !strings.HasPrefix(settings.Version, "v"+baseversion.DefaultKubeBinaryVersion+".") {
		return nil
	}

	kubeadm, path := settings.Kubeadm, spec.Child("kubeadm")
	faults := slices.Concat(
		componentGates(kubeadm.APIServer.ExtraArgs, path.Child("apiServer", "extraArgs")),
		componentGates(kubeadm.ControllerManager.ExtraArgs, path.Child("controllerManager", "extraArgs")),
		componentGates(kubeadm.Scheduler.ExtraArgs, path.Child("scheduler", "extraArgs")),
		componentGates(settings.Node.KubeletExtraArgs, spec.Child("node", "kubeletExtraArgs")),
	)

	for _, gate := range slices.Sorted(maps.Keys(kubeadm.FeatureGates)) {
		if _, known := features.InitFeatureGates[gate]; !known {
			faults = append(faults, field.Invalid(path.Child("featureGates"), gate, "kubeadm's gates are "+
				strings.Join(slices.Sorted(maps.Keys(features.InitFeatureGates)), ", ")+"; a component's gates go in its argument feature-gates"))
		}
	}

	return faults
}

func componentGates(arguments v1alpha1.Args, path *field.Path) field.ErrorList {
	var faults field.ErrorList

	for i, argument := range arguments {
		if argument.Name != "feature-gates" {
			continue
		}

		for pair := range strings.FieldsFuncSeq(argument.Value, func(r rune) bool { return r == ',' || r == ' ' }) {
			name, _, _ := strings.Cut(strings.TrimPrefix(pair, "kube:"), "=")
			if _, known := feature.DefaultMutableFeatureGate.GetAll()[featuregate.Feature(name)]; !known {
				faults = append(faults, field.Invalid(path.Index(i), name, "is not a feature gate of this version of Kubernetes"))
			}
		}
	}

	return faults
}
