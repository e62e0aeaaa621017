// Command bench measures Hostler against its targets, prints a table, and fails if one is missed.
// It needs root and the binaries in bin/. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

// order is what was asked for.
type order struct {
	names       []string
	runs, hosts int
}

func (p order) has(name string) bool { return slices.Contains(p.names, name) }

// part takes the figures of its names, which share their set-up.
type part struct {
	names   []string
	measure func(context.Context, *figures, order) error
}

var parts = []part{
	{[]string{"create", "replace"}, measureContest},
	{[]string{"fleet", "idle", "reconnect"}, measureFleet},
	{[]string{"members"}, measureMembers},
	{[]string{"demo"}, measureFirstRuns},
	{[]string{"pool"}, measurePool},
	{[]string{"reaction"}, measureReaction},
	{[]string{"decision"}, measureDecision},
	{[]string{"aws"}, measureAWS},
	{[]string{"dashboard"}, measureDashboard},
}

func main() {
	var names []string
	for _, each := range parts {
		names = append(names, each.names...)
	}

	runs := flag.Int("runs", 3, "how many times to take a figure")
	hosts := flag.Int("hosts", 1000, "the size of the fleet")
	only := flag.String("only", strings.Join(names, ","), "what to measure")
	play := flag.Bool("puppets", false, "play simulated hosts, as the benchmark has itself do")
	flag.Parse()
	runtimelog.SetLogger(logr.Discard())

	asked := order{names: strings.Split(*only, ","), runs: max(*runs, 1), hosts: max(*hosts, 10)}
	unknown := slices.IndexFunc(asked.names, func(name string) bool { return !slices.Contains(names, name) })

	var err error

	switch {
	case *play:
		err = playPuppets()
	case unknown >= 0:
		err = fmt.Errorf("the benchmarks are %s, and not %q", strings.Join(names, ", "), asked.names[unknown])
	default:
		err = run(asked)
	}

	if err != nil {
		log.Fatal(err)
	}
}

// run goes on after a part that fails, so that the others' figures are not lost.
func run(asked order) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	var faults []error

	taken := newFigures()

	for _, each := range parts {
		if slices.ContainsFunc(each.names, asked.has) && ctx.Err() == nil {
			faults = append(faults, each.measure(ctx, taken, asked))
		}
	}

	return errors.Join(append(faults, ctx.Err(), taken.print())...)
}
