package manager

import (
	"fmt"
	"slices"

	"github.com/go-logr/logr"
)

// sink puts a controller's log in the trace.
type sink struct {
	manager *Manager
	actor   string
	values  []any
}

func (sink) Init(logr.RuntimeInfo) {}

func (sink) Enabled(level int) bool { return level == 0 }

func (s sink) WithName(string) logr.LogSink { return s }

func (s sink) WithValues(values ...any) logr.LogSink {
	s.values = slices.Concat(s.values, values)

	return s
}

func (s sink) Error(err error, message string, values ...any) {
	s.Info(0, message, append(values, "error", err)...)
}

func (s sink) Info(_ int, message string, values ...any) {
	s.manager.Logged(message)

	if !s.manager.Loop.Tracing() {
		return
	}

	for pair := range slices.Chunk(slices.Concat(s.values, values), 2) {
		message += fmt.Sprintf(", %v: %v", pair[0], pair[len(pair)-1])
	}

	s.manager.Loop.Logf(s.actor, "logs: %s", message)
}
