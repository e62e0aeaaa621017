package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	probeVerb, cappedVerb = "probe", "capped"

	// A cheap trial is repeated for roundTime, and the best of some rounds counts.
	roundTime = 20 * time.Millisecond
	rounds    = 5
)

// order tells a child process what to try.
type order struct {
	Site  site
	Limit string
	// Variant names a shape or a bomb.
	Variant string
	Size    int
	Far     bool
	Repeat  bool
}

// outcome is what one trial came to.
type outcome struct {
	Refusal string
	// CPU includes that of the probe's children and of the server. Allocated is the probe's own.
	CPU       time.Duration
	Allocated uint64
	Peak      int
}

// execCapped takes a cap in bytes, one in seconds of CPU, and the command that this process is to become.
func execCapped(arguments []string) error {
	for i, resource := range []int{unix.RLIMIT_DATA, unix.RLIMIT_CPU} {
		value := must(strconv.ParseUint(arguments[i], 10, 64))
		check(unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value}))
	}

	return syscall.Exec(arguments[2], arguments[2:], os.Environ())
}

func probe(encoded string) error {
	var given order
	if err := json.Unmarshal([]byte(encoded), &given); err != nil {
		return err
	}

	attempt, began := given.prepare(), given.Site.cpu()
	best := given.measure(attempt)

	for round := 1; given.Repeat && round < rounds && given.Site.cpu()-began < time.Second; round++ {
		next := given.measure(attempt)
		best.CPU, best.Allocated = min(best.CPU, next.CPU), min(best.Allocated, next.Allocated)
	}

	var children unix.Rusage

	check(unix.Getrusage(unix.RUSAGE_CHILDREN, &children))
	best.Peak = max(must(peakOf(os.Getpid())), int(children.Maxrss)*kibibyte)

	return json.NewEncoder(os.Stdout).Encode(best)
}

func (o order) prepare() trial {
	limits := append(allLimits(o.Site), glutton)
	chosen := limits[slices.IndexFunc(limits, func(each limit) bool { return each.name == o.Limit })]

	for _, each := range chosen.shapes {
		if each.name == o.Variant {
			return each.input(o.Size)
		}
	}

	for _, each := range chosen.bombs {
		if each.name == o.Variant {
			return each.prepare()
		}
	}

	if o.Far && chosen.far != nil {
		return chosen.far()
	}

	return chosen.input(o.Size)
}

func (o order) measure(attempt trial) (result outcome) {
	var (
		before, after runtime.MemStats
		runs          int
		refusal       error
	)

	runtime.GC()
	runtime.ReadMemStats(&before)

	for began := o.Site.cpu(); runs == 0 || o.Repeat && result.CPU < roundTime; runs++ {
		refusal = attempt()
		result.CPU = o.Site.cpu() - began
	}

	runtime.ReadMemStats(&after)

	result.CPU, result.Allocated = result.CPU/time.Duration(runs), (after.TotalAlloc-before.TotalAlloc)/uint64(runs)
	if refusal != nil {
		result.Refusal = refusal.Error()
	}

	return result
}

// cpu returns the time that this process, its ended children and the server have had.
func (s site) cpu() time.Duration {
	var (
		children    unix.Rusage
		own, server unix.Timespec
	)

	check(errors.Join(unix.Getrusage(unix.RUSAGE_CHILDREN, &children), unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &own)))

	if s.ServerPID != 0 {
		// This is the ID that clock_getcpuclockid(3) gives.
		check(unix.ClockGettime(int32(^s.ServerPID<<3|2), &server))
	}

	return time.Duration(own.Nano() + children.Utime.Nano() + children.Stime.Nano() + server.Nano())
}

// peakOf returns the most memory that a process has had resident.
func peakOf(pid int) (int, error) {
	var kibibytes int

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err == nil {
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(rest, &kibibytes)
	}

	return kibibytes * kibibyte, err
}
