package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/cli/console"
)

// beside is the target of a figure that is only there to be compared with.
var beside = math.Inf(1)

// figure is one measurement, taken some times over.
type figure struct {
	name, unit string
	target     float64
	// judge turns the samples into the number that is held against the target.
	judge   func([]float64) float64
	samples []float64
}

func (f *figure) add(sample float64) {
	log.Printf("%s: %.2f %s", f.name, sample, f.unit)
	f.samples = append(f.samples, sample)
}

func (f *figure) result() float64 { return f.judge(f.samples) }
func (f *figure) missed() bool    { return f.result() > f.target }

func (f *figure) row() []string {
	target, verdict := fmt.Sprint(f.target), map[bool]string{false: "met", true: "MISSED"}[f.missed()]
	if f.target == beside {
		target, verdict = "-", "-"
	}

	return []string{f.name, fmt.Sprintf("%.2f %s", f.result(), f.unit), target, verdict, strings.Trim(fmt.Sprintf("%.2f", f.samples), "[]")}
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
func worst(samples []float64) float64  { return slices.Max(samples) }

// figures are all that the benchmark takes.
type figures struct {
	all []*figure

	serverReady, serverMemory, serverLoaded, agentSize, agentMemory, demo, idleWrites *figure

	failover, refusals, changeOnHost, changeOnPool, reaction, decision, lookup, idleRequests, awsReads *figure

	create, createByStock, createByScript, createToStock, createToScript, replace, replaceByStock, replaceToStock *figure

	fleetTime, floorTime, smallTime, fleetToFloor, fleetToSmall, fleetMemory, smallMemory, memoryToSmall, fleetWrites *figure

	fleetIdleWrites, fleetIdleLoad, reconnect, reconnectLosses *figure
}

func newFigures() *figures {
	f := new(figures)
	line := func(name, unit string, target float64, judge func([]float64) float64) *figure {
		f.all = append(f.all, &figure{name: name, unit: unit, target: target, judge: judge})

		return f.all[len(f.all)-1]
	}

	f.create = line("create: Hostler (median)", "s", beside, median)
	f.createByStock = line("create: stock Cluster API (median)", "s", beside, median)
	f.createByScript = line("create: a kubeadm script (median)", "s", beside, median)
	f.createToStock = line("create: against stock", "times", 0.5, worst)
	f.createToScript = line("create: against the script", "times", 1, worst)
	f.replace = line("replace: Hostler (median)", "s", beside, median)
	f.replaceByStock = line("replace: stock Cluster API (median)", "s", beside, median)
	f.replaceToStock = line("replace: against stock", "times", 0.6, worst)

	f.fleetTime = line("fleet: all hosts run", "s", beside, worst)
	f.floorTime = line("fleet: core alone", "s", beside, worst)
	f.smallTime = line("fleet: a tenth of the hosts", "s", beside, worst)
	f.fleetToFloor = line("fleet: against core alone", "times", 1.3, worst)
	f.fleetToSmall = line("fleet: against a tenth", "times", 12, worst)
	f.fleetMemory = line("fleet: server's peak memory", "MiB", 1536, worst)
	f.smallMemory = line("fleet: that with a tenth", "MiB", beside, worst)
	f.memoryToSmall = line("fleet: memory against a tenth", "times", 12, worst)
	f.fleetWrites = line("fleet: Hostler's writes for a machine", "writes", 25, worst)
	f.fleetIdleWrites = line("idle: Hostler's writes in two minutes, Leases aside", "writes", 0, worst)
	f.fleetIdleLoad = line("idle: load above an empty server's", "% of a core", 5, worst)
	f.reconnect = line("reconnect: all agents are back", "s", 30, worst)
	f.reconnectLosses = line("reconnect: hosts called lost, or repaired", "hosts", 0, worst)

	f.serverReady = line("Server ready, first start (median)", "s", 10, median)
	f.serverMemory = line("Server's peak memory, empty (worst)", "MiB", 500, worst)
	f.serverLoaded = line("Server's peak memory, with the demo (worst)", "MiB", 500, worst)
	f.agentSize = line("Agent on disk", "MB", 25, worst)
	f.agentMemory = line("Agent's peak memory (worst)", "MiB", 30, worst)
	f.demo = line("cluster create demo --workers 2 (median)", "s", 45, median)
	f.idleWrites = line("API writes in two settled minutes, Leases aside", "writes", 0, worst)
	f.failover = line("API back after the virtual IP's holder dies (worst)", "s", 10, worst)
	f.refusals = line("Connections not made in a planned replacement (worst)", "probes", 0, worst)
	f.changeOnHost = line("A change is on a host after kubectl apply (median)", "s", 1, median)
	f.changeOnPool = line("A change is on 200 simulated hosts (median)", "s", 15, median)
	f.reaction = line("From a pending pod to a raised count (worst)", "s", 1, worst)
	f.decision = line("One decision over 1,000 nodes (median)", "s", 1, median)
	f.lookup = line("Provider ID lookup, 10,000 machines against 100 (median)", "times", 1.5, median)
	f.idleRequests = line("Requests about pools and pods in three settled minutes", "requests", 0, worst)
	f.awsReads = line("Reads from AWS for 200 settled instances, a minute", "calls", 10, worst)

	return f
}

// print lists the figures that were taken, and fails if one misses its target.
func (f *figures) print() error {
	measured := slices.DeleteFunc(slices.Clone(f.all), func(each *figure) bool { return len(each.samples) == 0 })
	table := console.List[*figure]{Heading: "FIGURE RESULT TARGET VERDICT SAMPLES", Row: (*figure).row}

	if _, err := os.Stdout.WriteString(table.Text(measured)); err != nil {
		return err
	}

	if slices.ContainsFunc(measured, (*figure).missed) {
		return errors.New("a target was missed")
	}

	return nil
}
