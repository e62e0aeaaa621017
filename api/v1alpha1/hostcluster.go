package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// HostCluster is the infrastructure of a cluster on your own hosts.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.controlPlaneEndpoint.host`
// +kubebuilder:printcolumn:name="Hosts claimed",type=string,JSONPath=`.status.conditions[?(@.type=="HostsClaimed")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type HostCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec HostClusterSpec `json:"spec"`
	// +optional
	Status HostClusterStatus `json:"status,omitzero"`
}

// HostClusterList is a list of HostClusters.
//
// +kubebuilder:object:root=true
type HostClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HostCluster `json:"items"`
}

// HostClusterSpec says how a cluster is reached and how its hosts are grouped.
//
// +kubebuilder:validation:XValidation:rule="has(self.controlPlaneEndpoint) == has(oldSelf.controlPlaneEndpoint) && (!has(self.controlPlaneEndpoint) || self.controlPlaneEndpoint == oldSelf.controlPlaneEndpoint)",message="controlPlaneEndpoint cannot change: it is in every certificate and kubeconfig"
// +kubebuilder:validation:XValidation:rule="has(self.virtualIP) == has(oldSelf.virtualIP) && (!has(self.virtualIP) || self.virtualIP == oldSelf.virtualIP)",message="virtualIP cannot change: it is in every certificate and kubeconfig"
// +kubebuilder:validation:XValidation:rule="has(self.nodeNetworks) == has(oldSelf.nodeNetworks) && (!has(self.nodeNetworks) || self.nodeNetworks == oldSelf.nodeNetworks)",message="nodeNetworks cannot change: the nodes' addresses are in their certificates and in etcd"
type HostClusterSpec struct {
	// ControlPlaneEndpoint is your own balancer or DNS name in front of the API server.
	// Without it the cluster is reached at its virtual IP, or else at the address of its one control plane host.
	// +optional
	// +kubebuilder:validation:XValidation:rule="has(self.host) && has(self.port)",message="needs both host and port"
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitzero"`

	// VirtualIP is an unused IPv4 address on the control plane hosts' network. Their agents keep it
	// on one host whose API server is healthy.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	VirtualIP string `json:"virtualIP,omitempty"`

	// NodeNetworks, in CIDR notation, pick the address of each host for the kubelet, etcd and the pod network: the first
	// of them that has one wins. A host with none is not claimed. Without them, a node uses the default route's interface.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=49
	NodeNetworks []string `json:"nodeNetworks,omitempty"`

	// FailureDomainLabel is the host label whose values are the failure domains.
	// +optional
	// +kubebuilder:default="topology.kubernetes.io/zone"
	// +kubebuilder:validation:MaxLength=317
	FailureDomainLabel string `json:"failureDomainLabel,omitempty"`
}

// HostClusterStatus reports to Cluster API.
type HostClusterStatus struct {
	// +optional
	Initialization Provisioning `json:"initialization,omitzero"`

	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Provisioning tells Cluster API that it can go on.
type Provisioning struct {
	// +optional
	Provisioned bool `json:"provisioned,omitempty"`
}

// HostClusterTemplate makes HostClusters for a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Virtual IP",type=string,JSONPath=`.spec.template.spec.virtualIP`
// +kubebuilder:printcolumn:name="Node networks",type=string,JSONPath=`.spec.template.spec.nodeNetworks`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type HostClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HostClusterTemplateSpec `json:"spec"`
}

// HostClusterTemplateList is a list of HostClusterTemplates.
//
// +kubebuilder:object:root=true
type HostClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HostClusterTemplate `json:"items"`
}

// HostClusterTemplateSpec holds the template.
type HostClusterTemplateSpec struct {
	Template HostClusterTemplateResource `json:"template"`
}

// HostClusterTemplateResource is what each new HostCluster starts as.
type HostClusterTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// +optional
	// +kubebuilder:default={}
	Spec HostClusterSpec `json:"spec"`
}
