package admission

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/yamlalias"
)

// reservedArguments are those of the kubelet by which a Node is tied to its Machine.
var reservedArguments = map[string]string{
	"hostname-override": "a node has its Host's name; enrol the host with HOSTLER_NAME to choose it",
	"provider-id":       "Hostler sets it, to tie the Node to its Machine",
	"node-labels":       "use the field labels",
}

func nodeBootstrap(object *v1alpha1.NodeBootstrap) field.ErrorList {
	return nodeSettings(object.Spec, spec)
}

func nodeBootstrapTemplate(object *v1alpha1.NodeBootstrapTemplate) field.ErrorList {
	return nodeSettings(object.Spec.Template.Spec, templateSpec)
}

func nodeSettings(settings v1alpha1.NodeBootstrapSpec, path *field.Path) field.ErrorList {
	faults := slices.Concat(
		nodeLabels(settings.Labels, path.Child("labels")),
		taints(settings.Taints, path.Child("taints")),
		kubeletArguments(settings.KubeletExtraArgs, path.Child("kubeletExtraArgs")),
	)

	if given := settings.KubeletConfiguration; given != nil {
		if err := nodeshape.CheckKubeletFields(given.Raw); err != nil {
			faults = append(faults, field.Invalid(path.Child("kubeletConfiguration"), field.OmitValueType{}, err.Error()))
		}
	}

	for i, patch := range settings.Patches {
		if err := parsePatch(patch); err != nil {
			faults = append(faults, field.Invalid(path.Child("patches").Index(i).Child("patch"), field.OmitValueType{}, err.Error()))
		}
	}

	return faults
}

func nodeLabels(labels map[string]string, path *field.Path) field.ErrorList {
	faults := metav1validation.ValidateLabels(labels, path)

	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !nodeshape.KubeletMaySet(key) {
			faults = append(faults, field.Invalid(path, key, "a kubelet may not set this label; put it on the Machine, from where Cluster API copies it"))
		}
	}

	return faults
}

func taints(taints []corev1.Taint, path *field.Path) field.ErrorList {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

	var faults field.ErrorList

	for i, taint := range taints {
		faults = append(faults, metav1validation.ValidateLabelName(taint.Key, path.Index(i).Child("key"))...)
		faults = append(faults, invalid(path.Index(i).Child("value"), taint.Value, content.IsLabelValue)...)

		if !slices.Contains(effects, taint.Effect) {
			faults = append(faults, field.NotSupported(path.Index(i).Child("effect"), taint.Effect, effects))
		}

		if slices.ContainsFunc(taints[:i], func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
			faults = append(faults, field.Duplicate(path.Index(i), taint.ToString()))
		}
	}

	return faults
}

func kubeletArguments(arguments v1alpha1.Args, path *field.Path) field.ErrorList {
	var faults field.ErrorList

	for i, argument := range arguments {
		if reason, reserved := reservedArguments[strings.ReplaceAll(argument.Name, "_", "-")]; reserved {
			faults = append(faults, field.Invalid(path.Index(i).Child("name"), argument.Name, reason))
		}

		// kubeadm writes them, unquoted, into one variable of a systemd unit.
		special := func(r rune) bool {
			return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("\"'`$\\", r)
		}
		if strings.ContainsFunc(argument.Value, special) {
			faults = append(faults, field.Invalid(path.Index(i).Child("value"), argument.Value,
				"kubeadm cannot pass spaces, quotes, $ or \\ to the kubelet; use kubeletConfiguration"))
		}
	}

	return faults
}

func parsePatch(patch v1alpha1.Patch) error {
	if err := yamlalias.Check([]byte(patch.Patch)); err != nil {
		return err
	}

	encoded, err := yaml.YAMLToJSONStrict([]byte(patch.Patch))

	switch {
	case err != nil:
		return err
	case patch.Type == "json":
		if _, err := jsonpatch.DecodePatch(encoded); err != nil {
			return errors.New("a patch of type json is a list of operations, each with op and path")
		}
	case !strings.HasPrefix(string(encoded), "{"):
		return errors.New("must be an object; a list of operations needs type: json")
	}

	return nil
}
