package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// ControlPlane runs a cluster's API server and etcd on Machines, with kubeadm.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Etcd healthy",type=string,JSONPath=`.status.conditions[?(@.type=="EtcdHealthy")].status`,priority=1
// +kubebuilder:printcolumn:name="Virtual IP holder",type=string,JSONPath=`.status.virtualIPHolder`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ControlPlaneSpec `json:"spec"`
	// +optional
	Status ControlPlaneStatus `json:"status,omitzero"`
}

// ControlPlaneList is a list of ControlPlanes.
//
// +kubebuilder:object:root=true
type ControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ControlPlane `json:"items"`
}

// ControlPlaneSpec holds the settings, and the records that make init happen once and members change one at a time.
//
// +kubebuilder:validation:XValidation:rule="!oldSelf.?init.?committed.orValue(false) || (has(self.init) && self.init == oldSelf.init)",message="init cannot change once it is committed"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.membership) || has(self.membership)",message="membership is Hostler's to write, and cannot be removed"
// +kubebuilder:validation:XValidation:rule="self.?replicas.orValue(1) == 1 || !self.?init.?direct.orValue(false)",message="this cluster is reached at the address of its one control plane host, so it cannot have more replicas; that takes a cluster that is made with a virtual IP or an endpoint"
type ControlPlaneSpec struct {
	ControlPlaneSettings `json:",inline"`

	// Replicas above one need a virtual IP or an endpoint.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 9 && self % 2 == 1",message="must be 1, 3, 5, 7 or 9: with an even number, etcd survives no more failures than with one less"
	Replicas *int32 `json:"replicas,omitempty"`

	// Version is the Kubernetes version. It needs a Bundle. A higher one upgrades the cluster.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v[0-9]+[.][0-9]+[.][0-9]+(-[0-9a-z.-]+)?$')",message="must look like v1.36.3"
	Version string `json:"version"`

	MachineTemplate ControlPlaneMachineTemplate `json:"machineTemplate"`

	// ControlPlaneEndpoint is set by Hostler as it commits init.
	// +optional
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitzero"`

	// Init is written by Hostler.
	// +optional
	Init *InitRecord `json:"init,omitempty"`

	// Membership is written by Hostler.
	// +optional
	Membership Membership `json:"membership,omitzero"`

	// Upgrade is written by Hostler.
	// +optional
	Upgrade *UpgradeRecord `json:"upgrade,omitempty"`

	// Recovery is what `hostler etcd recover` and `hostler etcd restore` write.
	// +optional
	Recovery *Recovery `json:"recovery,omitempty"`
}

// CNI names a pod network.
//
// +kubebuilder:validation:Enum=flannel;none
type CNI string

// The pod networks.
const (
	CNIFlannel CNI = "flannel"
	CNINone    CNI = "none"
)

// ControlPlaneSettings is the part of a ControlPlane that a template can give.
type ControlPlaneSettings struct {
	// CNI is the pod network that Hostler installs. With none, nodes are not Ready until you bring one.
	// +optional
	// +kubebuilder:default=flannel
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change"
	CNI CNI `json:"cni,omitempty"`

	// Schedulable lets workloads run on the control plane.
	// +optional
	Schedulable bool `json:"schedulable,omitempty"`

	// +optional
	Kubeadm KubeadmSettings `json:"kubeadm,omitzero"`

	// Snapshots are daily unless this says otherwise. A change here replaces no member.
	// +optional
	// +kubebuilder:default={}
	Snapshots *SnapshotSettings `json:"snapshots,omitempty"`

	// Node holds the settings of the control plane's own nodes.
	// +optional
	Node NodeBootstrapSpec `json:"node,omitzero"`
}

// KubeadmSettings are fields of kubeadm's ClusterConfiguration. Subnets and the DNS domain come from the Cluster.
type KubeadmSettings struct {
	// +optional
	APIServer APIServerSettings `json:"apiServer,omitzero"`
	// +optional
	ControllerManager ComponentSettings `json:"controllerManager,omitzero"`
	// +optional
	Scheduler ComponentSettings `json:"scheduler,omitzero"`
	// +optional
	Etcd EtcdSettings `json:"etcd,omitzero"`
	// CertificateValidity is how long the certificates that kubeadm signs last.
	// It is a year by default. They are renewed at half of that.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('2m') && duration(self) <= duration('87600h')",message="must be a time from 2m to 87600h"
	CertificateValidity *metav1.Duration `json:"certificateValidity,omitempty"`
	// FeatureGates are kubeadm's own. A component's gates go in its extraArgs.
	// +optional
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
}

