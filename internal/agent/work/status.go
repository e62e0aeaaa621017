package work

import (
	"cmp"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

var reportedPhases = map[journal.Phase]wire.Work_Phase{
	journal.Installing:    wire.Work_PHASE_INSTALLING,
	journal.Installed:     wire.Work_PHASE_INSTALLED,
	journal.Bootstrapping: wire.Work_PHASE_BOOTSTRAPPING,
	journal.Bootstrapped:  wire.Work_PHASE_BOOTSTRAPPED,
	journal.Quarantined:   wire.Work_PHASE_QUARANTINED,
	journal.Releasing:     wire.Work_PHASE_RELEASING,
}

// Status describes a claim for a report. It is nil for no claim.
func (w *Worker) Status(claim *journal.Claim) *wire.Work {
	if claim == nil {
		return nil
	}

	w.mutex.Lock()
	snapshot := Snapshot{Claim: claim, Assignment: w.assignment, BootID: w.config.BootID}
	refusal := w.refusal
	w.mutex.Unlock()

	// The decision comes first: the log still names the last step for a moment after the phase has ended.
	decision := Decide(snapshot, w.config.Now())

	step := decision.Reason
	if decision.Action != Wait {
		step = cmp.Or(refusal, w.config.Log.Step())
	}

	phase := claim.Phase
	if phase == journal.Quarantining {
		phase = claim.Reached
	}

	return &wire.Work{
		ClaimId:        claim.ID,
		Phase:          reportedPhases[phase],
		Step:           step,
		Failure:        claim.Failure.Reason,
		FailedAttempts: claim.Failure.Attempts,
		Stuck:          claim.Stuck(),
		Software:       softwareOf(claim),
	}
}
