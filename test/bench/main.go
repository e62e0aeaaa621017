// Command bench measures Hostler against its targets, prints a table, and fails if one is missed.
// It needs root and the binaries in bin/. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"hostler.dev/hostler/internal/cli/console"
)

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

func (f *figure) met() bool { return f.judge(f.samples) <= f.target }

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// figures are all that the benchmark takes.
type figures struct {
	serverReady, serverMemory, serverLoaded, agentSize, agentMemory, create, idleWrites figure

	failover, refusals, changeOnHost, changeOnPool figure

	reaction, decision, lookup, idleRequests figure

	fleetTime, fleetGrowth, fleetMemory, fleetWrites, fleetIdleWrites, fleetIdleLoad, reconnect, reconnectLosses figure
}

func (f *figures) all() []*figure {
	return []*figure{
		&f.serverReady, &f.serverMemory, &f.serverLoaded, &f.agentSize, &f.agentMemory, &f.create, &f.idleWrites,
		&f.failover, &f.refusals, &f.changeOnHost, &f.changeOnPool, &f.reaction, &f.decision, &f.lookup, &f.idleRequests,
		&f.fleetTime, &f.fleetGrowth, &f.fleetMemory, &f.fleetWrites, &f.fleetIdleWrites, &f.fleetIdleLoad, &f.reconnect, &f.reconnectLosses,
	}
}

// parts are what the benchmark consists of, in order.
var parts = []string{"members", "demo", "pool", "reaction", "decision", "fleet"}

func main() {
	runs := flag.Int("runs", 5, "how many times to take each figure")
	only := flag.String("only", strings.Join(parts, ","), "the parts to run")
	play := flag.Bool("puppets", false, "play simulated hosts, as the benchmark has itself do")
	flag.Parse()

	work := func() error { return run(max(*runs, 1), strings.Split(*only, ",")) }
	if *play {
		work = playPuppets
	}

	if err := work(); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, part string, taken *figures, runs int) (err error) {
	switch part {
	case "members":
		return measureMembers(ctx, taken, runs)
	case "pool":
		return measurePool(ctx, taken, runs)
	case "reaction":
		return measureReaction(ctx, taken)
	case "decision":
		return measureDecision(ctx, taken, runs)
	case "fleet":
		return measureFleet(ctx, taken)
	case "demo":
		for run := 0; run < runs && err == nil; run++ {
			err = errors.Join(measureServer(ctx, taken), measureDemo(ctx, taken, run == runs-1))
		}

		return err
	default:
		return fmt.Errorf("the parts are %s, and not %q", strings.Join(parts, ", "), part)
	}
}

func run(runs int, chosen []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	worst := slices.Max[[]float64]
	taken := figures{
		serverReady:  figure{name: "Server ready, first start (median)", unit: "s", target: 10, judge: median},
		serverMemory: figure{name: "Server's peak memory, empty (worst)", unit: "MiB", target: 500, judge: worst},
		serverLoaded: figure{name: "Server's peak memory, with the demo (worst)", unit: "MiB", target: 500, judge: worst},
		agentSize:    figure{name: "Agent on disk", unit: "MB", target: 25, judge: worst},
		agentMemory:  figure{name: "Agent's peak memory (worst)", unit: "MiB", target: 30, judge: worst},
		create:       figure{name: "cluster create demo --workers 2 (median)", unit: "s", target: 45, judge: median},
		idleWrites:   figure{name: "API writes in two settled minutes, leases aside", unit: "writes", target: 0, judge: worst},
		failover:     figure{name: "API back after the virtual IP's holder dies (worst)", unit: "s", target: 10, judge: worst},
		refusals:     figure{name: "Connections not made in a planned replacement (worst)", unit: "probes", target: 0, judge: worst},
		changeOnHost: figure{name: "A change is on a host after kubectl apply (median)", unit: "s", target: 1, judge: median},
		changeOnPool: figure{name: "A change is on 200 simulated hosts (median)", unit: "s", target: 15, judge: median},
		reaction:     figure{name: "From a pending pod to a raised count (worst)", unit: "s", target: 1, judge: worst},
		decision:     figure{name: "One decision over 1,000 nodes (median)", unit: "s", target: 1, judge: median},
		lookup:       figure{name: "Provider ID lookup, 10,000 machines against 100 (median)", unit: "times", target: 1.5, judge: median},
		idleRequests: figure{name: "Requests about pools and pods in three settled minutes", unit: "requests", target: 0, judge: worst},

		fleetTime:       figure{name: "1,000 simulated hosts run, against 100", unit: "times", target: 12, judge: worst},
		fleetGrowth:     figure{name: "Server's peak memory with them, against 100", unit: "times", target: 12, judge: worst},
		fleetMemory:     figure{name: "Server's peak memory with them", unit: "MiB", target: 1536, judge: worst},
		fleetWrites:     figure{name: "Hostler's writes for each", unit: "writes", target: 25, judge: worst},
		fleetIdleWrites: figure{name: "Its writes in two settled minutes, leases aside", unit: "writes", target: 0, judge: worst},
		fleetIdleLoad:   figure{name: "Its load meanwhile, above an empty server's", unit: "% of a core", target: 5, judge: worst},
		reconnect:       figure{name: "All agents back after the server restarts", unit: "s", target: 30, judge: worst},
		reconnectLosses: figure{name: "Hosts called lost, or repaired, for that", unit: "hosts", target: 0, judge: worst},
	}

	for _, part := range chosen {
		if err := measure(ctx, part, &taken, runs); err != nil {
			return err
		}
	}

	measured := slices.DeleteFunc(taken.all(), func(f *figure) bool { return len(f.samples) == 0 && !slices.Equal(chosen, parts) })
	table := console.List[*figure]{Heading: "FIGURE RESULT TARGET VERDICT SAMPLES", Row: func(f *figure) []string {
		verdict := map[bool]string{true: "met", false: "MISSED"}[f.met()]

		return []string{
			f.name, fmt.Sprintf("%.2f %s", f.judge(f.samples), f.unit), fmt.Sprint(f.target), verdict,
			strings.Trim(fmt.Sprintf("%.2f", f.samples), "[]"),
		}
	}}

	if _, err := os.Stdout.WriteString(table.Text(measured)); err != nil {
		return err
	}

	if slices.ContainsFunc(measured, func(f *figure) bool { return !f.met() }) {
		return errors.New("a target was missed")
	}

	return nil
}
