package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// HostMachine claims one of your own hosts for a Machine.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.spec.claim.hostName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type HostMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec HostMachineSpec `json:"spec"`
	// +optional
	Status MachineStatus `json:"status,omitzero"`
}

// HostMachineList is a list of HostMachines.
//
// +kubebuilder:object:root=true
type HostMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HostMachine `json:"items"`
}

// HostMachineSettings is the part of a HostMachine that people write.
type HostMachineSettings struct {
	// HostSelector picks among the free hosts of the machine's own namespace. Empty matches all.
	// +optional
	HostSelector metav1.LabelSelector `json:"hostSelector,omitzero"`
}

// HostMachineSpec holds the settings, and the record of the claim that Hostler makes.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.id) || (has(self.id) && self.id == oldSelf.id)",message="id cannot change"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.providerID) || (has(self.providerID) && self.providerID == oldSelf.providerID && has(self.claim) && self.claim == oldSelf.claim)",message="providerID and claim cannot change once the machine holds a host"
type HostMachineSpec struct {
	HostMachineSettings `json:",inline"`

	// ID is minted with the first claim.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id,omitempty"`

	// Claim is stored before the host is touched, so that a repeat can only make the same claim.
	// +optional
	Claim *ClaimIntent `json:"claim,omitempty"`

	// ProviderID is set once the claim has landed.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`
}

// ClaimIntent is a claim that is about to be made, or was.
type ClaimIntent struct {
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`
	// +kubebuilder:validation:MaxLength=253
	HostName string `json:"hostName"`
	// +kubebuilder:validation:MaxLength=63
	HostID string `json:"hostID"`
	// HostResourceVersion is the only version of the Host on which this claim may be written.
	// +kubebuilder:validation:MaxLength=63
	HostResourceVersion string `json:"hostResourceVersion"`
}

// MachineStatus is how a HostMachine or an EC2Machine reports to Cluster API.
type MachineStatus struct {
	// +optional
	Initialization Provisioning `json:"initialization,omitzero"`

	// +optional
	// +listType=atomic
	Addresses []clusterv1.MachineAddress `json:"addresses,omitempty"`

	// +optional
	FailureDomain string `json:"failureDomain,omitempty"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// HostMachineTemplate makes the HostMachines of a pool.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Host labels",type=string,JSONPath=`.spec.template.spec.hostSelector.matchLabels`
// +kubebuilder:printcolumn:name="CPUs",type=string,JSONPath=`.status.capacity.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.capacity.memory`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type HostMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HostMachineTemplateSpec `json:"spec"`
	// +optional
	Status MachineTemplateStatus `json:"status,omitzero"`
}

// MachineTemplateStatus tells an autoscaler what a machine from a template will be.
type MachineTemplateStatus struct {
	// Capacity is the least of each resource that such a machine has.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// +optional
	NodeInfo NodeInfo `json:"nodeInfo,omitzero"`
}

// NodeInfo is what such machines run.
type NodeInfo struct {
	// Architecture is empty if they differ.
	// +optional
	Architecture string `json:"architecture,omitempty"`
	// +optional
	OperatingSystem string `json:"operatingSystem,omitempty"`
}

// HostMachineTemplateList is a list of HostMachineTemplates.
//
// +kubebuilder:object:root=true
type HostMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HostMachineTemplate `json:"items"`
}

// HostMachineTemplateSpec holds the template.
type HostMachineTemplateSpec struct {
	Template HostMachineTemplateResource `json:"template"`
}

// HostMachineTemplateResource is what each new HostMachine starts as.
type HostMachineTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// +optional
	// +kubebuilder:default={}
	Spec HostMachineSettings `json:"spec"`
}
