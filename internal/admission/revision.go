package admission

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
)

// widensControlPlane spares a rollout's many writes the call. The schema cannot hold the whole rule, since a pool of workers may have such a name.
var widensControlPlane = admissionv1.MatchCondition{
	Name: "widens-a-control-plane",
	Expression: `object.metadata.name.endsWith("` + revision.ControlPlanePoolName("") + `") &&
		object.?spec.?maxUnavailable.orValue(1) != 1 &&
		(oldObject == null || oldObject.?spec.?maxUnavailable.orValue(1) != object.spec.maxUnavailable)`,
}

// nodeConfigPool sees only the writes that widensControlPlane matches.
func (r rules) nodeConfigPool(ctx context.Context, _, after *v1alpha1.NodeConfigPool) field.ErrorList {
	path, limit := spec.Child("maxUnavailable"), after.Spec.MaxUnavailable

	switch workers, err := reconcile.Find[clusterv1.MachineDeployment](ctx, r.live, after.Namespace, after.Name); {
	case err != nil:
		return field.ErrorList{field.InternalError(path, err)}
	case workers != nil || limit == nil || *limit == intstr.FromInt32(1):
		return nil
	default:
		return field.ErrorList{field.Invalid(path, limit.String(), "a control plane is updated one member at a time, to keep etcd's quorum; leave it out")}
	}
}

func nodeConfigRevision(_ context.Context, before, after *v1alpha1.NodeConfigRevision) field.ErrorList {
	if before == nil || equality.Semantic.DeepEqual(before.Spec, after.Spec) {
		return nil
	}

	return field.ErrorList{field.Forbidden(spec, "a revision cannot be changed; change the NodeConfigs, and Hostler makes a new one")}
}

// revisionInUse refuses to delete a revision that a host has or is to get.
type revisionInUse struct {
	live client.Reader
}

func (revisionInUse) ValidateCreate(context.Context, *v1alpha1.NodeConfigRevision) (admission.Warnings, error) {
	return nil, nil
}

func (revisionInUse) ValidateUpdate(context.Context, *v1alpha1.NodeConfigRevision, *v1alpha1.NodeConfigRevision) (admission.Warnings, error) {
	return nil, nil
}

func (r revisionInUse) ValidateDelete(ctx context.Context, stored *v1alpha1.NodeConfigRevision) (admission.Warnings, error) {
	if lives, err := r.poolLives(ctx, stored); !lives {
		return nil, err
	}

	settings := &v1alpha1.NodeConfigPool{}
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: stored.Namespace, Name: stored.Spec.PoolName}, settings); client.IgnoreNotFound(err) != nil {
		return nil, err
	}

	var hosts v1alpha1.HostList
	if err := r.live.List(ctx, &hosts, client.InNamespace(stored.Namespace)); err != nil {
		return nil, err
	}

	if use := revision.UseOf(stored.Name, settings, hosts.Items); use != "" {
		return nil, fmt.Errorf("%s %s; change the NodeConfigs instead, and Hostler prunes the revisions that are no longer needed", stored.Name, use)
	}

	return nil, nil
}

// poolLives is false wherever the garbage collector, the deletion of a namespace or a move may be at work.
func (r revisionInUse) poolLives(ctx context.Context, stored *v1alpha1.NodeConfigRevision) (bool, error) {
	if _, moved := stored.Annotations[v1alpha1.MovedAnnotation]; moved || reconcile.Deleting(stored) {
		return false, nil
	}

	pool, err := revision.FindPool(ctx, r.live, stored.Namespace, stored.Spec.PoolName)
	if pool == nil {
		return false, err
	}

	var owner client.Object = pool.Cluster
	if pool.Deployment != nil {
		owner = pool.Deployment
	}

	// A pool of the same name may have taken its owner's place.
	owners := stored.OwnerReferences
	succeeded := len(owners) > 0 && !slices.ContainsFunc(owners, func(other metav1.OwnerReference) bool { return other.UID == owner.GetUID() })

	if succeeded || reconcile.Deleting(owner) || reconcile.Deleting(pool.Cluster) {
		return false, nil
	}

	namespace, err := reconcile.Find[corev1.Namespace](ctx, r.live, "", stored.Namespace)

	return namespace != nil && !reconcile.Deleting(namespace), err
}
