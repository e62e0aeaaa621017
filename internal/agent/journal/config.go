package journal

import "hostler.dev/hostler/internal/configplan"

// Config is where the claim stands with its node configuration. Revisions may hold secrets, so they are stored apart.
type Config struct {
	// Order is the last that was taken up.
	Order Order `json:"order,omitzero"`
	// Applied is the revision that was last written whole, and Current the last that also passed its checks.
	Applied string `json:"applied,omitempty"`
	Current string `json:"current,omitempty"`
	// Rebooted is the last reboot request that was fulfilled.
	Rebooted string `json:"rebooted,omitempty"`
	// Operation is the order's way onto the host, or back off it.
	Operation *Operation `json:"operation,omitempty"`
	// Failure is why the order failed.
	Failure string `json:"failure,omitempty"`
	// Owed is what an operation that could not be finished or undone may have left to do. The next one does it too.
	Owed *configplan.Actions `json:"owed,omitempty"`
	// Drift is what differs from the applied revision, and Repairing the actions of a repair that has not ended.
	Drift     []string            `json:"drift,omitempty"`
	Repairing *configplan.Actions `json:"repairing,omitempty"`
	// Repaired is the last drift that was put right under the applied revision.
	Repaired []string `json:"repaired,omitempty"`
}

// Order is what has to be known of an order while the server is away.
type Order struct {
	ID                  string `json:"id"`
	Revision            string `json:"revision,omitempty"`
	Reboot              string `json:"reboot,omitempty"`
	OnlyReportDrift     bool   `json:"onlyReportDrift,omitempty"`
	CheckTimeoutSeconds uint32 `json:"checkTimeoutSeconds,omitempty"`
}

// Stage is how far an operation has come.
type Stage string

// The stages, in order.
const (
	// Asking has changed nothing.
	Asking    Stage = "Asking"
	Applying  Stage = "Applying"
	Rebooting Stage = "Rebooting"
	// Reaching makes sure, before the join, that the server can still be reached.
	Reaching Stage = "Reaching"
	// Joining waits for the host to become a node.
	Joining  Stage = "Joining"
	Checking Stage = "Checking"
)

// Operation takes the host to one revision.
type Operation struct {
	Stage    Stage              `json:"stage"`
	Revision string             `json:"revision,omitempty"`
	Actions  configplan.Actions `json:"actions,omitzero"`
	// First says that it began before the join. There is nothing to go back to, so it is repeated until it passes.
	First    bool `json:"first,omitempty"`
	Rollback bool `json:"rollback,omitempty"`
	// Withdrawn says that a first operation was taken off the host again, since the server could not be reached.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Waived lists the probes that failed before anything was changed.
	Waived []string `json:"waived,omitempty"`
	// Boot is the one in which the last step was taken. Boots counts those since the operation began.
	Boot  string `json:"boot,omitempty"`
	Boots int    `json:"boots,omitempty"`
	// RebootTries counts the calls for a reboot.
	RebootTries int `json:"rebootTries,omitempty"`
}

// AboutToReboot reports whether the host will be gone in a moment.
func (c Config) AboutToReboot() bool { return c.Operation != nil && c.Operation.Stage == Rebooting }

// ReadyToJoin reports whether the order with this ID is on the host, as far as it can be before the join.
func (c Config) ReadyToJoin(orderID string) bool {
	return (orderID == "" || orderID == c.Order.ID) && (c.Operation == nil || c.Operation.Stage == Joining)
}
