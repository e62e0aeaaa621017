package agent

import (
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/agent/apiserver"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/logic"
	"hostler.dev/hostler/internal/agent/update"
	"hostler.dev/hostler/internal/agent/upkeep"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/version"
	"hostler.dev/hostler/internal/wire"
)

// reporter describes the host. One goroutine at a time may use it.
type reporter struct {
	journal   *journal.Store
	logic     *logic.Logic
	upkeep    *upkeep.Upkeep
	updater   *update.Updater
	inspector inspect.Inspector
	log       *worklog.Log
	api       *apiserver.Client

	// findings were made while the journal was record, at revision.
	findings *wire.Report
	record   journal.Journal
	revision uint64
}

// Report implements attach.Reporter.
func (r *reporter) Report(fresh bool) *wire.Report {
	// Findings count only if the journal stood still around them. So a release is never confirmed beside
	// problems from before it, and what a claim has just installed is never taken for someone else's.
	for fresh = fresh || r.findings == nil; fresh || r.revision != r.journal.Revision(); fresh = false {
		r.revision = r.journal.Revision()
		r.record = r.journal.Read()
		r.findings = &wire.Report{
			Hardware: r.inspector.Hardware(),
			Facts:    r.inspector.Facts(),
			Problems: r.inspector.Problems(r.record.Claim),
		}
	}

	report := proto.CloneOf(r.findings)
	report.Protocol = wire.Protocol
	report.AgentVersion = version.String()
	r.logic.Describe(report, r.record)
	r.upkeep.Describe(report.GetMember())
	r.updater.Describe(report)
	report.Log = new(r.log.String())

	return report
}
