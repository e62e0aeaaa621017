package fleet

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"
)

// The pod network and DNS have no pods, so their objects are accepted, and always well.
type (
	appsGroup  struct{ appsv1client.AppsV1Interface }
	rbacGroup  struct{ rbacv1client.RbacV1Interface }
	namespaces struct {
		corev1client.NamespaceInterface
	}
	serviceAccounts struct {
		corev1client.ServiceAccountInterface
	}
	daemonSets struct {
		appsv1client.DaemonSetInterface
	}
	deployments struct {
		appsv1client.DeploymentInterface
	}
	clusterRoles struct {
		rbacv1client.ClusterRoleInterface
	}
	clusterRoleBindings struct {
		rbacv1client.ClusterRoleBindingInterface
	}
)

func (appsGroup) DaemonSets(string) appsv1client.DaemonSetInterface   { return daemonSets{} }
func (appsGroup) Deployments(string) appsv1client.DeploymentInterface { return deployments{} }
func (rbacGroup) ClusterRoles() rbacv1client.ClusterRoleInterface     { return clusterRoles{} }

func (rbacGroup) ClusterRoleBindings() rbacv1client.ClusterRoleBindingInterface {
	return clusterRoleBindings{}
}

func (namespaces) Create(_ context.Context, object *corev1.Namespace, _ metav1.CreateOptions) (*corev1.Namespace, error) {
	return object, nil
}

func (serviceAccounts) Create(_ context.Context, object *corev1.ServiceAccount, _ metav1.CreateOptions) (*corev1.ServiceAccount, error) {
	return object, nil
}

func (clusterRoles) Create(_ context.Context, object *rbacv1.ClusterRole, _ metav1.CreateOptions) (*rbacv1.ClusterRole, error) {
	return object, nil
}

func (clusterRoleBindings) Create(_ context.Context, object *rbacv1.ClusterRoleBinding, _ metav1.CreateOptions) (*rbacv1.ClusterRoleBinding, error) {
	return object, nil
}

func (daemonSets) Create(_ context.Context, object *appsv1.DaemonSet, _ metav1.CreateOptions) (*appsv1.DaemonSet, error) {
	return object, nil
}

func (daemonSets) Get(context.Context, string, metav1.GetOptions) (*appsv1.DaemonSet, error) {
	return &appsv1.DaemonSet{Status: appsv1.DaemonSetStatus{ObservedGeneration: 1}}, nil
}

func (deployments) Get(context.Context, string, metav1.GetOptions) (*appsv1.Deployment, error) {
	return &appsv1.Deployment{Status: appsv1.DeploymentStatus{ReadyReplicas: 1}}, nil
}
