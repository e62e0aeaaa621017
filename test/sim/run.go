package sim

import (
	"fmt"
	"io"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/core"
	"hostler.dev/hostler/test/sim/timeline"
)

const (
	// healingLimit is long enough for the longest back-off of a failed join, twice.
	healingLimit = 90 * time.Minute
	// lull is how long nothing must be written before the world counts as settled.
	lull = 2 * time.Minute
	// silence is how long it must then stay so.
	silence = 20 * time.Minute
	// attention is how often the operator looks.
	attention = 20 * time.Second
)

// Faults returns all that can strike a run.
func Faults() []Fault { return slices.Concat(failures, changes) }

// Result is what became of a seed.
type Result struct {
	Seed    uint64
	Err     error
	Reached Tally
	Steps   int
	Elapsed time.Duration
}

// Run makes a world of a seed, lets faults strike it for a while, and requires it to heal. The trace may be nil.
func Run(seed uint64, trace io.Writer) Result {
	w := NewWorld(seed, trace)
	defer w.Close()

	w.Pace.Delay = timeline.Pick(w.Dice, 100*time.Millisecond, time.Second, 2*time.Second, 3*time.Second)
	w.Pace.PollLateness = timeline.Pick(w.Dice, 20*time.Second, time.Minute)

	w.populate()
	w.rage()
	w.Calm()
	w.Heal()
	w.StaySilent()

	for _, cluster := range w.clusters {
		if cluster.Lost() {
			w.Reached.add(quorumDestroyed)
		}
	}

	return Result{Seed: seed, Err: w.Err(), Reached: w.Reached, Steps: w.Steps(), Elapsed: w.Elapsed()}
}

func (w *World) populate() {
	plans := []Plan{w.somePlan()}
	if w.Chance(0.12) {
		plans = append(plans, w.smallPlan())
	}

	hosts := timeline.Pick[int32](w.Dice, -1, 0, 0, 1, 1, 2, 2)
	for _, plan := range plans {
		hosts += plan.ControlPlanes + plan.Workers
	}

	for range hosts {
		w.Enrol(w.someZone())
	}

	for _, plan := range plans {
		w.Run(w.Upto(10*time.Second), nil)
		w.CreateCluster(plan)
	}
}

func (w *World) somePlan() Plan {
	if w.Chance(0.15) {
		return w.smallPlan()
	}

	return Plan{
		ControlPlanes: timeline.Pick[int32](w.Dice, 3, 3, 3, 3, 3, 3, 5), Workers: timeline.Pick[int32](w.Dice, 0, 0, 0, 1, 2, 3),
		Endpoint: timeline.Pick(w.Dice, VirtualIP, VirtualIP, Balancer), RepairWorkers: w.Chance(0.7),
	}
}

func (w *World) smallPlan() Plan {
	return Plan{ControlPlanes: 1, Workers: w.Int32N(3), Endpoint: timeline.Pick(w.Dice, VirtualIP, Balancer, Direct), RepairWorkers: w.Chance(0.7)}
}

// rage has faults come in bursts and after pauses, so that they meet both each other and the healing of the one before.
func (w *World) rage() {
	var urn []Fault
	for _, fault := range Faults() {
		urn = append(urn, slices.Repeat([]Fault{fault}, fault.Weight)...)
	}

	if w.Chance(0.5) {
		w.Run(2*time.Minute, nil)
	}

	w.Weather, w.reckless = w.someWeather(), w.Chance(0.2)
	w.Logf("fault", "the weather is %+v", w.Weather)

	for left := 2 + w.IntN(5); left > 0 && w.Err() == nil; left-- {
		w.Run(timeline.Pick(w.Dice, w.Upto(10*time.Second), w.Between(0, time.Minute), w.Between(0, 4*time.Minute)), nil)

		fault := timeline.Pick(w.Dice, urn...)
		if w.Logf("fault", "%s", fault.Name); fault.Strike(w) {
			w.Reached.add(fault.Name)
		}
	}

	w.Run(w.Between(0, 5*time.Minute), nil)
}

// Calm ends all faults but the death of the hosts that are gone for good.
func (w *World) Calm() {
	w.Logf("fault", "the faults stop")
	w.storm.Kill()
	w.Weather, w.Fleet.Sluggishness = Weather{}, 0

	w.StartServer(func(string) time.Duration { return 0 })
	w.server.cache.Resume()

	for _, host := range w.Fleet.Hosts {
		host.DrainBlocked = false
		host.SetIsolated(false)
		host.SetCutOff(false)
		host.SetPower(!w.gone[host])
		w.agents[host].Revive()
	}

	for _, cluster := range w.clusters {
		cluster.SetPaused(false)
	}
}

// Heal runs, with the operator's help, until every spec is reached and writes have stopped.
func (w *World) Heal() {
	for began := w.Elapsed(); w.Err() == nil; w.Run(attention, nil) {
		w.attend(w.Elapsed() - began)

		needed := lull + w.Pace.PollLateness
		if slices.ContainsFunc(w.clusters, (*Cluster).Lost) {
			// Cluster API takes this long to admit that it cannot see the Nodes.
			needed += core.BlindGrace
		}

		switch unmet, late := w.Unmet(), w.Elapsed()-began > healingLimit; {
		case unmet == nil && w.Elapsed()-max(w.lastWriteAt, began) >= needed && !w.awaitsOperator():
			return
		case unmet == nil && late:
			w.Fail(fmt.Errorf("writes stop: the spec is reached, and %s", w.describeLastWrite()))
		case late:
			w.Fail(fmt.Errorf("the spec is reached: %s after the last fault, %w", healingLimit, unmet))
		}
	}
}

// StaySilent requires that a settled world gets no request to write, not even one that would change nothing.
func (w *World) StaySilent() {
	began := w.Elapsed()
	w.Pace.PollLateness = 5 * time.Minute

	if w.Run(silence, func() bool { return w.lastWriteAt > began }) {
		w.Fail(fmt.Errorf("writes stop: after a lull, %s", w.describeLastWrite()))
	}

	if err := w.Unmet(); err != nil {
		w.Fail(fmt.Errorf("the spec stays reached: %w", err))
	}
}

// noteWrite asks only the ControlPlanes to be silent once a quorum is destroyed, since joins then fail and are retried for good.
func (w *World) noteWrite(actor string, object client.Object) {
	_, controlPlane := object.(*v1alpha1.ControlPlane)
	if controlPlane || actor == w.operator.Actor || w.storm.Alive() || !slices.ContainsFunc(w.clusters, (*Cluster).Lost) {
		w.lastWriter, w.lastWritten, w.lastWriteAt = actor, object, w.Elapsed()
	}
}

func (w *World) describeLastWrite() string {
	return w.lastWriter + " writes " + w.Store.Name(w.lastWritten)
}
