package member

import "time"

// A failure counts once it has been seen this often in a row, and for longer than an election in etcd takes.
const (
	patienceLooks = 3
	patienceTime  = 2 * time.Second
)

// damper passes good news on at once, and bad news when it has lasted. What was never good is bad at once.
type damper struct {
	good bool
	// reason is the failure on show. Another replaces it only by lasting too.
	reason string

	failures int
	since    time.Time

	latest  string
	repeats int
}

func (d *damper) pass() {
	*d = damper{good: true}
}

func (d *damper) fail(reason string, now time.Time) {
	if d.failures == 0 {
		d.since = now
	}

	if reason != d.latest {
		d.latest, d.repeats = reason, 0
	}

	d.failures++
	d.repeats++

	if d.failures >= patienceLooks && now.Sub(d.since) >= patienceTime {
		d.good = false
	}

	if !d.good && (d.reason == "" || d.repeats >= patienceLooks) {
		d.reason = reason
	}
}

func (d *damper) note(good bool, now time.Time) {
	if good {
		d.pass()
	} else {
		d.fail("", now)
	}
}
