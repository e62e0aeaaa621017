package admission

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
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

func (r rules) controlPlaneUpgrade(ctx context.Context, controlPlane *v1alpha1.ControlPlane, to string) field.ErrorList {
	var machines clusterv1.MachineList
	if err := r.live.List(ctx, &machines, reconcile.InCluster(controlPlane.Namespace, reconcile.OwningCluster(controlPlane))...); err != nil {
		return field.ErrorList{field.InternalError(spec.Child("version"), err)}
	}

	return refusal(spec.Child("version"), versions.CheckControlPlane(controlPlane, to, machines.Items))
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

	was, is := before.Spec.Template.Spec, after.Spec.Template.Spec

	// Cluster API would replace the machines for the rest, and say nothing.
	if versions.WorkersInPlace(after) &&
		(was.InfrastructureRef != is.InfrastructureRef || was.Bootstrap.ConfigRef != is.Bootstrap.ConfigRef || was.FailureDomain != is.FailureDomain) {
		return refusal(path, errors.New("an upgrade in place cannot change the templates or the failure domain too; "+versions.Otherwise))
	}

	return refusal(path, versions.CheckPool(after, is.Version, controlPlane.Spec.Version, machines.Items))
}

func refusal(path *field.Path, err error) field.ErrorList {
	if err == nil {
		return nil
	}

	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
}
