package sim

import (
	"io"
	"slices"
	"time"

	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/timeline"
)

// These are the shares of the runs with node configuration, with autoscaling and with EC2, which cost more.
const configuringShare, scalingShare, rentingShare = 0.35, 0.2, 0.25

// Faults returns all that can strike a run.
func Faults() []Fault {
	return slices.Concat(failures, changes, configChanges, scalingChanges, cloudFaults)
}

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

	w.configuring, w.renting = w.Chance(configuringShare), w.Chance(rentingShare)
	w.scaling = w.Chance(scalingShare) || w.renting && w.Chance(0.4)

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

	if w.configuring {
		plans[0].Workers = timeline.Pick[int32](w.Dice, 0, 1, 2, 3, 3, 5)
	}

	hosts := timeline.Pick[int32](w.Dice, -1, 0, 0, 1, 1, 2, 2)
	if w.scaling {
		// Most of what the autoscaler meets needs no more than one member, and few fixed workers.
		plans[0].ControlPlanes, plans[0].Workers = timeline.Pick[int32](w.Dice, 1, 1, min(plans[0].ControlPlanes, 3)), w.Int32N(2)
		hosts += 2 + w.Int32N(3)
	}

	if w.renting {
		plans[0] = w.rentingPlan(plans[0])
	}

	for _, plan := range plans {
		hosts += plan.hosts()
	}

	for range hosts {
		w.Enrol(w.someZone())
	}

	for _, plan := range plans {
		w.Run(w.Upto(10*time.Second), nil)

		cluster := w.CreateCluster(plan)
		if w.configuring && w.Chance(0.5) {
			cluster.Configure(w.someNeed(), fleet.Sound)
		}

		if w.scaling {
			w.addPools(cluster)
		}

		if w.renting && plan.Endpoint != OnAWS && (!slices.Contains(cluster.scaled, Burst) || w.Chance(0.3)) {
			cluster.Rent(1 + w.Int32N(2))
		}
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
	if w.Chance(0.5) || (w.configuring || w.scaling) && w.Chance(0.8) {
		w.Run(2*time.Minute, nil)
	}

	if w.configuring && w.Chance(0.5) {
		w.changeLimit(w.clusters[0])
	}

	w.Weather, w.reckless = w.someWeather(), w.Chance(0.2)
	w.Logf("fault", "the weather is %+v", w.Weather)

	for left := 2 + w.IntN(5); left > 0 && w.Err() == nil; left-- {
		w.Run(timeline.Pick(w.Dice, w.Upto(10*time.Second), w.Between(0, time.Minute), w.Between(0, 4*time.Minute)), nil)

		for edits := 1 + w.IntN(2); w.scaling && edits > 0; edits-- {
			w.strike(scalingChanges)
			w.Run(w.Upto(2*time.Minute), nil)
		}

		for edits := 1 + w.IntN(2); w.configuring && edits > 0; edits-- {
			w.strike(configChanges)
			w.Run(w.Upto(2*time.Minute), nil)
		}

		for faults := 1 + w.IntN(2); w.renting && faults > 0; faults-- {
			w.strike(cloudFaults)
			w.Run(w.Upto(2*time.Minute), nil)
		}

		if !w.configuring && !w.scaling && !w.renting || w.Chance(0.7) {
			w.strike(slices.Concat(failures, changes))
		}
	}

	w.Run(w.Between(0, 5*time.Minute), nil)
}

func (w *World) strike(faults []Fault) {
	if w.Err() != nil {
		return
	}

	var urn []Fault
	for _, fault := range faults {
		urn = append(urn, slices.Repeat([]Fault{fault}, fault.Weight)...)
	}

	fault := timeline.Pick(w.Dice, urn...)
	if w.Logf("fault", "%s", fault.Name); fault.Strike(w) {
		w.Reached.add(fault.Name)
	}
}
