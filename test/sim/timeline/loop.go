// Package timeline runs everything in a simulation, one step at a time, on a virtual clock.
//
// Only one actor ever runs, and all chance comes from one seed, so a run repeats exactly.
package timeline

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// Epoch is when every run starts. It is long ago, so that a time from the machine's own clock stands out.
var Epoch = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

// maxSteps ends a run in which actors wake each other without end.
const maxSteps = 2_000_000

// Loop is the clock, and the queue of what is to happen.
type Loop struct {
	Dice

	// AfterStep is called whenever an actor has given way.
	AfterStep func()

	now     time.Duration
	queue   queue
	steps   int
	trace   io.Writer
	failure error

	current       *runner
	runners, idle []*runner
}

// New returns a loop that writes its trace to trace, unless that is nil.
func New(seed uint64, trace io.Writer) *Loop {
	return &Loop{Dice: Dice{rand.New(rand.NewPCG(seed, 0x686f73746c6572))}, AfterStep: func() {}, trace: trace}
}

// Now implements clock.PassiveClock.
func (l *Loop) Now() time.Time { return Epoch.Add(l.now) }

// Since implements clock.PassiveClock.
func (l *Loop) Since(then time.Time) time.Duration { return l.Now().Sub(then) }

// Elapsed returns the time since the run began.
func (l *Loop) Elapsed() time.Duration { return l.now }

// Steps returns how many steps have run.
func (l *Loop) Steps() int { return l.steps }

// After runs a step later, whatever process dies in between.
func (l *Loop) After(delay time.Duration, step func()) { l.queue.push(l.now+max(delay, 0), step) }

// Run takes steps until done, which may be nil, or a failure, or for limit at most. It reports whether done ended it.
func (l *Loop) Run(limit time.Duration, done func() bool) bool {
	for end := l.now + limit; l.failure == nil; {
		if done != nil && done() {
			return true
		}

		if len(l.queue.entries) == 0 || l.queue.entries[0].at > end {
			l.now = end

			break
		}

		next := l.queue.pop()
		l.now = next.at
		next.step()
		l.AfterStep()

		if l.steps++; l.steps > maxSteps {
			l.Fail(fmt.Errorf("the actors have not come to rest after %d steps", maxSteps))
		}
	}

	return false
}

// Fail ends the run. Only the first failure counts.
func (l *Loop) Fail(err error) {
	if l.failure == nil && err != nil {
		l.failure = err
		l.Logf("FAILURE", "%v", err)
	}
}

// Err returns the failure that ended the run.
func (l *Loop) Err() error { return l.failure }

// Tracing reports whether a line for the trace is worth making.
func (l *Loop) Tracing() bool { return l.trace != nil }

// Logf adds a line to the trace.
func (l *Loop) Logf(actor, format string, arguments ...any) {
	if l.trace != nil {
		_, _ = fmt.Fprintf(l.trace, "%s  %-13s %s\n", l.Now().Format("15:04:05.000"), actor, fmt.Sprintf(format, arguments...))
	}
}
