package admission

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// newbornHooks make a large fleet cheaper. Nothing depends on them.
func newbornHooks(scheme *runtime.Scheme) []Hook {
	onCreation := func() []admissionv1.MatchCondition {
		return []admissionv1.MatchCondition{{Name: "creation", Expression: "request.operation == 'CREATE'"}}
	}

	return []Hook{
		{
			Resource: v1alpha1.GroupVersion.WithResource("hosts"), Purpose: Default, Conditions: onCreation(), Optional: true,
			Handler: admission.WithDefaulter(scheme, untracked{}),
		},
		{
			Resource: clusterv1.GroupVersion.WithResource("machines"), Purpose: Default, Conditions: onCreation(), Optional: true,
			Handler: admission.WithDefaulter(scheme, turnHook{}),
		},
	}
}

// untracked has the API server keep no record of who wrote which field of a Host, which is half of what a write costs it.
// It begins one when somebody applies to the Host.
type untracked struct{}

func (untracked) Default(_ context.Context, host *v1alpha1.Host) error {
	applied := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply
	}
	if !slices.ContainsFunc(host.ManagedFields, applied) {
		host.ManagedFields = nil
	}

	return nil
}

// turnHook spares the disruption budget's controller a write that would race with Cluster API's first.
type turnHook struct{}

func (turnHook) Default(_ context.Context, machine *clusterv1.Machine) error {
	if reconcile.RefersTo(machine.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapKind) {
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, v1alpha1.TurnHook, "")
	}

	return nil
}
