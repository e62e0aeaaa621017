package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// EC2Record lists what has been made for an EC2Cluster, or is about to be.
type EC2Record struct {
	// ID is in a tag of all that belongs to the cluster.
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`
	// Revision grows with every change.
	Revision int64 `json:"revision"`
	// Object is the EC2Cluster's namespace and name. A copy under another name owns nothing.
	Object string `json:"object"`
	// Account is where it all is. Credentials for another are refused, since they would find nothing.
	Account string `json:"account"`
	// ClusterTag is the name by which a cloud controller in the cluster knows what is its own.
	ClusterTag string `json:"clusterTag"`
	// Zones are those of a VPC that Hostler makes.
	// +optional
	// +listType=atomic
	Zones []string `json:"zones,omitempty"`

	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Parts []EC2Part `json:"parts,omitempty"`

	// DoubtedAt is when a request to create was last repeated that AWS cannot tell from the first. There may be a duplicate.
	// +optional
	DoubtedAt *metav1.Time `json:"doubtedAt,omitempty"`

	// TagKeys are the extra tags that Hostler may have set, and so may remove.
	// +optional
	// +listType=atomic
	TagKeys []string `json:"tagKeys,omitempty"`
}

// EC2Part is one resource. It is stored before the request to create it is sent.
type EC2Part struct {
	// Name is its kind and its role, such as subnet/private-eu-west-1a.
	Name string `json:"name"`
	// Token is the request's client token, where AWS takes one.
	Token string `json:"token"`
	// At is when it was last asked for.
	At metav1.Time `json:"at"`
	// ID is AWS's. It is empty until the reply has come.
	// +optional
	ID string `json:"id,omitempty"`
}

// Part returns the part of that name, or nil.
func (r *EC2Record) Part(name string) *EC2Part {
	if index := slices.IndexFunc(r.Parts, func(part EC2Part) bool { return part.Name == name }); index >= 0 {
		return &r.Parts[index]
	}

	return nil
}

// EC2ClusterStatus reports to Cluster API, and tells machines where they go.
type EC2ClusterStatus struct {
	// +optional
	Initialization Provisioning `json:"initialization,omitzero"`

	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`

	EC2Layout `json:",inline"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// EC2Layout is what a cluster's machines are put into.
type EC2Layout struct {
	// +optional
	VPCID string `json:"vpcID,omitempty"`
	// SubnetIDs are those for nodes.
	// +optional
	// +listType=atomic
	SubnetIDs []string `json:"subnetIDs,omitempty"`
	// NodeGroupIDs are the security groups of every node.
	// +optional
	// +listType=atomic
	NodeGroupIDs []string `json:"nodeGroupIDs,omitempty"`
	// ControlPlaneGroupIDs are those that control plane nodes have as well.
	// +optional
	// +listType=atomic
	ControlPlaneGroupIDs []string `json:"controlPlaneGroupIDs,omitempty"`
	// +optional
	TargetGroupARN string `json:"targetGroupARN,omitempty"`
	// +optional
	BastionAddress string `json:"bastionAddress,omitempty"`
}
