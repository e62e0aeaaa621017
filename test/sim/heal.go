package sim

import (
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/core"
	"hostler.dev/hostler/test/sim/fleet"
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

// Calm ends all faults but the death of the hosts that are gone for good, and AWS's lack of capacity, which takes its own time.
func (w *World) Calm() {
	w.Logf("fault", "the faults stop")
	w.storm.Kill()
	w.Weather, w.Fleet.Sluggishness, w.fatalPoint = Weather{}, 0, ""

	w.StartServer(func(string) time.Duration { return 0 })
	w.server.cache.Resume()
	w.server.lookout.Freeze(0)
	w.AWS.Allow()

	for _, host := range w.Fleet.Hosts {
		host.DrainBlocked = false
		host.SetIsolated(false)
		host.SetCutOff(false)
		w.restore(host)
		w.agents[host].Revive()
	}

	for _, cluster := range w.clusters {
		cluster.SetPaused(false)
		cluster.mend()
		cluster.ease()
	}
}

// Heal runs, with the operator's help, until every spec is reached and writes have stopped.
func (w *World) Heal() {
	var strandedAt time.Duration

	for began := w.Elapsed(); w.Err() == nil; w.Run(attention, nil) {
		w.attend(w.Elapsed() - began)
		w.checkDeadlines()
		w.checkShortages()

		needed := lull + w.Pace.PollLateness
		if slices.ContainsFunc(w.clusters, (*Cluster).Lost) {
			// Cluster API takes this long to admit that it cannot see the Nodes.
			needed += core.BlindGrace
		}

		if slices.ContainsFunc(w.Fleet.Clusters, (*fleet.Cluster).Stranded) {
			strandedAt = w.Elapsed()
		}

		switch unmet, late := w.Unmet(), w.Elapsed()-began > healingLimit; {
		case unmet == nil && w.Elapsed()-max(w.lastWriteAt, began, strandedAt) >= needed && !w.awaitsOperator():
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

	if w.lastChangeAt > began && !slices.ContainsFunc(w.clusters, (*Cluster).Lost) {
		w.Fail(fmt.Errorf("writes stop: after a lull, %s %s", w.lastChange.Host.Name, w.lastChange.Deed))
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

func (w *World) noteAct(act fleet.Act) {
	if act.Deed != fleet.TakesIP && w.Record(act.Host) != nil {
		w.lastChange, w.lastChangeAt = act, w.Elapsed()
	}
}

func (w *World) describeLastWrite() string {
	if w.lastWritten == nil {
		return "the server calls " + w.lastWriter
	}

	return w.lastWriter + " writes " + w.Store.Name(w.lastWritten)
}
