// Package agents runs the real logic of hostler-agent on modelled hosts, and models the gateway that they dial.
package agents

import (
	"context"
	"slices"
	"strconv"
	"time"

	"hostler.dev/hostler/internal/agent/clearance"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/logic"
	"hostler.dev/hostler/internal/agent/work"
	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/timeline"
)

// dampedAfter is longer than a Keeper takes to report what it sees. Until something changes, it could then only repeat itself.
const dampedAfter = 5 * time.Second

// Agent is hostler-agent.service on one host. systemd starts it at boot, and again when it dies.
type Agent struct {
	Host   *fleet.Host
	HostID string
	Loop   *timeline.Loop
	// Gateway returns the one that listens, or nil.
	Gateway func() *Gateway
	// Dies is asked after each write to the journal, and each step on the host.
	Dies func(*Agent) bool

	boot    int
	service *timeline.Process
	run     *run
	told    []*wire.Assignment
}

// run is one process of the agent.
type run struct {
	*Agent

	process *timeline.Process
	journal *journal.Store
	logic   *logic.Logic

	worker, keeper, elector, reporter, receiver, uploader *timeline.Routine
	// uploaded is the last attempt at a snapshot to which the gateway has answered.
	uploaded string
	// retrying says that the worker waits for something other than an order.
	retrying, looked bool
	// looks are when the keeper's steps ended, of those since its cluster last changed.
	looks []time.Duration
	link
}

// Start enables the service.
func (a *Agent) Start() {
	a.Host.OnChange = a.notice
	a.notice()
}

// Kill ends the agent's process, and has it started again after a while.
func (a *Agent) Kill(downFor time.Duration) {
	if a.run == nil {
		return
	}

	a.Loop.Logf("fault", "the agent of %s dies", a.Host.Name)
	a.stop()
	a.Host.Touch()
	a.service.After(downFor, a.start)
}

// Revive cuts short the time for which Kill keeps the agent down.
func (a *Agent) Revive() {
	if a.service.Alive() {
		a.service.After(time.Second, a.start)
	}
}

func (a *Agent) stop() {
	if ended := a.run; ended != nil {
		a.run = nil
		ended.process.Kill()
		ended.hangUp()
	}
}

// notice is called whenever the host or its cluster has changed.
func (a *Agent) notice() {
	switch {
	case !a.Host.Up() && a.service.Alive():
		a.service.Kill()
		a.stop()
	case a.Host.Up() && a.boot != a.Host.Boot:
		a.boot, a.service = a.Host.Boot, a.Loop.NewProcess()
		a.service.After(a.Loop.Between(time.Second, 5*time.Second), a.start)
	case a.run != nil:
		a.run.notice()
	}
}

func (a *Agent) start() {
	if a.run != nil {
		return
	}

	fresh := &run{Agent: a, process: a.Loop.NewProcess()}
	fresh.worker, fresh.keeper, fresh.elector = fresh.process.Routine(fresh.work), fresh.process.Routine(fresh.keep), fresh.process.Routine(fresh.elect)
	fresh.reporter, fresh.receiver = fresh.process.Alarm(fresh.report), fresh.process.Routine(fresh.receive)
	fresh.uploader = fresh.process.Routine(fresh.upload)

	var err error
	if fresh.journal, err = journal.Open(disk{fresh}, fresh.wakeAll); err != nil {
		a.Loop.Fail(err)

		return
	}

	hands := fleet.Work{Host: a.Host, Acted: fresh.mayDie, Download: fresh.download, Claim: func() *journal.Claim { return fresh.journal.Read().Claim }}
	fresh.logic = logic.New(logic.Config{
		HostID: a.HostID, NodeName: a.Host.Name, BootID: strconv.Itoa(a.boot), Journal: fresh.journal,
		Host: hands, Mechanic: fleet.Mechanic{Work: hands}, Etcd: fleet.Etcd{Host: a.Host}, API: fleet.API{Host: a.Host},
		Network: fleet.Interfaces{Host: a.Host}, Log: log{a}, Now: a.Host.Now, Changed: fresh.changed,
		Managed: fleet.Managed{Work: hands}, Shelf: fleet.Shelf{Work: hands}, ReachServer: fresh.reachServer,
	})

	if gate := (fleet.Gate{Host: a.Host}); !gate.IsOpen() {
		fresh.watch(gate)
	}

	a.run = fresh
	fresh.say()
	a.Host.Touch()
	fresh.wakeAll()
}

