// Package admission refuses what a schema cannot: settings with which a cluster would be accepted
// and then fail on a host. It also checks Cluster API's own kinds where they refer to Hostler's.
package admission

import (
	"context"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// maxFaults bounds a refusal, whose cost in Kubernetes grows with the square of what it lists.
const maxFaults = 20

// Hook is one webhook.
type Hook struct {
	Resource schema.GroupVersionResource
	Purpose  Purpose
	Handler  http.Handler
	// Conditions let the API server decide that a request needs no call.
	Conditions []admissionv1.MatchCondition
	// Optional lets a request pass when no server answers.
	Optional bool
}

// FailurePolicy says what becomes of a request when no server answers.
func (h Hook) FailurePolicy() *admissionv1.FailurePolicyType {
	if h.Optional {
		return new(admissionv1.Ignore)
	}

	return new(admissionv1.Fail)
}

// Purpose is what a hook does to a request.
type Purpose string

// The purposes.
const (
	// Default changes an object as it is written.
	Default Purpose = "default"
	// Check refuses to write it.
	Check Purpose = "check"
	// Guard refuses to delete it.
	Guard Purpose = "guard"
	// Protect refuses that for as long as its cluster is protected.
	Protect Purpose = "protect"
	// Receive refuses to create it.
	Receive Purpose = "receive"
)

// Name is unique among the hooks, and is also the path that serves it.
func (h Hook) Name() string {
	return string(h.Purpose) + "-" + strings.ReplaceAll(h.Resource.Resource, "/", "-") + ".hostler.dev"
}

// Rules say which requests the hook sees. Status is not among them.
func (h Hook) Rules() []admissionv1.RuleWithOperations {
	operations := []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}

	switch h.Purpose {
	case Guard, Protect:
		operations = []admissionv1.OperationType{admissionv1.Delete}
	case Receive:
		operations = []admissionv1.OperationType{admissionv1.Create}
	case Default, Check:
	}

	return []admissionv1.RuleWithOperations{{
		Operations: operations,
		Rule: admissionv1.Rule{
			APIGroups: []string{h.Resource.Group}, APIVersions: []string{h.Resource.Version}, Resources: []string{h.Resource.Resource},
		},
	}}
}

// Hooks returns every webhook. The client must not cache: a bundle may be a moment old.
func Hooks(live client.Client, surroundings Surroundings) []Hook {
	ours, theirs := v1alpha1.GroupVersion.WithResource, clusterv1.GroupVersion.WithResource
	scheme, rules := live.Scheme(), rules{live: live, Surroundings: surroundings}

	pools := validating(scheme, ours("nodeconfigpools"), rules.nodeConfigPool)
	pools.Conditions = []admissionv1.MatchCondition{widensControlPlane}

	hosts := validating(scheme, ours("hosts"), rules.maintenance)
	hosts.Conditions = []admissionv1.MatchCondition{startsMaintenance}

	kubeconfigs := validating(scheme, corev1.SchemeGroupVersion.WithResource("secrets"), alone(kubeconfig))
	kubeconfigs.Conditions = []admissionv1.MatchCondition{namesKubeconfig}

	return surroundings.fit(slices.Concat(protectionHooks(scheme, live), newbornHooks(scheme), []Hook{
		hosts, kubeconfigs, arrivals(scheme, surroundings.Installation),
		{Resource: ours("controlplanes"), Purpose: Default, Handler: admission.WithDefaulter(scheme, versionDefaulter{})},
		validating(scheme, ours("controlplanes"), rules.controlPlane),
		validating(scheme, ours("controlplanetemplates"), alone(controlPlaneTemplate)),
		validating(scheme, ours("ec2clusters"), ec2Cluster),
		validating(scheme, ours("ec2clustertemplates"), alone(ec2ClusterTemplate)),
		validating(scheme, ours("ec2machines"), ec2Machine),
		validating(scheme, ours("ec2machinetemplates"), alone(ec2MachineTemplate)),
		validating(scheme, ours("hostclusters"), rules.hostCluster),
		validating(scheme, ours("hostclustertemplates"), alone(hostClusterTemplate)),
		validating(scheme, ours("hostmachines"), alone(hostMachine)),
		validating(scheme, ours("hostmachinetemplates"), alone(hostMachineTemplate)),
		validating(scheme, ours("nodebootstraps"), alone(nodeBootstrap)),
		validating(scheme, ours("nodebootstraptemplates"), alone(nodeBootstrapTemplate)),
		{Resource: ours("nodeconfigs"), Purpose: Check, Handler: admission.WithValidator(scheme, nodeConfigs{live})},
		pools,
		validating(scheme, ours("nodeconfigrevisions"), nodeConfigRevision),
		validating(scheme, theirs("clusters"), rules.cluster),
		validating(scheme, theirs("machinedeployments"), rules.machineDeployment),
		validating(scheme, theirs("machinedeployments/scale"), rules.poolScale),
		{Resource: ours("controlplanes"), Purpose: Guard, Handler: admission.WithValidator(scheme, lastMember[*v1alpha1.ControlPlane]{live})},
		{Resource: ours("ec2machines"), Purpose: Guard, Handler: admission.WithValidator(scheme, lastMember[*v1alpha1.EC2Machine]{live})},
		{Resource: ours("hostmachines"), Purpose: Guard, Handler: admission.WithValidator(scheme, lastMember[*v1alpha1.HostMachine]{live})},
		{Resource: ours("nodeconfigrevisions"), Purpose: Guard, Handler: admission.WithValidator(scheme, revisionInUse{live})},
		{Resource: theirs("machines"), Purpose: Guard, Handler: admission.WithValidator(scheme, lastMember[*clusterv1.Machine]{live})},
	}))
}

// check returns an object's faults. For a new object, before is nil.
type check[P client.Object] func(ctx context.Context, before, after P) field.ErrorList

// alone makes a check of one that needs nothing but the object. Faults that the object had before
// are let pass, so that no later rule keeps a stored object from being changed or deleted.
func alone[T any, P reconcile.Object[T]](faults func(P) field.ErrorList) check[P] {
	return func(_ context.Context, before, after P) field.ErrorList {
		found := faults(after)
		if before == nil {
			return found
		}

		known := map[string]bool{}
		for _, fault := range faults(before) {
			known[fault.Error()] = true
		}

		return slices.DeleteFunc(found, func(fault *field.Error) bool { return known[fault.Error()] })
	}
}

func validating[P client.Object](scheme *runtime.Scheme, resource schema.GroupVersionResource, faults check[P]) Hook {
	return Hook{Resource: resource, Purpose: Check, Handler: admission.WithValidator(scheme, faults)}
}

func (c check[P]) ValidateCreate(ctx context.Context, object P) (admission.Warnings, error) {
	var none P

	return c.ValidateUpdate(ctx, none, object)
}

func (c check[P]) ValidateUpdate(ctx context.Context, before, after P) (admission.Warnings, error) {
	if faults := c(ctx, before, after); len(faults) > 0 {
		return nil, apierrors.NewInvalid(after.GetObjectKind().GroupVersionKind().GroupKind(), after.GetName(), faults[:min(len(faults), maxFaults)])
	}

	return nil, nil
}

func (check[P]) ValidateDelete(context.Context, P) (admission.Warnings, error) { return nil, nil }
