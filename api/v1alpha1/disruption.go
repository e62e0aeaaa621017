package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DisruptionBudget limits how many of a cluster's machines are down at once, and records whose turn it is.
// It has the name of its Cluster. Hostler makes it when the first turn is needed.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=hostler;cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Max unavailable",type=string,JSONPath=`.spec.maxUnavailable`
// +kubebuilder:printcolumn:name="Turn",type=string,JSONPath=`.spec.turns[*].machineName`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DisruptionBudget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec DisruptionBudgetSpec `json:"spec"`
}

// DisruptionBudgetList is a list of DisruptionBudgets.
//
// +kubebuilder:object:root=true
type DisruptionBudgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DisruptionBudget `json:"items"`
}

// DisruptionBudgetSpec holds the limit, and the turns that were given.
type DisruptionBudgetSpec struct {
	// MaxUnavailable is how many workers may be down at once, for any reason: a number, or a percentage
	// that is rounded up. Unset, it is 25%. The control plane has a limit of its own, which is one.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Turns are written by Hostler.
	// +optional
	// +listType=atomic
	Turns []Turn `json:"turns,omitempty"`
}

// Turn lets one piece of planned work take one machine down.
type Turn struct {
	MachineName string `json:"machineName"`
	// ProviderID tells the Machine from another of the same name.
	ProviderID string `json:"providerID"`
	// Work says what the turn is for, such as Deletion.
	Work string `json:"work"`
	// NodeName is set for maintenance, and is the name of its Host too.
	// +optional
	NodeName string `json:"nodeName,omitempty"`
	// Pool is set for the deletion of a worker, whose turn lasts until its successor is there.
	// +optional
	Pool *TurnPool `json:"pool,omitempty"`
	// NoRepairUntil suspends the machine's repair, which would take the planned work for a fault.
	// +optional
	NoRepairUntil *metav1.Time `json:"noRepairUntil,omitempty"`
}

// OrderID tells the turn from the machine's earlier ones, for work that is ordered by the turn alone.
func (t *Turn) OrderID() string {
	if t.NoRepairUntil == nil {
		return ""
	}

	return t.NoRepairUntil.UTC().Format(time.RFC3339)
}

// TurnPool is the pool that a deleted machine leaves a gap in.
type TurnPool struct {
	// Name is the MachineDeployment's.
	Name string `json:"name"`
	// Size is how many of its machines had a Node when the turn began.
	Size int32 `json:"size"`
	// Deadline is set when the machine has left. The turn ends then even without a successor, which may have no host.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
}
