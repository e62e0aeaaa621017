package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// EC2MachineTemplate makes the EC2Machines of a pool.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Types",type=string,JSONPath=`.spec.template.spec.instanceTypes`
// +kubebuilder:printcolumn:name="Usable",type=string,JSONPath=`.status.conditions[?(@.type=="Usable")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Usable")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type EC2MachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EC2MachineTemplateSpec `json:"spec"`
	// +optional
	Status EC2MachineTemplateStatus `json:"status,omitzero"`
}

// EC2MachineTemplateList is a list of EC2MachineTemplates.
//
// +kubebuilder:object:root=true
type EC2MachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []EC2MachineTemplate `json:"items"`
}

// EC2MachineTemplateSpec holds the template.
type EC2MachineTemplateSpec struct {
	Template EC2MachineTemplateResource `json:"template"`
}

// EC2MachineTemplateResource is what each new EC2Machine starts as.
type EC2MachineTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	Spec       EC2MachineSettings   `json:"spec"`
}

// EC2MachineTemplateStatus tells autoscalers what the template's machines can be, and where.
type EC2MachineTemplateStatus struct {
	MachineTemplateStatus `json:",inline"`

	// +optional
	Region AWSRegion `json:"region,omitempty"`
	// Spot says that a machine's first try is for a spot instance.
	// +optional
	Spot bool `json:"spot,omitempty"`
	// Zones are empty until the subnets exist.
	// +optional
	// +listType=atomic
	Zones []string `json:"zones,omitempty"`
	// InstanceTypes are in the order of the spec.
	// +optional
	// +listType=atomic
	InstanceTypes []InstanceType `json:"instanceTypes,omitempty"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
