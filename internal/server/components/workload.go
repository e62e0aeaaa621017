package components

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/home"
)

const (
	gatewayPort, webhookPort, metricsPort = 7443, 9443, 8080

	dataFolder = "/var/lib/hostler"
	// user is the image's.
	user = 65532
)

func selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": Name}}
}

// Lasting returns the volume and the agents' address, after their namespace. They must not be among clusterctl's components,
// which it deletes at each upgrade. An empty class is the cluster's default.
func Lasting(storageClass string) []client.Object {
	// Any replica may be asked for a bundle or given a snapshot, so they share one volume.
	data := &corev1.PersistentVolumeClaim{ObjectMeta: own(Name), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("20Gi")}},
	}}
	if storageClass != "" {
		data.Spec.StorageClassName = &storageClass
	}

	return []client.Object{namespace(), data, service(Name, corev1.ServiceTypeLoadBalancer, "gateway", gatewayPort)}
}

func workload(settings Settings) []client.Object {
	return []client.Object{
		service(WebhookService, corev1.ServiceTypeClusterIP, "webhooks", 443),
		&policyv1.PodDisruptionBudget{ObjectMeta: own(Name), Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: selector(), MaxUnavailable: new(intstr.FromInt32(1)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		}},
		&appsv1.Deployment{ObjectMeta: own(Name), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(2)), Selector: selector(),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector().MatchLabels}, Spec: pod(settings)},
		}},
	}
}

func service(name string, kind corev1.ServiceType, target string, port int32) *corev1.Service {
	return &corev1.Service{ObjectMeta: own(name), Spec: corev1.ServiceSpec{
		Type: kind, Selector: selector().MatchLabels, Ports: []corev1.ServicePort{{Name: target, Port: port, TargetPort: intstr.FromString(target)}},
	}}
}

func pod(settings Settings) corev1.PodSpec {
	return corev1.PodSpec{
		ServiceAccountName: Name,
		// The Service would otherwise set variables that begin with HOSTLER_.
		EnableServiceLinks: new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(user)), RunAsGroup: new(int64(user)),
			FSGroup: new(int64(user)), FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Tolerations: []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}},
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector(),
		}},
		Containers: []corev1.Container{container(settings)},
		Volumes: []corev1.Volume{
			{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: Name}}},
			{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		},
	}
}

func container(settings Settings) corev1.Container {
	core := "--in-place-hooks=" + settings.InPlaceHooks
	if settings.WithCore {
		core = "--with-core"
	}

	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("metrics")}},
			PeriodSeconds: 5, TimeoutSeconds: 5, FailureThreshold: 6,
		}
	}

	return corev1.Container{
		// clusterctl looks for this name.
		Name: "manager", Image: settings.Image,
		Args: []string{
			"server", "--in-cluster", core, "--advertise=" + settings.Advertise, "--aws-namespaces=" + settings.AWSNamespaces,
			fmt.Sprintf("--metrics-listen=:%d", metricsPort),
		},
		Env: []corev1.EnvVar{{Name: home.Variable, Value: dataFolder}, {Name: "XDG_CACHE_HOME", Value: "/tmp"}},
		Ports: []corev1.ContainerPort{
			{Name: "gateway", ContainerPort: gatewayPort}, {Name: "webhooks", ContainerPort: webhookPort}, {Name: "metrics", ContainerPort: metricsPort},
		},
		LivenessProbe: probe("/healthz"), ReadinessProbe: probe("/readyz"),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi")},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: dataFolder}, {Name: "scratch", MountPath: "/tmp"}},
	}
}
