package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hostler.dev/hostler/internal/lab/control"
)

const (
	// serverMetrics is in the lab's network.
	serverMetrics = "127.0.0.1:8080"
	// ticksPerSecond is the unit of processor time in /proc.
	ticksPerSecond = 100
)

var writesPattern = regexp.MustCompile(`(?m)^hostler_api_writes_total\{client="(.*)",resource="(.*)"\} (\S+)$`)

// series is one of the server's counters of writes.
type series struct{ client, resource string }

// written has the writes of Hostler and those of Cluster API's core, Leases aside.
type written struct{ own, core float64 }

func (f fleet) writes(ctx context.Context) (map[series]float64, error) {
	scraped, err := f.Run(ctx, "lab", "exec", "server", "--", "curl", "-fsS", "http://"+serverMetrics+"/metrics")
	counts := map[series]float64{}

	for _, match := range writesPattern.FindAllStringSubmatch(scraped, -1) {
		count, parseErr := strconv.ParseFloat(match[3], 64)
		counts[series{match[1], match[2]}], err = count, errors.Join(err, parseErr)
	}

	return counts, err
}

func (f fleet) writesSince(ctx context.Context, before map[series]float64) (total written, err error) {
	leases := series{"hostler", "leases"}

	after, err := f.writes(ctx)
	if err == nil && after[leases] == before[leases] {
		return total, errors.New("not even the renewal of a Lease was counted, so the count cannot be trusted")
	}

	for each, count := range after {
		made := count - before[each]
		if made == 0 || each == leases {
			continue
		}

		if log.Printf("%.0f writes of %s by %s", made, each.resource, each.client); each.client == leases.client {
			total.own += made
		} else {
			total.core += made
		}
	}

	return total, err
}

func (f fleet) addPeak(ctx context.Context, to *figure) error {
	pid, err := f.PID(ctx, control.ServerName)
	if err != nil {
		return err
	}

	return addPeak(to, pid)
}

// processorShare returns the server's over a time, in percent of one core.
func (f fleet) processorShare(ctx context.Context, over time.Duration) (float64, error) {
	pid, err := f.PID(ctx, control.ServerName)
	if err != nil {
		return 0, err
	}

	before, beforeErr := processorTicks(pid)
	pauseErr := pause(ctx, over)
	after, err := processorTicks(pid)

	return 100 * (after - before) / ticksPerSecond / over.Seconds(), errors.Join(beforeErr, pauseErr, err)
}

func processorTicks(pid int) (float64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}

	// utime and stime are the twelfth and the thirteenth field after the name.
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	user, userErr := strconv.ParseFloat(fields[11], 64)
	system, systemErr := strconv.ParseFloat(fields[12], 64)

	return user + system, errors.Join(userErr, systemErr)
}
