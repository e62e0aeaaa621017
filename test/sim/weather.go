package sim

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"hostler.dev/hostler/test/sim/agents"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Weather holds the chances of the faults that can strike at any step. The zero value has none.
type Weather struct {
	// BadRequest is for each request to the API.
	BadRequest float64
	// ServerDeath and CacheStall are for each write by the server.
	ServerDeath, CacheStall float64
	// AgentDeath is for each write to a journal, and each step on a host.
	AgentDeath float64
	// FailedWork is for each point at which work on a host can fail.
	FailedWork float64
	// PowerCut is for each time that a host has written files, and has yet to activate them.
	PowerCut float64
	// BadCall is for each call to AWS. LongLag and Dud are for each instance: it is long unknown, or it never boots.
	BadCall, LongLag, Dud float64
}

// someWeather leaves each fault out of half of the runs. One that is always there would keep runs from ever getting far.
func (w *World) someWeather() Weather {
	some := func(chances ...float64) float64 {
		if w.Chance(0.5) {
			return 0
		}

		return timeline.Pick(w.Dice, chances...)
	}

	w.Fleet.Sluggishness = some(0.01, 0.05)

	return Weather{
		BadRequest: some(0.01, 0.04, 0.1), ServerDeath: some(0.002, 0.008), CacheStall: some(0.01, 0.04),
		AgentDeath: some(0.01, 0.04), FailedWork: some(0.03, 0.12), PowerCut: some(0.05, 0.15),
		BadCall: some(0.1, 0.3), LongLag: some(0.3, 0.9), Dud: some(0.05, 0.15),
	}
}

// Refuse has all of an actor's requests fail for a while.
func (w *World) Refuse(actor string, duration time.Duration) {
	w.refusedUntil[actor] = w.Elapsed() + duration
}

func (w *World) fate(request store.Request) store.Fate {
	if request.Object != nil {
		w.noteWrite(request.Actor, request.Object)
	}

	if w.Elapsed() < w.refusedUntil[request.Actor] {
		return store.Fails
	}

	if !w.Chance(w.Weather.BadRequest) {
		return store.Succeeds
	}

	fate := timeline.Pick(w.Dice, store.Fails, store.Crawls, store.LosesReply, store.LandsLate)
	w.Reached.add("a request " + string(fate))

	// A writer that is in doubt, with a cache that does not show its write, is where most guards are needed.
	if request.Object != nil && fate != store.Crawls && w.Chance(0.3) {
		w.StallCache(request.Object, w.Upto(time.Minute), w.Chance(0.5))
	}

	return fate
}

func (w *World) afterWrite(change store.Change) {
	if _, lease := change.Object().(*coordinationv1.Lease); lease {
		return
	}

	w.noteWrite(change.Actor, change.Object())

	switch {
	case change.Actor == w.operator.Actor || !w.ServerRuns():
	case w.Chance(w.Weather.ServerDeath):
		w.CrashServer()
	case storesLaunch(change) && w.Chance(10*w.Weather.CacheStall):
		// The sweep then sees an instance for which its cache has no machine.
		w.StallCache(change.Object(), w.Between(time.Minute, 6*time.Minute), false)
	case w.Chance(w.Weather.CacheStall):
		w.StallCache(change.Object(), w.Upto(2*time.Minute), w.Chance(0.5))
	}
}

// CrashServer has the next server start with some of its caches behind.
func (w *World) CrashServer() {
	w.Reached.add(serverDied)
	w.KillServer()

	w.storm.After(w.Upto(90*time.Second), func() {
		w.StartServer(func(kind string) time.Duration {
			if !w.Chance(0.15) {
				return 0
			}

			behind := w.Upto(3 * time.Minute)
			w.Logf("fault", "the cache of %s starts %s behind", kind, behind.Round(time.Millisecond))

			return behind
		})
	})
}

func (w *World) agentDies(*agents.Agent) bool {
	dies := w.Chance(w.Weather.AgentDeath)
	if dies {
		w.Reached.add(agentDied)
	}

	return dies
}

func (w *World) trouble(host *fleet.Host, point fleet.Point) bool {
	fails := w.diesAt(host, point) || w.Chance(w.Weather.FailedWork)
	if fails {
		w.Reached.add(failedAt(point))
	}

	return fails
}

func failedAt(point fleet.Point) string { return fmt.Sprint("work fails ", point) }
