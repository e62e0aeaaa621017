package timeline

import "time"

// Process is a group of steps and tasks that die together.
type Process struct {
	loop *Loop
	dead bool
}

// NewProcess starts a process.
func (l *Loop) NewProcess() *Process { return &Process{loop: l} }

// Kill drops all that the process was to do.
func (p *Process) Kill() { p.dead = true }

// Alive reports whether the process exists and has not been killed.
func (p *Process) Alive() bool { return p != nil && !p.dead }

// After runs a step later, if the process is still alive.
func (p *Process) After(delay time.Duration, step func()) {
	p.loop.After(delay, func() {
		if !p.dead {
			step()
		}
	})
}

// Routine is work that is woken again and again, like an item in a controller's queue. It never runs
// twice at once, and of several calls to Wake only the earliest counts.
type Routine struct {
	process *Process
	ring    func()

	due              time.Duration
	pending, running bool
}

// Routine returns a routine whose work is a task, and so may Wait.
func (p *Process) Routine(work func()) *Routine {
	routine := &Routine{process: p}
	task := func() { routine.run(work) }

	routine.ring = func() {
		if routine.ready() {
			p.loop.start(p, task)
		}
	}

	return routine
}

// Alarm returns a routine whose work is one step, which is cheaper.
func (p *Process) Alarm(work func()) *Routine {
	routine := &Routine{process: p}

	routine.ring = func() {
		if routine.ready() {
			routine.run(work)
		}
	}

	return routine
}

// Wake has the work begin within a delay, or else as soon as the run before has ended.
func (r *Routine) Wake(delay time.Duration) {
	loop := r.process.loop

	if due := loop.now + max(delay, 0); !r.pending || due < r.due {
		r.due, r.pending = due, true

		if !r.running {
			loop.After(delay, r.ring)
		}
	}
}

func (r *Routine) ready() bool {
	return r.pending && !r.running && !r.process.dead && r.due <= r.process.loop.now
}

func (r *Routine) run(work func()) {
	r.pending, r.running = false, true
	work()
	r.running = false

	if loop := r.process.loop; r.pending {
		loop.After(r.due-loop.now, r.ring)
	}
}
