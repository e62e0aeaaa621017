package admission

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

// Surroundings say what else is on the API.
type Surroundings struct {
	// Installation is this one's ID.
	Installation string
	// Guest is true on a cluster that has other work, which must go on while Hostler is down.
	Guest bool
	// ForeignCore is true beside Cluster API's own controllers, and so beside other providers.
	ForeignCore bool
	// InPlace, if set, says why core would not upgrade a pool of a namespace in place.
	InPlace func(ctx context.Context, namespace string) error
}

// concernsHostler has, for each of core's kinds, the references by which an object is Hostler's business.
var concernsHostler = map[string][]string{
	"clusters":           {"controlPlaneRef", "infrastructureRef"},
	"machinedeployments": {"template.?spec.?bootstrap.?configRef", "template.?spec.?infrastructureRef"},
	"machines":           {"bootstrap.?configRef", "infrastructureRef"},
}

// fit keeps the hooks out of others' way.
func (s Surroundings) fit(hooks []Hook) []Hook {
	if s.ForeignCore {
		// The files that a kubeconfig names would be those of core's pod, and other providers have reasons to name programs.
		hooks = slices.DeleteFunc(hooks, func(hook Hook) bool { return hook.Resource.Resource == "secrets" })
	}

	for i := range hooks {
		hook := &hooks[i]
		references, known := concernsHostler[hook.Resource.Resource]

		switch {
		case hook.Resource.Group == "":
			hook.Optional = s.Guest
		case hook.Resource.Group != clusterv1.GroupVersion.Group || !s.ForeignCore:
		case known:
			hook.Conditions = append(hook.Conditions, refersToHostler(hook.Purpose, references))
		default:
			// A Scale does not say whose it is.
			hook.Optional = true
		}
	}

	return hooks
}

func refersToHostler(purpose Purpose, references []string) admissionv1.MatchCondition {
	object, expression := "oldObject", "false"
	if purpose == Check || purpose == Default {
		object = "object"
	}

	for _, reference := range references {
		expression += fmt.Sprintf(" || %s.?spec.?%s.?apiGroup.orValue('') == %q", object, reference, v1alpha1.GroupVersion.Group)
	}

	return admissionv1.MatchCondition{Name: "refers-to-hostler", Expression: expression}
}

// arrivals stops a move that would strand the agents. clusterctl deletes nothing until it has created all.
func arrivals(scheme *runtime.Scheme, installation string) Hook {
	hook := validating(scheme, v1alpha1.GroupVersion.WithResource("hosts"), func(context.Context, *v1alpha1.Host, *v1alpha1.Host) field.ErrorList {
		return field.ErrorList{field.Forbidden(field.NewPath("metadata", "annotations").Key(v1alpha1.InstallationAnnotation),
			"its agent trusts another installation of Hostler; run `hostler server handover` there before a move")}
	})

	hook.Purpose, hook.Conditions = Receive, []admissionv1.MatchCondition{{
		Name:       "of-another-installation",
		Expression: fmt.Sprintf("object.metadata.?annotations[?%q].orValue(%[2]q) != %[2]q", v1alpha1.InstallationAnnotation, installation),
	}}

	return hook
}
