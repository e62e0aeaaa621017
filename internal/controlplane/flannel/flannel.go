// Package flannel installs the default pod network. The agent gives each node the bridge and the
// CNI configuration, so the daemon here only has to carry traffic between nodes.
package flannel

import (
	"context"
	"encoding/json"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/subnets"
	"hostler.dev/hostler/internal/workload"
)

const (
	namespace = "kube-flannel"
	name      = "flannel"
)

// Settings describe one cluster's network.
type Settings struct {
	Image    string
	Pods     subnets.Ranges
	Endpoint clusterv1.APIEndpoint
}

// network is flanneld's net-conf.json.
type network struct {
	EnableIPv4, EnableIPv6 bool
	Network                string `json:",omitempty"`
	IPv6Network            string `json:",omitempty"`
	Backend                struct{ Type string }
}

// Install makes what is missing, and leaves what exists as it is.
func Install(ctx context.Context, cluster kubernetes.Interface, settings Settings) error {
	config, err := configuration(settings.Pods)
	if err != nil {
		return err
	}

	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "privileged"},
	}}
	if err := create(ctx, cluster.CoreV1().Namespaces().Create, home); err != nil {
		return err
	}

	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}},
		{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: []string{""}, Resources: []string{"nodes/status"}, Verbs: []string{"patch"}},
	}}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: role.ObjectMeta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
	}
	named := metav1.ObjectMeta{Name: name}

	return errors.Join(
		create(ctx, cluster.RbacV1().ClusterRoles().Create, role),
		create(ctx, cluster.RbacV1().ClusterRoleBindings().Create, binding),
		create(ctx, cluster.CoreV1().ServiceAccounts(namespace).Create, &corev1.ServiceAccount{ObjectMeta: named}),
		create(ctx, cluster.CoreV1().ConfigMaps(namespace).Create, &corev1.ConfigMap{
			ObjectMeta: named, Data: map[string]string{"net-conf.json": config},
		}),
		create(ctx, cluster.AppsV1().DaemonSets(namespace).Create, daemonSet(settings)),
	)
}

// Lacking reports whether some node is without a running daemon.
func Lacking(ctx context.Context, cluster kubernetes.Interface) (bool, error) {
	daemons, err := cluster.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return false, err
	}

	return daemons.Status.ObservedGeneration == 0 || daemons.Status.NumberReady < daemons.Status.DesiredNumberScheduled, nil
}

func create[T any](ctx context.Context, call func(context.Context, T, metav1.CreateOptions) (T, error), object T) error {
	_, err := call(ctx, object, metav1.CreateOptions{})

	return client.IgnoreAlreadyExists(err)
}

func configuration(pods subnets.Ranges) (string, error) {
	var config network

	config.Backend.Type = "vxlan"

	for _, prefix := range pods {
		if prefix.Addr().Is4() {
			config.EnableIPv4, config.Network = true, prefix.String()
		} else {
			config.EnableIPv6, config.IPv6Network = true, prefix.String()
		}
	}

	encoded, err := json.MarshalIndent(config, "", "  ")

	return string(encoded), err
}

func daemonSet(settings Settings) *appsv1.DaemonSet {
	labels := map[string]string{"app": name}
	field := func(variable, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	hostPath := func(path string, kind corev1.HostPathType) corev1.VolumeSource {
		return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &kind}}
	}

	container := corev1.Container{
		Name:  name,
		Image: settings.Image,
		// Naming the node's address spares flanneld from looking for a default route.
		Command: []string{"/opt/bin/flanneld", "--ip-masq", "--kube-subnet-mgr", "--iface=$(NODE_IP)"},
		Env: append(workload.DirectAccess(settings.Endpoint),
			field("POD_NAME", "metadata.name"), field("POD_NAMESPACE", "metadata.namespace"), field("NODE_IP", "status.hostIP")),
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("50Mi"),
		}},
		SecurityContext: &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}},
		VolumeMounts: []corev1.VolumeMount{
			{Name: "run", MountPath: "/run/flannel"},
			{Name: "lock", MountPath: "/run/xtables.lock"},
			{Name: "config", MountPath: "/etc/kube-flannel", ReadOnly: true},
		},
	}

	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					HostNetwork:        true,
					PriorityClassName:  "system-node-critical",
					ServiceAccountName: name,
					NodeSelector:       map[string]string{corev1.LabelOSStable: "linux"},
					Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					Containers:         []corev1.Container{container},
					Volumes: []corev1.Volume{
						{Name: "run", VolumeSource: hostPath("/run/flannel", corev1.HostPathDirectoryOrCreate)},
						{Name: "lock", VolumeSource: hostPath("/run/xtables.lock", corev1.HostPathFileOrCreate)},
						{Name: "config", VolumeSource: corev1.VolumeSource{
							ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
						}},
					},
				},
			},
		},
	}
}
