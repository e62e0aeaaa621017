package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeConfigPool says how configuration reaches the nodes of one pool, and how far it has come. It has the name
// of the pool's MachineDeployment, or CLUSTER-control-plane. Hostler makes one for each pool that has none.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.rollout.revision`
// +kubebuilder:printcolumn:name="Machines",type=integer,JSONPath=`.status.machines`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.updated`
// +kubebuilder:printcolumn:name="Degraded",type=integer,JSONPath=`.status.degraded`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeConfigPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec NodeConfigPoolSpec `json:"spec"`
	// +optional
	Status NodeConfigPoolStatus `json:"status,omitzero"`
}

// NodeConfigPoolList is a list of NodeConfigPools.
//
// +kubebuilder:object:root=true
type NodeConfigPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeConfigPool `json:"items"`
}

// DriftPolicy says what an agent does when something that it manages has been changed.
//
// +kubebuilder:validation:Enum=Repair;Report
type DriftPolicy string

// The policies.
const (
	DriftRepair DriftPolicy = "Repair"
	DriftReport DriftPolicy = "Report"
)

// NodeConfigPoolSpec holds the user's settings, and Hostler's record of the rollout.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.rollout) || has(self.rollout)",message="spec.rollout is Hostler's record and cannot be removed; use apply or patch, not replace"
type NodeConfigPoolSpec struct {
	// MaxUnavailable is how many nodes are updated at once: a number, or a percentage that is rounded up.
	// The default is 1, and a control plane allows no other.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Paused begins no further update. A node that is being changed finishes.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// PinnedRevision names one of the pool's revisions, to be rolled out instead of the latest.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	PinnedRevision string `json:"pinnedRevision,omitempty"`

	// RebootRequest has every node drained and rebooted once, each time that it gets a new value.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	RebootRequest string `json:"rebootRequest,omitempty"`

	// Drift is Repair by default.
	// +optional
	Drift DriftPolicy `json:"drift,omitempty"`

	// CheckTimeoutSeconds is how long a changed node has to pass its checks before it rolls back. The default
	// is 60. After a reboot it has four minutes more.
	// +optional
	// +kubebuilder:validation:Minimum=15
	// +kubebuilder:validation:Maximum=900
	CheckTimeoutSeconds int32 `json:"checkTimeoutSeconds,omitempty"`

	// SoakSeconds is how long the first node runs with a change before others follow. Its Node must be Ready then. At
	// zero, the default, a change that restarts neither the kubelet nor containerd is judged by the agent's checks alone.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1800
	SoakSeconds int32 `json:"soakSeconds,omitempty"`

	// DrainTimeoutSeconds is how long a drain may take before the pool reports it as blocked. It is
	// never forced, and goes on when it can. The default is 600.
	// +optional
	// +kubebuilder:validation:Minimum=1
	DrainTimeoutSeconds int32 `json:"drainTimeoutSeconds,omitempty"`

	// Rollout is written by Hostler.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
}

// Rollout is the record of a pool's way to its target. It is one value, so that all choices fall into one order.
//
// +kubebuilder:validation:XValidation:rule="self.sequence >= oldSelf.sequence",message="is an older copy; leave spec.rollout out of what you apply"
type Rollout struct {
	// Sequence grows with every order that is given.
	Sequence int64 `json:"sequence"`

	// Revision and Reboot are the target.
	Revision string `json:"revision"`
	// +optional
	Reboot string `json:"reboot,omitempty"`

	// Proven says that a first node has reached the target, so that others may follow.
	// +optional
	Proven bool `json:"proven,omitempty"`

	// Stable is the last revision that reached the whole pool. New machines get it while the target is in doubt.
	// +optional
	Stable string `json:"stable,omitempty"`

	// Failure halts the rollout until the target changes. Removing it has the same target tried again.
	// +optional
	Failure *RolloutFailure `json:"failure,omitempty"`

	// Updates are the nodes that have been chosen and are not finished.
	// +optional
	// +listType=atomic
	Updates []NodeUpdate `json:"updates,omitempty"`
}

// ForNewMachines returns the revision for a host that has not joined. It is the target unless that is in doubt.
func (r Rollout) ForNewMachines(paused bool) string {
	if r.Stable == "" || r.Proven && r.Failure == nil && !paused {
		return r.Revision
	}

	return r.Stable
}

// RolloutFailure is the first failure of a node to reach the target.
type RolloutFailure struct {
	HostName string `json:"hostName"`
	// Message has the reason and the end of the log.
	Message string `json:"message"`
}

// UpdateStage is how far the server has come with one node.
type UpdateStage string

// The stages. An update that disturbs no pod stays at the first.
const (
	// UpdateOrdered holds neither a turn nor a cordon.
	UpdateOrdered UpdateStage = "Ordered"
	// UpdateQueued may hold a turn of the disruption budget.
	UpdateQueued UpdateStage = "Queued"
	// UpdateDraining holds a turn, and may have cordoned the Node.
	UpdateDraining UpdateStage = "Draining"
	// UpdateReleased has left the rest to the agent, and may hold both.
	UpdateReleased UpdateStage = "Released"
)

// NodeUpdate is one node's share of the pool's maxUnavailable.
type NodeUpdate struct {
	HostName    string `json:"hostName"`
	ClaimID     string `json:"claimID"`
	MachineName string `json:"machineName"`

	Order ConfigOrder `json:"order"`
	Stage UpdateStage `json:"stage"`
	// Since is when the stage began.
	Since metav1.Time `json:"since"`
	// WasDown says that the node was down when it was chosen. It need not come back, and proves nothing.
	// +optional
	WasDown bool `json:"wasDown,omitempty"`

	// Previous is the revision that the node had. Undoing says that it is being sent back to that.
	// +optional
	Previous string `json:"previous,omitempty"`
	// +optional
	Undoing bool `json:"undoing,omitempty"`
	// Watch is set once the agent is done, while the server waits for the Node.
	// +optional
	Watch *NodeWatch `json:"watch,omitempty"`
}

// NodeWatch is the wait for a Node to show that it has come through a change.
type NodeWatch struct {
	Since metav1.Time `json:"since"`
	// LeaseVersion is that of the Node's Lease at the first look. Another shows that the kubelet reaches the cluster.
	// +optional
	LeaseVersion string `json:"leaseVersion,omitempty"`
}

// NodeConfigPoolStatus is a pool's progress.
type NodeConfigPoolStatus struct {
	// LatestRevision is the last merge of the fragments that could be made.
	// +optional
	LatestRevision string `json:"latestRevision,omitempty"`

	// History lists the revisions that are kept to be pinned, the latest last.
	// +optional
	// +listType=atomic
	History []string `json:"history,omitempty"`

	// Machines counts those that have a host.
	// +optional
	Machines int32 `json:"machines"`
	// Updated counts those that have reached the target.
	// +optional
	Updated int32 `json:"updated"`
	// +optional
	Degraded int32 `json:"degraded"`

	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