// watch runs the sentry until the gate is open.
func (r *run) watch(gate fleet.Gate) {
	sentry := clearance.Sentry{
		Gate: gate, Journal: r.journal, Assignment: r.logic.Worker.Assignment,
		Superseded: gate.Superseded, Supersede: r.logic.Worker.Supersede, Print: log{r.Agent}.Print,
	}

	r.process.Routine(func() {
		for wait := time.Millisecond; wait > 0 && !gate.IsOpen(); r.Loop.Wait(wait) {
			wait = sentry.Step(context.Background())
		}
	}).Wake(0)
}

func (r *run) mayDie() {
	if r.Dies(r.Agent) {
		r.Kill(r.Loop.Between(time.Second, 5*time.Second))
	}

	r.Loop.ExitIfKilled()
}

func (r *run) wakeAll() {
	for _, part := range []*timeline.Routine{r.worker, r.keeper, r.elector} {
		part.Wake(r.Loop.Between(0, 5*time.Millisecond))
	}

	r.changed()
}

// notice has the parts that rest take up their polls again, from any point of the interval.
func (r *run) notice() {
	if r.session != nil && !r.Host.ReachesServer() {
		r.hangUp()
	}

	if r.session == nil {
		r.redial()
	}

	if r.retrying || len(r.Host.Settings.Tampered) > 0 {
		r.worker.Wake(time.Second)
	}

	if install := r.Host.Install; install != nil && install.Settings != "" {
		r.keeper.Wake(r.Loop.Between(200*time.Millisecond, time.Second))
		r.elector.Wake(r.Loop.Between(100*time.Millisecond, 500*time.Millisecond))
	}
}

func (r *run) work() {
	decision, err := r.logic.Worker.Step(context.Background())
	r.Loop.Fail(err)

	if decision.Action != work.Wait || r.Host.Settings.Standing.State != wire.ConfigReport_STATE_DONE || len(r.Host.Settings.Tampered) > 0 {
		r.say()
	}

	// A refusal to leave is tried again every second, with the same result while nothing changes.
	switch r.retrying = decision.After > 0; {
	case decision.Action != work.Wait:
		r.worker.Wake(time.Millisecond)
	case r.retrying && decision.Configurable:
		r.pollConfig(decision)
	case r.retrying && r.Host.QuietFor() > dampedAfter:
		r.worker.Wake(max(decision.After, time.Minute))
	case r.retrying:
		r.worker.Wake(decision.After)
	}

	r.changed()
}

func (r *run) keep() {
	if wait := r.logic.Keeper.Step(context.Background()); wait > 0 && (!r.damped() || r.removing()) {
		r.keeper.Wake(max(wait, r.Host.QuietFor()/2))
	}

	if !r.looked {
		r.looked = true
		r.redial()
	}
}

// damped notes a step, and reports whether the keeper has seen enough to report the last change. Slow looks make that take longer.
func (r *run) damped() bool {
	const looks, span = 3, 2 * time.Second

	now, quiet := r.Loop.Elapsed(), r.Host.QuietFor()
	r.looks = append(slices.DeleteFunc(r.looks, func(ended time.Duration) bool { return ended < now-quiet }), now)

	return quiet >= dampedAfter && len(r.looks) >= looks && now-r.looks[0] >= span
}

// removing reports whether the keeper has an order that it has yet to carry out.
func (r *run) removing() bool {
	removal := r.logic.Worker.Assignment().GetNode().GetMember().GetRemoval()

	return removal != nil && r.sent.GetMember().GetConfirmedRemoval() != removal.GetId()
}

func (r *run) elect() {
	if wait := r.logic.Elector.Step(context.Background()); wait > 0 && !r.Host.ElectionRests() {
		r.elector.Wake(wait)
	}
}

// disk lets the agent die with a write on the disk, of which its process has not heard.
type disk struct{ run *run }

func (d disk) Read(name string) ([]byte, error) { return d.run.Host.Read(name) }

func (d disk) Write(name string, content []byte) error {
	defer d.run.mayDie()

	return d.run.Host.Write(name, content)
}

type log struct{ agent *Agent }

func (l log) Print(text string) { l.agent.Loop.Logf(l.agent.Host.Name, "logs: %s", text) }
func (log) Step() string        { return "" }
func (log) End()                {}
