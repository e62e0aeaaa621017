package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Kinds on AWS that other objects refer to by name.
const (
	EC2ClusterKind         = "EC2Cluster"
	EC2MachineKind         = "EC2Machine"
	EC2MachineTemplateKind = "EC2MachineTemplate"
)

const (
	// UsableCondition says whether AWS has all that an EC2Cluster or an EC2MachineTemplate names. Finding out changes nothing there.
	UsableCondition = "Usable"

	// BalancedCondition says whether an EC2Cluster's load balancer leads to the members that serve, and to no others.
	BalancedCondition = "Balanced"

	// BalancedAnnotation is on a control plane Machine from before it enters a load balancer until it has left.
	// A healthy member is not drained or removed while it has it.
	BalancedAnnotation = "hostler.dev/in-balancer"

	// CredentialsFinalizer holds a Secret with AWS credentials while something that was made with them exists.
	CredentialsFinalizer = "hostler.dev/aws-credentials"

	// MarketLabel on an instance's Host and Node is "spot" or "on-demand".
	MarketLabel = "hostler.dev/market"

	// PurposeLaunch marks the Secret that holds a request to launch an instance.
	PurposeLaunch = "launch"
)

// Reasons for which an EC2Machine will not become a node soon. Cluster API copies them to the Machine, where the autoscaler reads them.
const (
	NoCapacityReason    = "NoCapacity"
	LaunchRefusedReason = "LaunchRefused"
	InstanceLostReason  = "InstanceLost"
)

// RetryingReason is that of a wait which a passing failure caused.
const RetryingReason = "Retrying"

// AWSCredentials say as whom Hostler calls AWS.
//
// +kubebuilder:validation:XValidation:rule="has(self.roleARN) || !has(self.externalID)",message="externalID needs roleARN"
type AWSCredentials struct {
	// SecretName names a Secret in this namespace, with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
	// Without it the server's own credentials are used, if its --aws-namespaces allows that.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName,omitempty"`

	// RoleARN is assumed with those credentials. It may be in another account.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^arn:aws[a-z-]*:iam::[0-9]{12}:role/[\w+=,.@/-]+$`
	RoleARN string `json:"roleARN,omitempty"`

	// +optional
	// +kubebuilder:validation:MaxLength=1224
	ExternalID string `json:"externalID,omitempty"`
}

// AWSRegion is a name such as eu-west-1.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^[a-z]+(-[a-z]+)+-[0-9]+$`
type AWSRegion string

// SubnetIDs name subnets.
//
// +listType=set
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=16
// +kubebuilder:validation:items:MaxLength=32
// +kubebuilder:validation:items:Pattern=`^subnet-[0-9a-f]+$`
type SubnetIDs []string

// SecurityGroupIDs name security groups.
//
// +listType=set
// +kubebuilder:validation:MaxItems=5
// +kubebuilder:validation:items:MaxLength=32
// +kubebuilder:validation:items:Pattern=`^sg-[0-9a-f]+$`
type SecurityGroupIDs []string

// AWSTags are put on what Hostler makes, beside its own.
//
// +kubebuilder:validation:MaxProperties=20
type AWSTags map[string]string

// OperatingSystem names a line of stock images.
//
// +kubebuilder:validation:Enum=ubuntu-24.04;debian-12;debian-13
type OperatingSystem string

// The stock images.
const (
	Ubuntu2404 OperatingSystem = "ubuntu-24.04"
	Debian12   OperatingSystem = "debian-12"
	Debian13   OperatingSystem = "debian-13"
)

// EC2Image is an image that has systemd, cloud-init and curl. Empty is the newest Ubuntu 24.04.
//
// +kubebuilder:validation:XValidation:rule="[has(self.id), has(self.os), has(self.name)].filter(given, given).size() <= 1",message="give one of id, os and name"
// +kubebuilder:validation:XValidation:rule="has(self.name) == has(self.owner)",message="name and owner go together, since anybody can publish an image under any name"
type EC2Image struct {
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^ami-[0-9a-f]+$`
	ID string `json:"id,omitempty"`

	// OS takes the newest stock image for the instance's architecture.
	// +optional
	OS OperatingSystem `json:"os,omitempty"`

	// Name takes the newest image of Owner that matches it, for the instance's architecture. It may have the wildcards * and ?.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name,omitempty"`

	// Owner is an account's ID, or self.
	// +optional
	// +kubebuilder:validation:MaxLength=12
	// +kubebuilder:validation:Pattern=`^([0-9]{12}|self|amazon)$`
	Owner string `json:"owner,omitempty"`
}

// InstanceType is what AWS says of one.
type InstanceType struct {
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Architecture is amd64 or arm64.
	// +kubebuilder:validation:MaxLength=16
	Architecture string `json:"architecture"`
	CPUs         int64  `json:"cpus"`
	// Memory is what Linux is expected to find, which is less than AWS advertises.
	Memory resource.Quantity `json:"memory"`
	// Disk is the size of the root volume.
	// +optional
	Disk resource.Quantity `json:"disk,omitzero"`
	// GPUs counts those from NVIDIA.
	// +optional
	GPUs int64 `json:"gpus,omitempty"`
}
