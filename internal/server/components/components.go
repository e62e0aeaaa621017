// Package components says what has to be on an existing cluster for the server to run there.
package components

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/server/definitions"
	"hostler.dev/hostler/internal/server/roles"
)

const (
	// Name is that of every component of which there is one.
	Name = "hostler"
	// WebhookService is the Service through which the API server calls.
	WebhookService = "hostler-webhooks"
	// Provider is the value of clusterv1.ProviderNameLabel.
	Provider = "infrastructure-hostler"
)

// Settings are text throughout, so that each can be a variable of clusterctl.
type Settings struct {
	Image, Advertise string
	// AWSNamespaces are separated by commas.
	AWSNamespaces string
	// InPlaceHooks is "true" or "false".
	InPlaceHooks string
	WithCore     bool
}

// Objects returns those that an upgrade may delete and make again, each after those that it needs.
func Objects(settings Settings) ([]client.Object, error) {
	kinds, err := definitions.All(settings.WithCore)
	if err != nil {
		return nil, err
	}

	objects := []client.Object{namespace()}

	for _, kind := range kinds {
		objects = append(objects, kind)
	}

	// The server fills these in, since only it has the authority's key.
	objects = append(objects,
		&admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: Name}},
		&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: Name}},
	)
	objects = slices.Concat(objects, access(settings.WithCore), roles.Objects(), workload(settings))

	for _, object := range objects {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{clusterv1.ProviderNameLabel: Provider}))
	}

	return objects, nil
}

func namespace() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: v1alpha1.SystemNamespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
}

func own(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: name}
}

func access(withCore bool) []client.Object {
	const role = "hostler-server"

	server := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: v1alpha1.SystemNamespace, Name: Name}}
	objects := []client.Object{
		&corev1.ServiceAccount{ObjectMeta: own(Name)},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: role}, Rules: ClusterRights(withCore)},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role}, Subjects: server, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		},
		&rbacv1.Role{ObjectMeta: own(role), Rules: OwnRights()},
		&rbacv1.RoleBinding{ObjectMeta: own(role), Subjects: server, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role}},
	}

	if withCore {
		return objects
	}

	return append(objects, &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: "hostler-for-cluster-api", Labels: map[string]string{
			"cluster.x-k8s.io/aggregate-to-manager": "true", "kubeadm.controlplane.cluster.x-k8s.io/aggregate-to-manager": "true",
		}},
		Rules: []rbacv1.PolicyRule{providedKinds()},
	})
}
