// Command limits tries each of Hostler's limits from both sides, under a cap on memory. See docs/limits.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

const rowFormat = "%-48s %7s %11s %7s %7s %11s %11s  %s\n"

func main() {
	only := flag.String("only", "", "a regular expression for the names of the limits to try")
	skip := flag.String("skip", "", "one for those to leave out")
	flag.Parse()

	var err error

	switch flag.Arg(0) {
	case probeVerb:
		err = probe(flag.Arg(1))
	case cappedVerb:
		err = execCapped(flag.Args()[1:])
	default:
		err = run(*only, *skip)
	}

	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func allLimits(at site) []limit {
	return slices.Concat(cloudConfigLimits(), manifestLimits(), nodeConfigLimits(), bundleLimits(at), imageLimits(at), backupLimits(at),
		agentLimits(at), gatewayLimits(at), commandLimits(at), apiLimits(at))
}

func run(only, skip string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	wanted, wantedErr := regexp.Compile(only)
	unwanted, unwantedErr := regexp.Compile(skip)

	scratch, err := os.MkdirTemp("", "hostler-limits-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	if err := errors.Join(wantedErr, unwantedErr, checkCap(ctx, scratch)); err != nil {
		return err
	}

	chosen := func(name string) bool { return wanted.MatchString(name) && (skip == "" || !unwanted.MatchString(name)) }
	all := allLimits(site{})
	limits := slices.DeleteFunc(slices.Clone(all), func(each limit) bool { return !chosen(each.name) })
	judging := &judge{site: site{Scratch: scratch}}

	if chosen(schemaName) || slices.ContainsFunc(limits, func(each limit) bool { return each.served }) {
		stopServer, err := judging.site.startServer(ctx)
		if err != nil {
			return err
		}
		defer stopServer()
	} else if len(limits) == 0 {
		return errors.New("no limit has such a name")
	}

	fmt.Printf(rowFormat, "LIMIT", "SIZE", "CPU", "x TENTH", "x BYTES", "PEAK/CAP", "FAR CPU", "VERDICT")

	for _, each := range limits {
		if judging.try(ctx, each); ctx.Err() != nil {
			return ctx.Err()
		}
	}

	if chosen(schemaName) {
		judging.trySchemas(ctx)
	}

	judging.checkServer()
	fmt.Printf("\nTried %d of %d limits.\n", len(limits), len(all))

	if judging.missed > 0 {
		return fmt.Errorf("%d rows were missed", judging.missed)
	}

	return nil
}
