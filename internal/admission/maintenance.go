package admission

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/reconcile"
)

var startsMaintenance = admissionv1.MatchCondition{
	Name: "starts-maintenance", Expression: "has(object.spec.maintenance) && oldObject != null && !has(oldObject.spec.maintenance)",
}

// maintenance refuses one that would cost a quorum. Members whose own maintenance has been asked for count as down.
func (r rules) maintenance(ctx context.Context, _, host *v1alpha1.Host) field.ErrorList {
	path, claim := spec.Child("maintenance"), host.Spec.Claim
	if claim == nil || host.Spec.Maintenance == nil || host.Spec.Maintenance.AllowOutage {
		return nil
	}

	var (
		controlPlane *v1alpha1.ControlPlane
		hosts        v1alpha1.HostList
	)

	cluster, err := reconcile.Find[clusterv1.Cluster](ctx, r.live, host.Namespace, claim.ClusterName)
	if err == nil {
		controlPlane, err = reconcile.ControlPlaneOf(ctx, r.live, cluster)
	}

	if err == nil {
		err = r.live.List(ctx, &hosts, client.InNamespace(host.Namespace))
	}

	if err != nil {
		return field.ErrorList{field.InternalError(path, err)}
	}

	if controlPlane == nil || !claimedByOneOf(controlPlane.Voters(), claim) {
		return nil
	}

	away := []string{claim.MachineName}

	for _, other := range hosts.Items {
		if other.Spec.Maintenance != nil && other.Spec.Claim != nil {
			away = append(away, other.Spec.Claim.MachineName)
		}
	}

	if wait := disruption.CheckQuorum(controlPlane, away...); !wait.Done() {
		return field.ErrorList{field.Forbidden(path, wait.Message+" To accept that, pass --allow-outage, or set allowOutage.")}
	}

	return nil
}
