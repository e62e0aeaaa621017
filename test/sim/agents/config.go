package agents

import (
	"context"
	"time"

	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/fleet"
)

// Repeat hands the agent every assignment that it has ever had once more, in any order.
func (a *Agent) Repeat() {
	if a.run != nil && a.run.session != nil {
		for _, index := range a.Loop.Perm(len(a.told)) {
			a.run.deliver(a.run.session, a.told[index])
		}
	}
}

func (r *run) reachServer(context.Context) error {
	if r.Gateway() != nil && r.Host.ReachesServer() {
		return nil
	}

	r.Host.Unlucky = r.Host.Unlucky || !r.Host.Settings.Active.Has(fleet.CutsOff)

	return errNoServer
}

// say lets the invariants see each state of the configuration, even one that is over before a report is sent.
func (r *run) say() {
	record, report := r.journal.Read(), &wire.Report{}
	if record.Claim == nil || record.Claim.Ending() {
		r.Host.Say(fleet.Standing{})

		return
	}

	r.logic.Describe(report, record)

	config := report.GetConfig()
	r.Host.Say(fleet.Standing{
		ClaimID: config.GetClaimId(), OrderID: config.GetOrderId(), Current: config.GetCurrent(), Desired: config.GetDesired(),
		Reboot: record.Claim.Config.Order.Reboot, Rebooted: config.GetRebooted(), State: config.GetState(), Failed: config.GetFailure() != "",
	})
}

// pollConfig spaces out the steps that find the same as the last, and ends the look for drift where there can be nothing new.
func (r *run) pollConfig(decision work.Decision) {
	quiet := r.Host.QuietFor()

	switch {
	case decision.Idle && len(r.Host.Settings.Tampered) == 0:
		r.retrying = false
	case decision.Idle && quiet > dampedAfter:
	default:
		r.worker.Wake(max(decision.After, min(quiet/4, time.Minute)))
	}
}
