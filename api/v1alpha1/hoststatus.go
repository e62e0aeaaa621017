package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HostState sums a host up in one word.
type HostState string

// The states of a host.
const (
	HostFree        HostState = "Free"
	HostClaimed     HostState = "Claimed"
	HostReleasing   HostState = "Releasing"
	HostUnfit       HostState = "Unfit"
	HostLost        HostState = "Lost"
	HostQuarantined HostState = "Quarantined"
	HostMaintenance HostState = "Maintenance"
)

// HostStatus is what the agent last reported, and what follows from it.
type HostStatus struct {
	// +optional
	State HostState `json:"state,omitempty"`

	// Connection is set while the agent is attached.
	// +optional
	Connection *Connection `json:"connection,omitempty"`

	// +optional
	Facts Facts `json:"facts,omitzero"`

	// Problems keep the host from being claimed.
	// +optional
	// +listType=atomic
	Problems []Problem `json:"problems,omitempty"`

	// Work is the claim that the agent's journal holds.
	// +optional
	Work *Work `json:"work,omitempty"`

	// Member is set on a control plane host from the start of its join.
	// +optional
	Member *MemberReport `json:"member,omitempty"`

	// Config is set from the claim's first order for a configuration.
	// +optional
	Config *ConfigReport `json:"config,omitempty"`

	// AgentFailure stops the updates to its build, for as long as the host runs another.
	// +optional
	AgentFailure *AgentFailure `json:"agentFailure,omitempty"`

	// ReleasedClaimID is the last claim of which the agent confirmed that nothing is left.
	// +optional
	ReleasedClaimID string `json:"releasedClaimID,omitempty"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Connection names one attachment of an agent to a gateway.
type Connection struct {
	// Gateway is the holder of a gateway's Lease. The connection counts only while that Lease does.
	Gateway string `json:"gateway"`
	Session string `json:"session"`
}

// Facts describe a host.
type Facts struct {
	// +optional
	AgentVersion string `json:"agentVersion,omitempty"`
	// AgentDigest is that of the running program.
	// +optional
	AgentDigest string `json:"agentDigest,omitempty"`
	// +optional
	Hostname string `json:"hostname,omitempty"`
	// +optional
	Architecture string `json:"architecture,omitempty"`
	// +optional
	CPUs int64 `json:"cpus,omitempty"`
	// +optional
	Memory resource.Quantity `json:"memory,omitzero"`
	// Disk is the size of the filesystem on which the kubelet keeps pods' data.
	// +optional
	Disk resource.Quantity `json:"disk,omitzero"`
	// +optional
	OS string `json:"os,omitempty"`
	// +optional
	Kernel string `json:"kernel,omitempty"`
	// +optional
	BootID string `json:"bootID,omitempty"`
	// Addresses start with those of the default route's interface.
	// +optional
	// +listType=atomic
	Addresses []string `json:"addresses,omitempty"`
	// Networks are those that the host is on, in CIDR notation.
	// +optional
	// +listType=atomic
	Networks []string `json:"networks,omitempty"`
	// +optional
	CgroupVersion int64 `json:"cgroupVersion,omitempty"`
	// Container is true for a host that shares its kernel and disk with others.
	// +optional
	Container bool `json:"container,omitempty"`
}

// Problem is a failed preflight check.
type Problem struct {
	Reason string `json:"reason"`
	// Message gives the cause and the remedy.
	Message string `json:"message"`
	// ControlPlaneOnly is true when the host can still be a worker.
	// +optional
	ControlPlaneOnly bool `json:"controlPlaneOnly,omitempty"`
}

// WorkPhase is how far an agent has come with a claim.
type WorkPhase string

// The phases of work, in order.
const (
	WorkInstalling    WorkPhase = "Installing"
	WorkInstalled     WorkPhase = "Installed"
	WorkBootstrapping WorkPhase = "Bootstrapping"
	WorkBootstrapped  WorkPhase = "Bootstrapped"
	WorkQuarantined   WorkPhase = "Quarantined"
	WorkReleasing     WorkPhase = "Releasing"
)

// Work is an agent's progress on one claim.
type Work struct {
	ClaimID string    `json:"claimID"`
	Phase   WorkPhase `json:"phase"`
	// +optional
	Step string `json:"step,omitempty"`
	// Failure is why the last attempt failed, with the end of its output.
	// +optional
	Failure string `json:"failure,omitempty"`
	// +optional
	FailedAttempts int64 `json:"failedAttempts,omitempty"`
	// Stuck says that a join failed after the host's etcd member had started. That member may have
	// a vote, so the agent leaves everything running and does not try again.
	// +optional
	Stuck bool `json:"stuck,omitempty"`
	// Software is set once the host is a node.
	// +optional
	Software *Software `json:"software,omitempty"`
}

// ClaimPhase returns how far the agent has come with the host's current claim. It is empty when
// the host has no claim, or when the agent's last report is about another.
func (h *Host) ClaimPhase() WorkPhase {
	if h.Spec.Claim == nil || h.Status.Work == nil || h.Status.Work.ClaimID != h.Spec.Claim.ID {
		return ""
	}

	return h.Status.Work.Phase
}

// Released reports whether the agent has confirmed that nothing is left of the host's current claim.
func (h *Host) Released() bool {
	claim := h.Spec.Claim

	return claim != nil && claim.Release && h.Status.ReleasedClaimID == claim.ID && h.ClaimPhase() == ""
}
