package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// NodeBootstrap turns a Machine's host into a node with kubeadm.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeBootstrap struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec NodeBootstrapSpec `json:"spec"`
	// +optional
	Status NodeBootstrapStatus `json:"status,omitzero"`
}

// NodeBootstrapList is a list of NodeBootstraps.
//
// +kubebuilder:object:root=true
type NodeBootstrapList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeBootstrap `json:"items"`
}

// NodeBootstrapSpec holds one node's settings. They are read when the node joins.
type NodeBootstrapSpec struct {
	// Labels are set by the kubelet as it registers. Those that a kubelet may not set, such as
	// node-role.kubernetes.io/*, belong on the Machine, from where Cluster API copies them.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are on the node from the moment it registers.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Taints []corev1.Taint `json:"taints,omitempty"`

	// +optional
	KubeletExtraArgs Args `json:"kubeletExtraArgs,omitempty"`

	// KubeletConfiguration holds fields of the kubelet's configuration file. They win over Hostler's own.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	KubeletConfiguration *runtime.RawExtension `json:"kubeletConfiguration,omitempty"`

	// Patches are kubeadm's patches, applied in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Patches []Patch `json:"patches,omitempty"`

	// IgnorePreflightErrors names checks of kubeadm whose failure is only a warning.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	IgnorePreflightErrors []string `json:"ignorePreflightErrors,omitempty"`
}

// Args are command line flags. A name may repeat.
//
// +listType=atomic
// +kubebuilder:validation:MaxItems=100
type Args []Arg

// Arg is one flag.
type Arg struct {
	// Name has no leading dashes.
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`
	// +kubebuilder:validation:MaxLength=1024
	Value string `json:"value"`
}

// Patch changes something that kubeadm writes.
type Patch struct {
	// +kubebuilder:validation:Enum=kube-apiserver;kube-controller-manager;kube-scheduler;etcd;kubeletconfiguration;corednsdeployment
	Target string `json:"target"`
	// +optional
	// +kubebuilder:default=strategic
	// +kubebuilder:validation:Enum=strategic;merge;json
	Type string `json:"type,omitempty"`
	// Patch is YAML or JSON.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	Patch string `json:"patch"`
}

// NodeBootstrapStatus reports to Cluster API.
type NodeBootstrapStatus struct {
	// +optional
	Initialization BootstrapInitialization `json:"initialization,omitzero"`

	// DataSecretName names the Secret that holds what kubeadm needs, for as long as it needs it.
	// +optional
	DataSecretName string `json:"dataSecretName,omitempty"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// BootstrapInitialization tells Cluster API that it can go on.
type BootstrapInitialization struct {
	// +optional
	DataSecretCreated bool `json:"dataSecretCreated,omitempty"`
}

// BootstrapDataName names the Secret that holds the data of the NodeBootstrap with this name.
func BootstrapDataName(nodeBootstrap string) string { return nodeBootstrap + "-bootstrap" }

// NodeBootstrapTemplate makes the NodeBootstraps of a pool.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Labels",type=string,JSONPath=`.spec.template.spec.labels`
// +kubebuilder:printcolumn:name="Taints",type=string,JSONPath=`.spec.template.spec.taints`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeBootstrapTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeBootstrapTemplateSpec `json:"spec"`
}

// NodeBootstrapTemplateList is a list of NodeBootstrapTemplates.
//
// +kubebuilder:object:root=true
type NodeBootstrapTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeBootstrapTemplate `json:"items"`
}

// NodeBootstrapTemplateSpec holds the template.
type NodeBootstrapTemplateSpec struct {
	Template NodeBootstrapTemplateResource `json:"template"`
}

// NodeBootstrapTemplateResource is what each new NodeBootstrap starts as.
type NodeBootstrapTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// +optional
	// +kubebuilder:default={}
	Spec NodeBootstrapSpec `json:"spec"`
}
