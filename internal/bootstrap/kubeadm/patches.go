package kubeadm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"

	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/nodeshape"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
)

const (
	patchFolder   = "/etc/kubernetes/patches"
	kubeletTarget = "kubeletconfiguration"
)

// kubeletPatch is the part of the kubelet's configuration that Hostler sets. It goes in patches,
// since the configuration that kubeadm stores in the cluster is shared by hosts of every sort.
type kubeletPatch struct {
	ProviderID                  string            `json:"providerID,omitempty"`
	FailCgroupV1                *bool             `json:"failCgroupV1,omitempty"`
	ImageGCHighThresholdPercent int32             `json:"imageGCHighThresholdPercent,omitempty"`
	EvictionHard                map[string]string `json:"evictionHard,omitempty"`
}

// patches returns the patch files in the order in which kubeadm applies them: Hostler's defaults,
// the user's, and last the provider ID. The endpoint is given for the node that installs CoreDNS.
func patches(node Node, endpoint *clusterv1.APIEndpoint) ([]*wire.File, error) {
	defaults, err := json.Marshal(kubeletDefaults(node.Host.Status.Facts))
	if err != nil {
		return nil, err
	}

	identity, err := json.Marshal(kubeletPatch{ProviderID: node.Host.Spec.Claim.ProviderID})
	if err != nil {
		return nil, err
	}

	all := []v1alpha1.Patch{{Target: kubeletTarget, Type: "merge", Patch: string(defaults)}}

	// A name might be known only to the host's /etc/hosts, which a pod does not see.
	if endpoint != nil && net.ParseIP(endpoint.Host) != nil {
		direct, err := json.Marshal(directDNS(*endpoint))
		if err != nil {
			return nil, err
		}

		all = append(all, v1alpha1.Patch{Target: "corednsdeployment", Patch: string(direct)})
	}

	if given := node.Settings.KubeletConfiguration; given != nil {
		all = append(all, v1alpha1.Patch{Target: kubeletTarget, Type: "merge", Patch: string(given.Raw)})
	}

	all = append(all, node.Settings.Patches...)
	all = append(all, v1alpha1.Patch{Target: kubeletTarget, Type: "merge", Patch: string(identity)})

	files := make([]*wire.File, len(all))
	for i, patch := range all {
		path := fmt.Sprintf("%s/%s%02d+%s.yaml", patchFolder, patch.Target, i, cmp.Or(patch.Type, "strategic"))
		files[i] = &wire.File{Path: path, Mode: private, Content: []byte(patch.Patch)}
	}

	return files, nil
}

func kubeletDefaults(facts v1alpha1.Facts) kubeletPatch {
	var patch kubeletPatch

	if facts.CgroupVersion == 1 {
		patch.FailCgroupV1 = new(false)
	}

	if facts.Container {
		patch.ImageGCHighThresholdPercent, patch.EvictionHard = 100, nodeshape.ContainerEviction()
	}

	return patch
}

func directDNS(endpoint clusterv1.APIEndpoint) *appsv1ac.DeploymentApplyConfiguration {
	container := corev1ac.Container().WithName("coredns")

	for _, variable := range workload.DirectAccess(endpoint) {
		container.WithEnv(corev1ac.EnvVar().WithName(variable.Name).WithValue(variable.Value))
	}

	pod := corev1ac.PodTemplateSpec().WithSpec(corev1ac.PodSpec().WithContainers(container))

	return new(appsv1ac.DeploymentApplyConfiguration).WithSpec(appsv1ac.DeploymentSpec().WithTemplate(pod))
}
