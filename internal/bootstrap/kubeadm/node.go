package kubeadm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubeadmv1 "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
)

func registration(node Node, taints []corev1.Taint) kubeadmv1.NodeRegistrationOptions {
	// Without the override, a kubelet would take a new name when the hostname changes.
	own := []kubeadmv1.Arg{{Name: "hostname-override", Value: node.Host.Name}, {Name: "node-ip", Value: node.Host.Address()}}
	if all := nodeshape.RegisteredLabels(node.Host, node.Settings); len(all) > 0 {
		own = append(own, kubeadmv1.Arg{Name: "node-labels", Value: all.String()})
	}

	given := arguments(node.Settings.KubeletExtraArgs)
	own = slices.DeleteFunc(own, func(argument kubeadmv1.Arg) bool {
		return argument.Name == "node-ip" && slices.ContainsFunc(given, func(other kubeadmv1.Arg) bool { return other.Name == argument.Name })
	})

	taints = slices.DeleteFunc(taints, func(taint corev1.Taint) bool {
		return slices.ContainsFunc(node.Settings.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
	})

	return kubeadmv1.NodeRegistrationOptions{
		Name:      node.Host.Name,
		CRISocket: "unix:///run/containerd/containerd.sock",
		// An empty list means none. kubeadm would take nil for its default.
		Taints:                append(append([]corev1.Taint{}, taints...), node.Settings.Taints...),
		KubeletExtraArgs:      append(own, given...),
		IgnorePreflightErrors: ignoredChecks(node),
		ImagePullPolicy:       corev1.PullNever,
	}
}

func ignoredChecks(node Node) []string {
	given := node.Settings.IgnorePreflightErrors
	if slices.ContainsFunc(given, func(check string) bool { return strings.EqualFold(check, "all") }) {
		return []string{"all"}
	}

	// The agent checks this folder itself, and knows that a disk of its own has a lost+found.
	own := []string{"DirAvailable--var-lib-etcd"}
	if node.Host.Status.Facts.CgroupVersion == 1 {
		own = append(own, "SystemVerification")
	}

	return append(own, given...)
}

func controlPlaneTaints(controlPlane *v1alpha1.ControlPlane) []corev1.Taint {
	if controlPlane.Spec.Schedulable {
		return nil
	}

	return []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
}

// workerTaints keep pods away until Cluster API has copied the Machine's labels and taints to the Node.
func workerTaints() []corev1.Taint { return []corev1.Taint{clusterv1.NodeUninitializedTaint} }

func component(settings v1alpha1.ComponentSettings) kubeadmv1.ControlPlaneComponent {
	component := kubeadmv1.ControlPlaneComponent{ExtraArgs: arguments(settings.ExtraArgs)}

	for _, volume := range settings.ExtraVolumes {
		component.ExtraVolumes = append(component.ExtraVolumes, kubeadmv1.HostPathMount{
			Name: volume.Name, HostPath: volume.HostPath, MountPath: volume.MountPath,
			ReadOnly: volume.ReadOnly, PathType: corev1.HostPathType(volume.PathType),
		})
	}

	return component
}

func arguments(given v1alpha1.Args) []kubeadmv1.Arg {
	var arguments []kubeadmv1.Arg

	for _, argument := range given {
		arguments = append(arguments, kubeadmv1.Arg(argument))
	}

	return arguments
}
