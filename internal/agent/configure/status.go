package configure

import (
	"slices"
	"sync"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

// note is what the present step waits for. Status reads it from another goroutine.
type note struct {
	mutex sync.Mutex
	text  string
}

func (n *note) get() string {
	n.mutex.Lock()
	defer n.mutex.Unlock()

	return n.text
}

func (m *Machine) say(text string) {
	m.waiting.mutex.Lock()
	same := m.waiting.text == text
	m.waiting.text = text
	m.waiting.mutex.Unlock()

	if !same {
		m.config.Changed()
	}
}

// Status describes a claim's configuration for a report. It is nil when there is none.
func (m *Machine) Status(claim *journal.Claim) *wire.ConfigReport {
	if claim == nil || claim.Ending() || claim.Config.Order.ID == "" {
		return nil
	}

	record := claim.Config
	report := &wire.ConfigReport{
		ClaimId: claim.ID, OrderId: record.Order.ID, State: stateOf(record), Step: stepOf(record),
		Current: record.Current, Desired: record.Order.Revision, Rebooted: record.Rebooted, Needs: needs(record.Operation),
		Failure: record.Failure, Drift: slices.Clone(record.Drift), Repaired: slices.Clone(record.Repaired),
		Rebooting: record.Operation != nil && record.Operation.Stage == journal.Rebooting,
	}

	if waiting := m.waiting.get(); waiting != "" && report.GetStep() != "" {
		report.Step += ": " + waiting
	} else if waiting != "" {
		report.Step = waiting
	}

	return report
}

func stateOf(record journal.Config) wire.ConfigReport_State {
	switch operation := record.Operation; {
	case operation != nil && (!operation.First || record.Failure == ""):
		return wire.ConfigReport_STATE_WORKING
	case record.Failure != "" || record.Owed != nil || record.Current != record.Applied || len(record.Drift) > 0:
		return wire.ConfigReport_STATE_DEGRADED
	default:
		return wire.ConfigReport_STATE_DONE
	}
}

func stepOf(record journal.Config) string {
	operation := record.Operation

	switch {
	case operation == nil && record.Owed != nil:
		return "left part of the way back from a failed revision"
	case operation == nil && record.Current != record.Applied:
		return record.Applied + " has not passed its checks"
	case operation == nil:
		return ""
	case operation.Rollback:
		return "rolling back to " + nameOf(operation.Revision)
	case needs(operation) != wire.Permit_PERMIT_UNSPECIFIED:
		return "waiting for its turn to " + operation.Actions.String()
	case operation.Stage == journal.Rebooting:
		return "rebooting"
	case operation.Stage == journal.Joining:
		return "waiting for the join"
	case operation.Stage == journal.Checking:
		return "checking"
	default:
		return "applying"
	}
}
