package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Host is an enrolled machine. Its name is also its node name. Deleting it revokes its agent.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.claim.clusterName`
// +kubebuilder:printcolumn:name="Machine",type=string,JSONPath=`.spec.claim.machineName`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.facts.addresses[0]`
// +kubebuilder:printcolumn:name="OS",type=string,JSONPath=`.status.facts.os`,priority=1
// +kubebuilder:printcolumn:name="Architecture",type=string,JSONPath=`.status.facts.architecture`,priority=1
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.status.work.software.version`,priority=1
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.status.facts.agentVersion`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Host struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HostSpec `json:"spec"`
	// +optional
	Status HostStatus `json:"status,omitzero"`
}

// HostList is a list of Hosts.
//
// +kubebuilder:object:root=true
type HostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Host `json:"items"`
}

// HostSpec is a host's identity and who holds it. Hostler writes it; people set labels and maintenance.
type HostSpec struct {
	// ID is minted at enrolment. A host that is removed and enrolled again gets another.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is fixed at enrolment"
	ID string `json:"id"`

	// KeyFingerprint is the SHA-256 of the agent's public key, in hex.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is fixed at enrolment"
	KeyFingerprint string `json:"keyFingerprint"`

	// Hardware tells this machine from a copy of its disk. After a change of mainboard, remove the
	// field: the next machine to connect with this identity fills it in again.
	// +optional
	Hardware *Hardware `json:"hardware,omitempty"`

	// Claim is the one record of who holds the host.
	// +optional
	Claim *Claim `json:"claim,omitempty"`

	// Maintenance, while it is set, drains the host and keeps it from being repaired or claimed.
	// +optional
	Maintenance *Maintenance `json:"maintenance,omitempty"`

	// AgentUpdate is set while the agent is to take the server's build.
	// +optional
	AgentUpdate *AgentUpdate `json:"agentUpdate,omitempty"`

	// Assignment is the version of what the agent is told.
	// +optional
	Assignment AssignmentVersion `json:"assignment,omitzero"`
}

// Maintenance asks for a host to be taken out of service. The condition Maintenance is true once it may be switched off.
type Maintenance struct {
	// Reason is a note for people.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
	// AllowOutage lets it begin on a control plane host without which etcd has no quorum.
	// +optional
	AllowOutage bool `json:"allowOutage,omitempty"`
}

// AgentUpdate names a build of the agent.
type AgentUpdate struct {
	// +kubebuilder:validation:MaxLength=71
	Digest string `json:"digest"`
	Size   int64  `json:"size"`
}

// AgentFailure is a build that a host has tried and given up.
type AgentFailure struct {
	Digest  string `json:"digest"`
	Message string `json:"message"`
}

// Hardware identifies a physical or virtual machine.
type Hardware struct {
	// +optional
	SystemUUID string `json:"systemUUID,omitempty"`
	// +optional
	// +listType=atomic
	MACAddresses []string `json:"macAddresses,omitempty"`
}

// Claim says which machine holds a host. It ends only by a release that the agent confirms.
//
// +kubebuilder:validation:XValidation:rule="self.id == oldSelf.id",message="a claim must be released before the host takes another"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?release.orValue(false) || self.?release.orValue(false)",message="a release cannot be taken back"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?quarantine.orValue(false) || self.?quarantine.orValue(false)",message="a quarantine cannot be taken back; release the host"
type Claim struct {
	// ID is new for every claim.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`

	// Holder is the infrastructure machine that made the claim.
	// +optional
	Holder ClaimHolder `json:"holder,omitzero"`

	// +optional
	ClusterName string `json:"clusterName,omitempty"`

	// MachineName names the Cluster API Machine.
	// +optional
	MachineName string `json:"machineName,omitempty"`

	// ProviderID is what the Machine and the Node carry under this claim.
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// Address is the node's, if the cluster's node networks picked it.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	Address string `json:"address,omitempty"`

	// Config is written by the machine's NodeConfigPool.
	// +optional
	Config *HostConfig `json:"config,omitempty"`

	// Upgrade is set while the node is on its way to another version.
	// +optional
	Upgrade *HostUpgrade `json:"upgrade,omitempty"`

	// Quarantine orders the agent to stop Kubernetes and keep its data. The machine was replaced.
	// +optional
	Quarantine bool `json:"quarantine,omitempty"`

	// Release orders the agent to undo this claim.
	// +optional
	Release bool `json:"release,omitempty"`
}

// ClaimHolder points at an infrastructure machine.
type ClaimHolder struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// ID is the holder's spec.id, which tells it from a later object of the same name.
	ID string `json:"id"`
}

// AssignmentVersion orders a host's assignments by epoch, then counter.
type AssignmentVersion struct {
	// +kubebuilder:validation:Minimum=0
	Epoch int64 `json:"epoch"`
	// +kubebuilder:validation:Minimum=0
	Counter int64 `json:"counter"`
	// Hash is that of the content. It is empty when the host is asked for nothing.
	// +optional
	Hash string `json:"hash,omitempty"`
}

// IsInstance reports whether the host is an EC2 instance that Hostler launched. It goes with its machine, and is never free.
func (h *Host) IsInstance() bool {
	return h.Spec.Claim != nil && h.Spec.Claim.Holder.Kind == EC2MachineKind
}

// Address returns the address that the host's node uses, or nothing before the first report.
func (h *Host) Address() string {
	if h.Spec.Claim != nil && h.Spec.Claim.Address != "" {
		return h.Spec.Claim.Address
	}

	if len(h.Status.Facts.Addresses) == 0 {
		return ""
	}

	return h.Status.Facts.Addresses[0]
}

// LogName names the ConfigMap that holds the end of the agent's log, under the key "log".
func (h *Host) LogName() string { return "host-log-" + h.Spec.ID }

// AssignmentName names the Secret that holds the assignment of the Host's current version.
func (h *Host) AssignmentName() string {
	version := h.Spec.Assignment

	return fmt.Sprintf("assignment-%s-%d-%d-%s", h.Spec.ID, version.Epoch, version.Counter, version.Hash)
}
