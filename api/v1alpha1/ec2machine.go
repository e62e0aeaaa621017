package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EC2Machine is one instance for a Machine. The instance enrols as a Host.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Instance",type=string,JSONPath=`.spec.instanceID`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.launch.instanceType.name`
// +kubebuilder:printcolumn:name="Zone",type=string,JSONPath=`.spec.launch.zone`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type EC2Machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec EC2MachineSpec `json:"spec"`
	// +optional
	Status MachineStatus `json:"status,omitzero"`
}

// EC2MachineList is a list of EC2Machines.
//
// +kubebuilder:object:root=true
type EC2MachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []EC2Machine `json:"items"`
}

// EC2MachineSettings is the part of an EC2Machine that people write. Only the credentials, the tags and the deadline can change.
type EC2MachineSettings struct {
	// Region, Credentials and SubnetIDs are the EC2Cluster's if unset. A cluster on your own hosts has none.
	// +optional
	Region AWSRegion `json:"region,omitempty"`
	// +optional
	Credentials AWSCredentials `json:"credentials,omitzero"`
	// +optional
	SubnetIDs SubnetIDs `json:"subnetIDs,omitempty"`
	// SecurityGroupIDs are added to the EC2Cluster's. With neither, AWS uses the VPC's default group.
	// +optional
	SecurityGroupIDs SecurityGroupIDs `json:"securityGroupIDs,omitempty"`
	// PublicIP is for an instance in a public subnet.
	// +optional
	PublicIP bool `json:"publicIP,omitempty"`

	// InstanceTypes are tried in order.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9-]+\.[a-z0-9-]+$`
	InstanceTypes []string `json:"instanceTypes"`
	// Market is OnDemand if unset.
	// +optional
	Market Market `json:"market,omitempty"`
	// +optional
	Image EC2Image `json:"image,omitzero"`

	// +optional
	RootVolume EC2Volume `json:"rootVolume,omitzero"`
	// Volumes are attached, not formatted, and deleted with the instance.
	// +optional
	// +listType=map
	// +listMapKey=device
	// +kubebuilder:validation:MaxItems=16
	Volumes []EC2ExtraVolume `json:"volumes,omitempty"`

	// InstanceProfile is a name or an ARN.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	InstanceProfile string `json:"instanceProfile,omitempty"`
	// +optional
	// +kubebuilder:validation:MaxLength=255
	KeyPair string `json:"keyPair,omitempty"`
	// Tags are added to the EC2Cluster's.
	// +optional
	Tags AWSTags `json:"tags,omitempty"`

	// EnrolWithinSeconds is how long an instance has to reach the server before it is replaced. Unset, it is 20 minutes.
	// +optional
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=3600
	EnrolWithinSeconds int32 `json:"enrolWithinSeconds,omitempty"`
}

// Market is how an instance is paid for.
//
// +kubebuilder:validation:Enum=OnDemand;SpotFirst;SpotOnly
type Market string

// The markets.
const (
	OnDemand Market = "OnDemand"
	// SpotFirst falls back to on-demand.
	SpotFirst Market = "SpotFirst"
	SpotOnly  Market = "SpotOnly"
)

// EC2Volume is an EBS volume. It is always encrypted.
type EC2Volume struct {
	// SizeGiB of a root volume is the image's if unset.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65536
	SizeGiB int32 `json:"sizeGiB,omitempty"`
	// Type of a root volume is the image's if unset, and that of another is gp3.
	// +optional
	// +kubebuilder:validation:Enum=gp2;gp3;io1;io2;st1;sc1
	Type string `json:"type,omitempty"`
	// +optional
	// +kubebuilder:validation:Minimum=100
	IOPS int32 `json:"iops,omitempty"`
	// Throughput is in MiB a second.
	// +optional
	// +kubebuilder:validation:Minimum=125
	Throughput int32 `json:"throughput,omitempty"`
	// KMSKeyID is the account's default key if unset.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// EC2ExtraVolume is one more volume.
//
// +kubebuilder:validation:XValidation:rule="has(self.sizeGiB)",message="needs sizeGiB"
type EC2ExtraVolume struct {
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^/dev/(sd[b-z]|xvd[b-z][a-z]?)$`
	Device    string `json:"device"`
	EC2Volume `json:",inline"`
}

// EC2MachineSpec holds the settings, and the record of the launch.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.id) || (has(self.id) && self.id == oldSelf.id)",message="id cannot change"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.instanceID) || (has(self.instanceID) && self.instanceID == oldSelf.instanceID && has(self.launch) && self.launch.id == oldSelf.launch.id && has(self.providerID) && self.providerID == oldSelf.providerID)",message="instanceID, providerID and launch cannot change once the machine has an instance"
// +kubebuilder:validation:XValidation:rule="has(self.instanceID) == has(self.providerID) && (!has(self.instanceID) || has(self.launch)) && (!has(self.launch) || has(self.id))",message="id, launch, instanceID and providerID are Hostler's to set"
type EC2MachineSpec struct {
	EC2MachineSettings `json:",inline"`

	// ID is minted with the first launch, and is in a tag of the instance.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id,omitempty"`
	// Launch is stored before its request is sent, so that a repeat can only find the same instance.
	// +optional
	Launch *Launch `json:"launch,omitempty"`

	// +optional
	// +kubebuilder:validation:MaxLength=32
	InstanceID string `json:"instanceID,omitempty"`
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`
}

// Launch is one request for an instance. The request itself is in the Secret that SecretName gives.
type Launch struct {
	// ID is the request's client token, and the ID of the instance's enrolment token and of its Host's claim.
	// +kubebuilder:validation:MaxLength=63
	ID string      `json:"id"`
	At metav1.Time `json:"at"`
	// Object is the EC2Machine's namespace and name. A copy under another name owns nothing.
	Object string `json:"object"`

	Account string    `json:"account"`
	Region  AWSRegion `json:"region"`
	// Credentials are those of the launch. They serve again if the EC2Cluster is gone.
	// +optional
	Credentials AWSCredentials `json:"credentials,omitzero"`

	InstanceType InstanceType `json:"instanceType"`
	Zone         string       `json:"zone"`
	SubnetID     string       `json:"subnetID"`
	// +optional
	Spot bool `json:"spot,omitempty"`
	// Wish is the autoscaler's name for the node that this launch is to stand for.
	// +optional
	Wish string `json:"wish,omitempty"`
	// TagKeys are the extra tags that Hostler may have set, and so may remove.
	// +optional
	// +listType=atomic
	TagKeys []string `json:"tagKeys,omitempty"`
}

// Labels are those of the instance's Host and Node.
func (l *Launch) Labels() map[string]string {
	return map[string]string{
		corev1.LabelTopologyRegion: string(l.Region), corev1.LabelTopologyZone: l.Zone, corev1.LabelInstanceTypeStable: l.InstanceType.Name,
		MarketLabel: map[bool]string{true: "spot", false: "on-demand"}[l.Spot],
	}
}

// SecretName names the Secret that holds the request.
func (l *Launch) SecretName() string { return "launch-" + l.ID }
