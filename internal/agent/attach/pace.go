package attach

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"hostler.dev/hostler/internal/wire"
)

const (
	// progressInterval spaces reports of mere progress, since each costs the server API writes.
	progressInterval = time.Second
	inspectInterval  = 10 * time.Second
	// maxSilence is checked once per inspectInterval, and so keeps the gap between reports under a minute.
	maxSilence = time.Minute - inspectInterval - time.Second
	clockJump  = 2 * time.Second
)

// sendReports sends the whole state, and then again whenever it is worth it, until sending fails or ctx ends.
func (c *Connection) sendReports(ctx context.Context, send func(*wire.Report) error) error {
	inspections := time.NewTicker(inspectInterval)
	defer inspections.Stop()

	var (
		last              *wire.Report
		sentAt, orderedAt time.Time
		orderID           string
	)

	for fresh := true; ; {
		report, now := c.Reporter.Report(fresh), time.Now()
		trim(report)

		var held <-chan time.Time

		elapsed := now.Sub(sentAt)
		wallElapsed := now.Round(0).Sub(sentAt.Round(0))

		if id := report.GetConfig().GetOrderId(); id != orderID {
			orderID, orderedAt = id, now
		}

		due, wait := pace(last, report, elapsed, wallElapsed)

		// Most orders for a configuration are done in a moment, and then cost the server one report and not two.
		if left := progressInterval - now.Sub(orderedAt); due && last != nil && !urgent(last, report) && left > 0 && !proto.Equal(last, report) {
			due, wait = false, left
		}

		if due {
			if err := send(message(last, report, now)); err != nil {
				return err
			}

			last, sentAt = report, now
		} else if wait > 0 {
			held = time.After(wait)
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-inspections.C:
			fresh = true
		case <-c.Changed:
			fresh = false
		case <-held:
			fresh = false
		}
	}
}

// pace says whether to send next now, or else how long to hold it back. No wait means that there is no news.
func pace(last, next *wire.Report, elapsed, wallElapsed time.Duration) (due bool, wait time.Duration) {
	switch {
	case last == nil || urgent(last, next) || elapsed >= maxSilence || (wallElapsed-elapsed).Abs() >= clockJump:
		return true, 0
	case proto.Equal(last, next):
		return false, 0
	case elapsed >= progressInterval:
		return true, 0
	default:
		return false, progressInterval - elapsed
	}
}

// urgent reports whether something changed on which the server acts.
func urgent(last, next *wire.Report) bool {
	before, after := last.GetWork(), next.GetWork()

	return before.GetClaimId() != after.GetClaimId() ||
		before.GetPhase() != after.GetPhase() ||
		before.GetFailedAttempts() != after.GetFailedAttempts() ||
		before.GetStuck() != after.GetStuck() ||
		!proto.Equal(last.GetMember(), next.GetMember()) ||
		configNews(last.GetConfig(), next.GetConfig()) ||
		last.GetReleasedClaimId() != next.GetReleasedClaimId() ||
		!slices.EqualFunc(last.GetProblems(), next.GetProblems(), func(a, b *wire.Problem) bool { return proto.Equal(a, b) })
}

// configNews leaves out mere work: most of it is over before its report would be due.
func configNews(before, after *wire.ConfigReport) bool {
	working := after.GetState() == wire.ConfigReport_STATE_WORKING && after.GetNeeds() == wire.Permit_PERMIT_UNSPECIFIED && after.GetFailure() == ""

	return before.GetRebooting() != after.GetRebooting() ||
		!working && (before.GetOrderId() != after.GetOrderId() || before.GetState() != after.GetState() || before.GetFailure() != after.GetFailure())
}

// message stamps a report, and leaves out a log that the gateway already has.
func message(last, report *wire.Report, now time.Time) *wire.Report {
	stamped := proto.CloneOf(report)
	stamped.SentAt = timestamppb.New(now)

	if last != nil && last.GetLog() == report.GetLog() {
		stamped.Log = nil
	}

	return stamped
}
