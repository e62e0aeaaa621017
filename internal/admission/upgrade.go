package admission

import (
	"context"
	"errors"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/versions"
)

// upgradeChoice keeps a slip of the pen from having machines replaced.
func upgradeChoice[P client.Object](pool P) field.ErrorList {
	chosen, found := pool.GetAnnotations()[v1alpha1.UpgradeAnnotation]
	if !found || chosen == v1alpha1.UpgradeInPlace || chosen == v1alpha1.UpgradeReplace {
		return nil
	}

	path := field.NewPath("metadata", "annotations").Key(v1alpha1.UpgradeAnnotation)

	return field.ErrorList{field.NotSupported(path, chosen, []string{v1alpha1.UpgradeInPlace, v1alpha1.UpgradeReplace})}
}

func (r rules) controlPlaneUpgrade(ctx context.Context, controlPlane, after *v1alpha1.ControlPlane) field.ErrorList {
	was, wasErr := nodeshape.SettingsHash(controlPlane.Spec)
	is, isErr := nodeshape.SettingsHash(after.Spec)

	if wasErr == nil && isErr == nil && was != is && versions.MembersInPlace(after) {
		return refusal(spec.Child("version"), errors.New("an upgrade in place cannot change the settings or the template too; "+versions.Otherwise))
	}

	var machines clusterv1.MachineList
	if err := r.live.List(ctx, &machines, reconcile.InCluster(controlPlane.Namespace, reconcile.OwningCluster(controlPlane))...); err != nil {
		return field.ErrorList{field.InternalError(spec.Child("version"), err)}
	}

	return refusal(spec.Child("version"), versions.CheckControlPlane(controlPlane, after.Spec.Version, machines.Items))
}

func (r rules) poolUpgrade(ctx context.Context, before, after *clusterv1.MachineDeployment, path *field.Path) field.ErrorList {
	var machines clusterv1.MachineList

	cluster, clusterErr := reconcile.Find[clusterv1.Cluster](ctx, r.live, after.Namespace, after.Spec.ClusterName)
	controlPlane, err := reconcile.ControlPlaneOf(ctx, r.live, cluster)

	if err = errors.Join(clusterErr, err, r.live.List(ctx, &machines, reconcile.InCluster(after.Namespace, after.Spec.ClusterName)...)); err != nil {
		return field.ErrorList{field.InternalError(path, err)}
	}

	if controlPlane == nil {
		return nil
	}

	if r.InPlace != nil && versions.WorkersInPlace(after) {
		if err := r.InPlace(ctx, after.Namespace); err != nil {
			return refusal(path, fmt.Errorf("%w; %s", err, versions.Otherwise))
		}
	}

	// Cluster API would replace the machines for the rest, and say nothing.
	if versions.WorkersInPlace(after) && versions.Reshaped(before, after) {
		return refusal(path, errors.New("an upgrade in place cannot change the templates or the failure domain too; "+versions.Otherwise))
	}

	return refusal(path, versions.CheckPool(after, after.Spec.Template.Spec.Version, controlPlane.Spec.Version, machines.Items))
}

// nextVersion refuses one that the server would drop, or could never give to the pool.
func (r rules) nextVersion(ctx context.Context, before, after *clusterv1.MachineDeployment) field.ErrorList {
	next, path := after.Annotations[v1alpha1.NextVersionAnnotation], field.NewPath("metadata", "annotations").Key(v1alpha1.NextVersionAnnotation)
	if next == "" || next == after.Spec.Template.Spec.Version || before != nil && before.Annotations[v1alpha1.NextVersionAnnotation] == next {
		return nil
	}

	if faults := r.bundled(ctx, next, path); len(faults) > 0 || before == nil {
		return faults
	}

	later := after.DeepCopy()
	later.Spec.Template.Spec.Version = next

	return r.poolUpgrade(ctx, after, later, path)
}

// midway keeps an upgrade in place from turning into a replacement.
func (r rules) midway(ctx context.Context, before, after *clusterv1.MachineDeployment) field.ErrorList {
	if equality.Semantic.DeepEqual(before.Spec, after.Spec) {
		return nil
	}

	var machines clusterv1.MachineList

	err := r.live.List(ctx, &machines, client.InNamespace(after.Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: after.Name})
	if err != nil {
		return field.ErrorList{field.InternalError(spec, err)}
	}

	return refusal(spec, versions.CheckMidway(before, after, machines.Items))
}

// poolScale is midway for `kubectl scale`.
func (r rules) poolScale(ctx context.Context, _, scale *autoscalingv1.Scale) field.ErrorList {
	before, err := reconcile.Find[clusterv1.MachineDeployment](ctx, r.live, scale.Namespace, scale.Name)
	if err != nil {
		return field.ErrorList{field.InternalError(spec, err)}
	}

	if before == nil || !reconcile.RefersTo(before.Spec.Template.Spec.Bootstrap.ConfigRef, v1alpha1.NodeBootstrapTemplateKind) {
		return nil
	}

	after := before.DeepCopy()
	after.Spec.Replicas = &scale.Spec.Replicas

	return r.midway(ctx, before, after)
}

func refusal(path *field.Path, err error) field.ErrorList {
	if err == nil {
		return nil
	}

	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
}
