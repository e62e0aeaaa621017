package configview

import (
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
)

// Node is a host that a machine of the pool holds.
type Node struct {
	Name      string               `json:"name"`
	State     v1alpha1.ConfigState `json:"state,omitempty"`
	Joined    bool                 `json:"joined"`
	Connected bool                 `json:"connected"`
	Current   string               `json:"current,omitempty"`
	Desired   string               `json:"desired,omitempty"`
	Step      string               `json:"step,omitempty"`
	Failure   string               `json:"failure,omitempty"`
	Drift     []string             `json:"drift,omitempty"`
	Repaired  []string             `json:"repaired,omitempty"`

	rebooted string
	leaving  bool
}

// NodeOf sums up a host.
func NodeOf(host *v1alpha1.Host) Node {
	report, order := host.ConfigReport(), host.ConfigOrder()
	node := Node{
		Name: host.Name, State: host.ConfigState(), Joined: host.ClaimPhase() == v1alpha1.WorkBootstrapped, Connected: host.Status.Connection != nil,
		Current: report.Current, Desired: order.Revision, Drift: report.Drift, Repaired: report.Repaired, rebooted: report.Rebooted,
	}

	if report.OrderID == order.ID {
		node.Step, node.Failure = report.Step, report.Failure
	}

	return node
}

// Detail says in one line what the node is doing, and what has drifted.
func (n Node) Detail() string {
	var parts []string

	if !n.Connected {
		parts = append(parts, "the agent is not connected")
	}

	if n.Step != "" {
		parts = append(parts, n.Step)
	}

	if first, _, _ := strings.Cut(n.Failure, "\n"); first != "" {
		parts = append(parts, "failed: "+first)
	}

	if len(n.Drift) > 0 {
		parts = append(parts, "drift: "+strings.Join(n.Drift, ", "))
	}

	if len(n.Repaired) > 0 {
		parts = append(parts, "repaired: "+strings.Join(n.Repaired, ", "))
	}

	return strings.Join(parts, "; ")
}
