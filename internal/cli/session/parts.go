package session

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// IsProtected reports whether a deletion was refused for the protection of a cluster.
func IsProtected(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), v1alpha1.ProtectedAnnotation)
}

// DeleteProtected deletes an object, and first lifts the protection that it may have.
func (s *Session) DeleteProtected(ctx context.Context, object client.Object) error {
	if err := reconcile.Delete(ctx, s, object); !IsProtected(err) {
		return err
	}

	lifted, _ := object.DeepCopyObject().(client.Object)
	lifted.SetAnnotations(labels.Merge(lifted.GetAnnotations(), labels.Set{v1alpha1.ProtectedAnnotation: v1alpha1.Unprotected}))

	// The UID in the patch keeps it off a later object of the same name.
	basis, _ := object.DeepCopyObject().(client.Object)
	basis.SetUID("")

	if err := s.Patch(ctx, lifted, client.MergeFrom(basis)); err != nil {
		return client.IgnoreNotFound(err)
	}

	return reconcile.Delete(ctx, s, object)
}

// DeleteTemplates deletes those that commands made for some of a cluster's pools. The garbage
// collector would come too late for a new pool of the same name, and only when the Cluster goes.
func (s *Session) DeleteTemplates(ctx context.Context, cluster string, pools client.ListOption) error {
	for _, list := range []client.ObjectList{
		&v1alpha1.HostMachineTemplateList{}, &v1alpha1.EC2MachineTemplateList{}, &v1alpha1.NodeBootstrapTemplateList{},
	} {
		if err := s.deleteListed(ctx, list, cluster, pools); err != nil {
			return err
		}
	}

	return nil
}

// DeleteHealthChecks deletes a cluster's, or those of some of its pools. One that Cluster API has not seen yet has no owner.
func (s *Session) DeleteHealthChecks(ctx context.Context, cluster string, pools ...client.ListOption) error {
	return s.deleteListed(ctx, &clusterv1.MachineHealthCheckList{}, cluster, pools...)
}

// DeleteEgress deletes what `cluster create` made of a proxy and extra authorities. Other NodeConfigs are their authors'.
func (s *Session) DeleteEgress(ctx context.Context, cluster string) error {
	named := client.MatchingFields{metav1.ObjectNameField: v1alpha1.EgressName(cluster)}

	return errors.Join(s.deleteListed(ctx, &v1alpha1.NodeConfigList{}, cluster, named), s.deleteListed(ctx, &corev1.SecretList{}, cluster, named))
}

func (s *Session) deleteListed(ctx context.Context, list client.ObjectList, cluster string, pools ...client.ListOption) error {
	if err := s.List(ctx, list, append(reconcile.InCluster(s.Namespace, cluster), pools...)...); err != nil {
		return err
	}

	return meta.EachListItem(list, func(item runtime.Object) error {
		object, _ := item.(client.Object)

		return reconcile.Delete(ctx, s, object)
	})
}
