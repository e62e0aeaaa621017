package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// EC2Cluster is a cluster's network and load balancer on AWS.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Region",type=string,JSONPath=`.spec.region`
// +kubebuilder:printcolumn:name="VPC",type=string,JSONPath=`.status.vpcID`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type EC2Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EC2ClusterSpec `json:"spec"`
	// +optional
	Status EC2ClusterStatus `json:"status,omitzero"`
}

// EC2ClusterList is a list of EC2Clusters.
//
// +kubebuilder:object:root=true
type EC2ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []EC2Cluster `json:"items"`
}

// EC2ClusterSpec holds the settings, and the record of what Hostler has made from them.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.record) || has(self.record) && self.record.id == oldSelf.record.id && self.record.revision >= oldSelf.record.revision",message="record is Hostler's to write, and this copy is out of date; leave it out of the YAML"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.controlPlaneEndpoint) || has(self.controlPlaneEndpoint) && self.controlPlaneEndpoint == oldSelf.controlPlaneEndpoint",message="controlPlaneEndpoint cannot change: it is in every certificate and kubeconfig"
type EC2ClusterSpec struct {
	EC2ClusterSettings `json:",inline"`

	// ControlPlaneEndpoint is the load balancer's, and is set by Hostler.
	// +optional
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitzero"`

	// Record is written by Hostler.
	// +optional
	Record *EC2Record `json:"record,omitempty"`
}

// EC2ClusterSettings is the part of an EC2Cluster that people write.
type EC2ClusterSettings struct {
	// Region cannot change.
	Region AWSRegion `json:"region"`
	// Credentials may change to others for the same account.
	// +optional
	Credentials AWSCredentials `json:"credentials,omitzero"`

	// Network cannot change.
	// +optional
	Network EC2Network `json:"network,omitzero"`
	// +optional
	Balancer EC2Balancer `json:"balancer,omitzero"`
	// Bastion is an instance in a public subnet, from which SSH reaches the nodes.
	// +optional
	Bastion *EC2Bastion `json:"bastion,omitempty"`

	// Ingress opens the nodes to more than each other.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Ingress []IngressRule `json:"ingress,omitempty"`

	// +optional
	Tags AWSTags `json:"tags,omitempty"`
}

// EC2Network is a VPC to make, or one of yours. Hostler never changes or deletes what you name.
//
// +kubebuilder:validation:XValidation:rule="!has(self.vpcID) || !(has(self.cidr) || has(self.zones) || has(self.singleNATGateway))",message="cidr, zones and singleNATGateway are for a VPC that Hostler makes, and do not go with vpcID"
// +kubebuilder:validation:XValidation:rule="has(self.vpcID) == has(self.subnetIDs)",message="vpcID and subnetIDs go together"
// +kubebuilder:validation:XValidation:rule="has(self.vpcID) || !(has(self.publicSubnetIDs) || has(self.securityGroupIDs))",message="publicSubnetIDs and securityGroupIDs need vpcID"
type EC2Network struct {
	// CIDR is the new VPC's, from /16 to /21. Unset, it is 10.0.0.0/16.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	CIDR string `json:"cidr,omitempty"`
	// Zones each get a public and a private subnet. Unset, they are the region's first three.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=6
	// +kubebuilder:validation:items:MaxLength=40
	Zones []string `json:"zones,omitempty"`
	// SingleNATGateway saves the cost of one in each zone. All zones then depend on the first.
	// +optional
	SingleNATGateway bool `json:"singleNATGateway,omitempty"`

	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^vpc-[0-9a-f]+$`
	VPCID string `json:"vpcID,omitempty"`
	// SubnetIDs are for the nodes, and for an internal balancer.
	// +optional
	SubnetIDs SubnetIDs `json:"subnetIDs,omitempty"`
	// PublicSubnetIDs are for a public balancer and the bastion. Unset, they are SubnetIDs.
	// +optional
	PublicSubnetIDs SubnetIDs `json:"publicSubnetIDs,omitempty"`
	// SecurityGroupIDs go on the instances and the balancer, in place of groups that Hostler would make.
	// +optional
	SecurityGroupIDs SecurityGroupIDs `json:"securityGroupIDs,omitempty"`
}

// DefaultVPCCIDR is that of a new VPC for which none is given.
const DefaultVPCCIDR = "10.0.0.0/16"

// EC2Balancer is the network load balancer in front of the API servers.
type EC2Balancer struct {
	// Internal keeps it off the internet. It cannot change.
	// +optional
	Internal bool `json:"internal,omitempty"`
	// AllowedCIDRs may reach the API. Unset, all may. They must include Hostler's server and, for a public balancer, the addresses
	// that nodes reach the internet from. Those of the NAT gateways that Hostler makes are added.
	// +optional
	AllowedCIDRs CIDRs `json:"allowedCIDRs,omitempty"`
}

// CIDRs are IPv4 networks.
//
// +listType=set
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=40
// +kubebuilder:validation:items:MaxLength=64
type CIDRs []string

// EC2Bastion describes the bastion. To change its instance, remove it and add it again.
type EC2Bastion struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	KeyPair string `json:"keyPair"`
	// AllowedCIDRs may reach its SSH port.
	AllowedCIDRs CIDRs `json:"allowedCIDRs"`
	// InstanceType is t3.micro if unset.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	InstanceType string `json:"instanceType,omitempty"`
	// +optional
	Image EC2Image `json:"image,omitzero"`
}

// IngressRule lets traffic in.
type IngressRule struct {
	// Protocol is tcp, udp, icmp, all, or a protocol's number, such as "4" for IP-in-IP.
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^(tcp|udp|icmp|all|[0-9]{1,3})$`
	Protocol string `json:"protocol"`
	// FromPort is needed for tcp and udp, and is for no other.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	FromPort *int32 `json:"fromPort,omitempty"`
	// ToPort is FromPort if unset.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	ToPort *int32 `json:"toPort,omitempty"`
	CIDRs  CIDRs  `json:"cidrs"`
	// ControlPlaneOnly leaves the workers out.
	// +optional
	ControlPlaneOnly bool `json:"controlPlaneOnly,omitempty"`
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9 ._:/()#,@\[\]+=&;{}!$*-]*$`
	Description string `json:"description,omitempty"`
}

// EC2ClusterTemplate makes EC2Clusters for a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Region",type=string,JSONPath=`.spec.template.spec.region`
// +kubebuilder:printcolumn:name="CIDR",type=string,JSONPath=`.spec.template.spec.network.cidr`
// +kubebuilder:printcolumn:name="VPC",type=string,JSONPath=`.spec.template.spec.network.vpcID`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type EC2ClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EC2ClusterTemplateSpec `json:"spec"`
}

// EC2ClusterTemplateList is a list of EC2ClusterTemplates.
//
// +kubebuilder:object:root=true
type EC2ClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []EC2ClusterTemplate `json:"items"`
}

// EC2ClusterTemplateSpec holds the template.
type EC2ClusterTemplateSpec struct {
	Template EC2ClusterTemplateResource `json:"template"`
}

// EC2ClusterTemplateResource is what each new EC2Cluster starts as.
type EC2ClusterTemplateResource struct {
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitzero"`
	Spec       EC2ClusterSettings   `json:"spec"`
}
