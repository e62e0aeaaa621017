package main

import (
	"context"
	"errors"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/test/driver"
)

const settling, idling = time.Minute, 2 * time.Minute

// withLab lends a new lab, whose hosts have cached nothing.
func withLab(ctx context.Context, hosts int, use func(driver.Hostler) error) error {
	return withHome(func(hostler driver.Hostler) error {
		hostler.Environment = []string{"HOSTLER_LAB_SERVER_FLAGS=--profiling --metrics-listen=" + serverMetrics}

		_, err := hostler.Run(ctx, "lab", "up", "--hosts", strconv.Itoa(hosts))
		if err == nil {
			err = use(hostler)
		}

		_, downErr := hostler.Run(context.WithoutCancel(ctx), "lab", "down")

		return errors.Join(err, downErr)
	})
}

func measureFirstRuns(ctx context.Context, taken *figures, asked order) (err error) {
	for run := 1; run <= asked.runs && err == nil; run++ {
		err = errors.Join(measureServer(ctx, taken), measureDemo(ctx, taken, run == asked.runs))
	}

	return err
}

// measureDemo creates the demo's cluster.
func measureDemo(ctx context.Context, taken *figures, thenIdle bool) error {
	return withLab(ctx, 3, func(hostler driver.Hostler) error {
		began := time.Now()
		if _, err := hostler.Run(ctx, "cluster", "create", "demo", "--workers", "2"); err != nil {
			return err
		}

		taken.demo.add(time.Since(began).Seconds())

		if err := measureChange(ctx, hostler, taken); err != nil {
			return err
		}

		if thenIdle {
			if err := errors.Join(measureIdle(ctx, hostler, taken), measureAgentSize(hostler, taken)); err != nil {
				return err
			}
		}

		return measureMemory(ctx, hostler, taken.serverLoaded, taken.agentMemory)
	})
}

func measureAgentSize(hostler driver.Hostler, taken *figures) error {
	agent, err := os.Stat(filepath.Join(filepath.Dir(hostler.Binary), "hostler-agent"))
	if err == nil {
		taken.agentSize.add(float64(agent.Size()) / 1e6)
	}

	return err
}

func measureMemory(ctx context.Context, hostler driver.Hostler, server, agent *figure) error {
	members, err := driver.Read[[]control.Member](ctx, hostler, "lab", "list")
	if err != nil {
		return err
	}

	var agents figure

	for _, member := range members {
		if member.Name == control.ServerName {
			err = errors.Join(err, addPeak(server, member.PID))

			continue
		}

		agents.name, agents.unit = "The agent on "+member.Name, "MiB"
		status, statusErr := hostler.Shell(ctx, member.Name, "cat /proc/$(systemctl show --value --property MainPID hostler-agent)/status")
		err = errors.Join(err, statusErr, addPeakFrom(&agents, status))
	}

	if err == nil {
		agent.add(slices.Max(agents.samples))
	}

	return err
}

func measureIdle(ctx context.Context, hostler driver.Hostler, taken *figures) error {
	if err := pause(ctx, settling); err != nil {
		return err
	}

	before, err := writes(ctx, hostler)
	if err = errors.Join(err, pause(ctx, idling)); err != nil {
		return err
	}

	after, err := writes(ctx, hostler)
	if err != nil {
		return err
	}

	var leases, others float64

	for series, count := range after {
		if made := count - before[series]; strings.Contains(series, `resource="leases"`) {
			leases += made
		} else if made > 0 {
			others += made
			log.Printf("%.0f of %s", made, series)
		}
	}

	if leases == 0 {
		return errors.New("not even the renewal of a Lease was counted, so the count cannot be trusted")
	}

	taken.idleWrites.add(others)

	return nil
}

// writes returns the management API server's own count of requests to write, whether they changed anything or not.
func writes(ctx context.Context, hostler driver.Hostler) (map[string]float64, error) {
	counts, err := requests(ctx, hostler, "kubectl")

	maps.DeleteFunc(counts, func(series string, _ float64) bool {
		return slices.ContainsFunc([]string{"GET", "LIST", "WATCH"}, func(verb string) bool { return strings.Contains(series, `verb="`+verb+`"`) })
	})

	return counts, err
}

// requests returns an API server's own count of them, from every client.
func requests(ctx context.Context, hostler driver.Hostler, kubectl ...string) (map[string]float64, error) {
	metrics, err := hostler.Run(ctx, append(kubectl, "get", "--raw", "/metrics")...)
	counts := map[string]float64{}

	for line := range strings.Lines(metrics) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), "} "); strings.HasPrefix(series, "apiserver_request_total{") {
			count, parseErr := strconv.ParseFloat(value, 64)
			counts[series], err = count, errors.Join(err, parseErr)
		}
	}

	return counts, err
}
