package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/reconcile"
)

// rules are the checks that read other objects.
type rules struct {
	Surroundings

	live client.Reader
}

// versionDefaulter makes v1.36.3 of 1.36.3, as Cluster API does for its own kinds.
type versionDefaulter struct{}

func (versionDefaulter) Default(_ context.Context, controlPlane *v1alpha1.ControlPlane) error {
	if version, err := bundle.ParseVersion(controlPlane.Spec.Version); err == nil {
		controlPlane.Spec.Version = version
	}

	return nil
}

func (r rules) machineDeployment(ctx context.Context, before, after *clusterv1.MachineDeployment) field.ErrorList {
	machine, path := after.Spec.Template.Spec, templateSpec.Child("version")
	if !reconcile.RefersTo(machine.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapTemplateKind) {
		return nil
	}

	faults := alone(upgradeChoice[*clusterv1.MachineDeployment])(ctx, before, after)
	faults = append(faults, r.nextVersion(ctx, before, after)...)

	switch {
	case before == nil:
		return append(faults, r.bundled(ctx, machine.Version, path)...)
	case before.Spec.Template.Spec.Version != machine.Version:
		return slices.Concat(faults, r.bundled(ctx, machine.Version, path), r.poolUpgrade(ctx, before, after, path), r.midway(ctx, before, after))
	default:
		return append(faults, r.midway(ctx, before, after)...)
	}
}

// bundled refuses a version that no host could be given.
func (r rules) bundled(ctx context.Context, version string, path *field.Path) field.ErrorList {
	if _, err := bundle.ParseVersion(version); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}

	var bundles v1alpha1.BundleList
	if err := r.live.List(ctx, &bundles, client.InNamespace(v1alpha1.SystemNamespace)); err != nil {
		return field.ErrorList{field.InternalError(path, err)}
	}

	versions := sets.New[string]()
	for _, each := range bundles.Items {
		versions.Insert(each.Spec.Version)
	}

	if versions.Has(version) {
		return nil
	}

	message := fmt.Sprintf("the server has no bundle of it; run `hostler bundle build --version %s`", version)
	if versions.Len() > 0 {
		message += ", or use " + strings.Join(sets.List(versions), " or ")
	}

	return field.ErrorList{field.Invalid(path, version, message)}
}