// ComponentSettings configure one static pod.
type ComponentSettings struct {
	// +optional
	ExtraArgs Args `json:"extraArgs,omitempty"`
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	ExtraVolumes []HostPathMount `json:"extraVolumes,omitempty"`
}

// APIServerSettings configure the API server.
type APIServerSettings struct {
	ComponentSettings `json:",inline"`

	// CertSANs are further names and addresses for its certificate.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=253
	CertSANs []string `json:"certSANs,omitempty"`
}

// EtcdSettings configure etcd.
type EtcdSettings struct {
	// +optional
	ExtraArgs Args `json:"extraArgs,omitempty"`
}

// HostPathMount gives a static pod a path of its host.
type HostPathMount struct {
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	Name string `json:"name"`
	// +kubebuilder:validation:Pattern=`^/`
	HostPath string `json:"hostPath"`
	// +kubebuilder:validation:Pattern=`^/`
	MountPath string `json:"mountPath"`
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
	// +optional
	// +kubebuilder:validation:Enum=DirectoryOrCreate;Directory;FileOrCreate;File;Socket
	PathType string `json:"pathType,omitempty"`
}

// ControlPlaneMachineTemplate describes the control plane's Machines.
type ControlPlaneMachineTemplate struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`

	Spec ControlPlaneMachineSpec `json:"spec"`
}

// ControlPlaneMachineSpec says where the Machines come from.
type ControlPlaneMachineSpec struct {
	// InfrastructureRef names a template, such as a HostMachineTemplate.
	InfrastructureRef clusterv1.ContractVersionedObjectReference `json:"infrastructureRef"`
}

// ControlPlaneStatus reports to Cluster API.
type ControlPlaneStatus struct {
	// +optional
	Initialization ControlPlaneInitialization `json:"initialization,omitzero"`
	// +optional
	Selector string `json:"selector,omitempty"`
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// +optional
	ReadyReplicas *int32 `json:"readyReplicas,omitempty"`
	// +optional
	AvailableReplicas *int32 `json:"availableReplicas,omitempty"`
	// +optional
	UpToDateReplicas *int32 `json:"upToDateReplicas,omitempty"`

	// Version is the lowest Kubernetes version that a member runs.
	// +optional
	Version string `json:"version,omitempty"`
	// +optional
	// +listType=map
	// +listMapKey=version
	// +kubebuilder:validation:MaxItems=32
	Versions []clusterv1.StatusVersion `json:"versions,omitempty"`

	// Etcd is what the members' agents see. It is unset while none of them sees a quorum.
	// +optional
	Etcd *EtcdStatus `json:"etcd,omitempty"`
	// VirtualIPHolder names the host that has the virtual IP.
	// +optional
	VirtualIPHolder string `json:"virtualIPHolder,omitempty"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ControlPlaneInitialization tells Cluster API that it can go on.
type ControlPlaneInitialization struct {
	// +optional
	ControlPlaneInitialized bool `json:"controlPlaneInitialized,omitempty"`
}

// ControlPlaneTemplate makes ControlPlanes for a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="CNI",type=string,JSONPath=`.spec.template.spec.cni`
// +kubebuilder:printcolumn:name="Schedulable",type=boolean,JSONPath=`.spec.template.spec.schedulable`
// +kubebuilder:printcolumn:name="Snapshots",type=string,JSONPath=`.spec.template.spec.snapshots.every`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ControlPlaneTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ControlPlaneTemplateSpec `json:"spec"`
}

// ControlPlaneTemplateList is a list of ControlPlaneTemplates.
//
// +kubebuilder:object:root=true
type ControlPlaneTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ControlPlaneTemplate `json:"items"`
}

// ControlPlaneTemplateSpec holds the template.
type ControlPlaneTemplateSpec struct {
	Template ControlPlaneTemplateResource `json:"template"`
}

// ControlPlaneTemplateResource is what each new ControlPlane starts as.
type ControlPlaneTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// +optional
	// +kubebuilder:default={}
	Spec ControlPlaneSettings `json:"spec"`
}
