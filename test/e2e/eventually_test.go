//go:build e2e

package e2e_test

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// try keeps its failures from the test.
type try struct {
	reporter

	failures *assert.CollectT
}

func (t try) Errorf(format string, arguments ...any) { t.failures.Errorf(format, arguments...) }
func (t try) FailNow()                               { t.failures.FailNow() }

// tryLab is a lab that reports to a try. In a step, the variable lab hides the name of its type.
type tryLab = lab

// eventually repeats a check until it passes. The check must use the lab that it is given, whose helpers fail only that try.
func (l lab) eventually(interval time.Duration, check func(t *assert.CollectT, lab tryLab)) {
	l.t.Helper()

	require.EventuallyWithT(l.t, func(t *assert.CollectT) {
		// A panic on this goroutine would end the process before the lab is taken down.
		assert.NotPanics(t, func() { check(t, lab{Hostler: l.Hostler, t: try{reporter: l.t, failures: t}}) })
	}, patience, interval)
}

// until repeats a command until it succeeds and prints a text.
func (l lab) until(text string, arguments ...string) {
	l.t.Helper()

	l.eventually(tick, func(t *assert.CollectT, lab tryLab) { assert.Contains(t, lab.must(arguments...), text) })
}
