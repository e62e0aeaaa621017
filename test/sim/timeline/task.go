package timeline

import (
	"fmt"
	"iter"
	"runtime/debug"
	"time"
)

// killed unwinds a task whose process has died.
type killed struct{}

// runner is a coroutine that runs one task after another, since a new one would have to grow its stack again.
type runner struct {
	process *Process
	task    func()

	resume, stop func()
	yield        func(struct{}) bool
}

// start runs a task until it first waits.
func (l *Loop) start(process *Process, task func()) {
	if len(l.idle) == 0 {
		l.idle = append(l.idle, l.newRunner())
	}

	free := l.idle[len(l.idle)-1]
	l.idle = l.idle[:len(l.idle)-1]
	free.process, free.task = process, task
	free.resume()
}

func (l *Loop) newRunner() *runner {
	fresh := &runner{}

	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		for fresh.yield = yield; ; {
			l.guard(fresh.task)
			l.idle = append(l.idle, fresh)

			if !yield(struct{}{}) {
				return
			}
		}
	})

	fresh.stop, fresh.resume = stop, func() {
		l.current = fresh
		next()
		l.current = nil
	}
	l.runners = append(l.runners, fresh)

	return fresh
}

func (l *Loop) guard(task func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != (killed{}) {
			l.Fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()

	task()
}

// InTask reports whether the caller may Wait.
func (l *Loop) InTask() bool { return l.current != nil }

// Wait lets other actors run for a while. Only a task may call it, and never with a lock held. It
// does not return if the task's process has died.
func (l *Loop) Wait(delay time.Duration) {
	self := l.current

	l.ExitIfKilled()
	l.After(delay, self.resume)

	if !self.yield(struct{}{}) {
		panic(killed{})
	}

	l.ExitIfKilled()
}

// ExitIfKilled ends the calling task if its process has died.
func (l *Loop) ExitIfKilled() {
	if l.current != nil && l.current.process.dead {
		panic(killed{})
	}
}

// Close ends all tasks.
func (l *Loop) Close() {
	l.trace = nil

	for _, runner := range l.runners {
		l.current, runner.process.dead = runner, true
		runner.stop()
	}
}
