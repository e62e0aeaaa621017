package v1alpha1

// Permit is how far an agent may disturb its node.
type Permit string

// The permits, each of which covers the one before.
const (
	PermitNothing Permit = ""
	// PermitRestart lets it restart the kubelet and containerd.
	PermitRestart Permit = "Restart"
	// PermitReboot is given once the node is drained.
	PermitReboot Permit = "Reboot"
)

// ConfigOrder asks an agent for one revision.
type ConfigOrder struct {
	// ID is new for every try. An order that has failed or is done is never carried out again.
	ID string `json:"id"`
	// Sequence keeps an earlier order from replacing a later one.
	Sequence int64 `json:"sequence"`

	// Revision is empty to call off an order that has not been begun.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Reboot is the pool's reboot request, which the agent fulfils once.
	// +optional
	Reboot string `json:"reboot,omitempty"`
	// +optional
	Permit Permit `json:"permit,omitempty"`
}

// HostConfig is what a host's NodeConfigPool asks of it.
type HostConfig struct {
	Order ConfigOrder `json:"order"`

	// +optional
	Drift DriftPolicy `json:"drift,omitempty"`
	// +optional
	CheckTimeoutSeconds int32 `json:"checkTimeoutSeconds,omitempty"`
}

// ConfigState sums a host's configuration up in one word.
type ConfigState string

// The states.
const (
	ConfigDone     ConfigState = "Done"
	ConfigWorking  ConfigState = "Working"
	ConfigDegraded ConfigState = "Degraded"
)

// ConfigReport is what an agent says of its configuration.
type ConfigReport struct {
	ClaimID string `json:"claimID"`
	// OrderID is the last order that the agent took up.
	OrderID string      `json:"orderID"`
	State   ConfigState `json:"state"`

	// Current is the last revision that passed its checks.
	// +optional
	Current string `json:"current,omitempty"`
	// +optional
	Desired string `json:"desired,omitempty"`
	// Rebooted is the last reboot request that was fulfilled.
	// +optional
	Rebooted string `json:"rebooted,omitempty"`

	// Needs is the permit that the agent waits for. Until it has that, it has changed nothing.
	// +optional
	Needs Permit `json:"needs,omitempty"`
	// +optional
	Step string `json:"step,omitempty"`
	// Rebooting says that the agent is about to reboot the host, or is away for that.
	// +optional
	Rebooting bool `json:"rebooting,omitempty"`
	// Failure is why the order failed, with the end of the log. It is set from the start of the rollback.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Drift is what differs from the current revision now.
	// +optional
	// +listType=atomic
	Drift []string `json:"drift,omitempty"`
	// Repaired is the last drift that was put right under this revision.
	// +optional
	// +listType=atomic
	Repaired []string `json:"repaired,omitempty"`
}

// ConfigOrder returns the order of the host's claim. It is empty if there is none.
func (h *Host) ConfigOrder() ConfigOrder {
	if h.Spec.Claim == nil || h.Spec.Claim.Config == nil {
		return ConfigOrder{}
	}

	return h.Spec.Claim.Config.Order
}

// ConfigReport returns what the agent last said under the host's current claim. It is empty if there is none.
func (h *Host) ConfigReport() ConfigReport {
	if h.Spec.Claim == nil || h.Status.Config == nil || h.Status.Config.ClaimID != h.Spec.Claim.ID {
		return ConfigReport{}
	}

	return *h.Status.Config
}

// ConfigState is the reported state, or Working while the agent has yet to take up its order. It is empty before the first order.
func (h *Host) ConfigState() ConfigState {
	if h.ConfigReport().OrderID != h.ConfigOrder().ID {
		return ConfigWorking
	}

	return h.ConfigReport().State
}
