package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/lab/confine"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/test/driver"
)

const (
	// serverMetrics is in the lab's network.
	serverMetrics = "127.0.0.1:8080"
	// ticksPerSecond is the unit of processor time in /proc.
	ticksPerSecond = 100
)

var ownWrites = regexp.MustCompile(`(?m)^hostler_api_writes_total\{client="hostler",resource="(.*)"\} (\S+)$`)

// fleet is a lab whose one real host is the control plane of simulated ones.
type fleet struct {
	driver.Hostler

	size int
}

// measureFleet runs the fleet, which then idles and sees the server restart. For comparison it runs a tenth of it, and core alone.
func measureFleet(ctx context.Context, taken *figures, asked order) error {
	err := withLab(ctx, 1, func(hostler driver.Hostler) error { return fleet{hostler, asked.hosts}.measure(ctx, taken, asked) })
	if err != nil || !asked.has("fleet") {
		return err
	}

	err = errors.Join(
		withLab(ctx, 1, func(hostler driver.Hostler) error {
			return fleet{hostler, asked.hosts / 10}.run(ctx, taken.smallTime, taken.smallMemory, func(float64) error { return nil })
		}),
		withLab(ctx, 1, func(hostler driver.Hostler) error { return fleet{hostler, asked.hosts}.floor(ctx, taken.floorTime) }),
	)
	if err == nil {
		taken.fleetToFloor.add(taken.fleetTime.result() / taken.floorTime.result())
		taken.fleetToSmall.add(taken.fleetTime.result() / taken.smallTime.result())
		taken.memoryToSmall.add(taken.fleetMemory.result() / taken.smallMemory.result())
	}

	return err
}

func (f fleet) measure(ctx context.Context, taken *figures, asked order) (err error) {
	var empty float64

	if asked.has("idle") {
		if empty, err = f.processorShare(ctx, settling/2); err != nil {
			return err
		}
	}

	return f.run(ctx, taken.fleetTime, taken.fleetMemory, func(writes float64) (err error) {
		taken.fleetWrites.add(writes / float64(f.size))

		if asked.has("idle") {
			err = f.idle(ctx, taken, empty)
		}

		if asked.has("reconnect") && err == nil {
			err = f.reconnect(ctx, taken)
		}

		return err
	})
}

// cast makes a cluster for Nodes that run no pods, and are more than a pod network has subnets for.
func (f fleet) cast(ctx context.Context) (casting, error) {
	given, err := cast(ctx, f.Hostler, f.size, "--cni", "none", "--controller-manager-arg", "allocate-node-cidrs=false")
	if err == nil {
		_, err = f.Run(ctx, "cluster", "kubectl", "demo", "--namespace", "kube-system", "delete", "daemonset", "kube-proxy")
	}

	return given, err
}

// run fills the pool, and lends it with the count of writes that this took.
func (f fleet) run(ctx context.Context, seconds, memory *figure, use func(writes float64) error) error {
	given, err := f.cast(ctx)
	before, writesErr := f.writes(ctx)

	if err := errors.Join(err, writesErr); err != nil {
		return err
	}

	return withPuppets(ctx, f.Hostler, given, func(func(string) error) error {
		if err := errors.Join(timed(ctx, seconds, f.fill), pause(ctx, calming)); err != nil {
			return err
		}

		made, err := f.writesSince(ctx, before)
		pid, pidErr := f.PID(ctx, control.ServerName)

		if err := errors.Join(err, pidErr, addPeak(memory, pid)); err != nil {
			return err
		}

		return use(made)
	})
}

// floor runs test/floor in the server's stead, and like it with flushes that do nothing.
func (f fleet) floor(ctx context.Context, seconds *figure) error {
	program := filepath.Join(string(f.Home), "floor")
	if output, err := exec.CommandContext(ctx, "go", "build", "-ldflags", "-s -w", "-o", program, "./test/floor").CombinedOutput(); err != nil {
		return fmt.Errorf("building the floor: %w\n%s", err, output)
	}

	given, err := f.cast(ctx)
	kubeconfig, encodeErr := json.Marshal(given.Kubeconfig)
	_, killErr := f.Run(ctx, "lab", "kill", "server")

	if err := errors.Join(err, encodeErr, killErr); err != nil {
		return err
	}

	return confine.OnThread(func() error {
		if err := confine.Restrict(); err != nil {
			return err
		}

		output, err := f.Feed(ctx, string(kubeconfig), "lab", "exec", "server", "--", program, "-machines", strconv.Itoa(f.size))
		if err != nil {
			return err
		}

		took, err := strconv.ParseFloat(output, 64)
		seconds.add(took)

		return err
	})
}

func (f fleet) fill(ctx context.Context) error {
	count := strconv.Itoa(f.size)

	_, err := f.Run(ctx, "pool", "scale", "demo", "workers", count, "--no-wait")
	if err == nil {
		_, err = f.Run(ctx, "kubectl", "wait", "machinedeployment/demo-workers", "--for", "jsonpath={.status.readyReplicas}="+count, "--timeout", "30m")
	}

	return err
}

func (f fleet) idle(ctx context.Context, taken *figures, empty float64) error {
	if err := pause(ctx, settling); err != nil {
		return err
	}

	before, beforeErr := f.writes(ctx)
	share, shareErr := f.processorShare(ctx, idling)
	made, err := f.writesSince(ctx, before)

	taken.fleetIdleWrites.add(made)
	taken.fleetIdleLoad.add(share - empty)

	return errors.Join(beforeErr, shareErr, err)
}

// reconnect times from the server's start until it holds every host, and then waits out the time in which it would call one lost.
func (f fleet) reconnect(ctx context.Context, taken *figures) error {
	machines := []string{"kubectl", "get", "machines", "--output", "jsonpath={range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp} {end}"}
	before, beforeErr := f.Run(ctx, machines...)
	_, killErr := f.Run(ctx, "lab", "kill", "server")
	began := time.Now()
	_, startErr := f.Run(ctx, "lab", "start", "server")
	api, apiErr := f.Management()
	gateway, err := f.Run(ctx, "kubectl", "-n", "hostler-system", "get", "lease", "gateway-embedded", "-o", "jsonpath={.spec.holderIdentity}")

	if err := errors.Join(beforeErr, killErr, startErr, apiErr, err); err != nil {
		return err
	}

	err = await(ctx, "the agents to return", func() bool {
		var hosts v1alpha1.HostList

		elsewhere := func(host v1alpha1.Host) bool {
			return host.Status.Connection == nil || host.Status.Connection.Gateway != gateway
		}

		return pause(ctx, time.Second) == nil && api.List(ctx, &hosts) == nil && len(hosts.Items) == f.size+1 && !slices.ContainsFunc(hosts.Items, elsewhere)
	})
	taken.reconnect.add(time.Since(began).Seconds())

	err = errors.Join(err, pause(ctx, settling))
	after, afterErr := f.Run(ctx, machines...)
	said, logErr := os.ReadFile(filepath.Join(f.Home.Lab(), "server.log"))

	kept := strings.Fields(after)
	repaired := slices.DeleteFunc(strings.Fields(before), func(uid string) bool { return slices.Contains(kept, uid) })
	taken.reconnectLosses.add(float64(strings.Count(string(said), "Host lost") + len(repaired)))

	return errors.Join(err, afterErr, logErr)
}

// writes returns Hostler's own, by resource. Those of Cluster API's core are counted apart.
func (f fleet) writes(ctx context.Context) (map[string]float64, error) {
	scraped, err := f.Run(ctx, "lab", "exec", "server", "--", "curl", "-fsS", "http://"+serverMetrics+"/metrics")
	counts := map[string]float64{}

	for _, match := range ownWrites.FindAllStringSubmatch(scraped, -1) {
		count, parseErr := strconv.ParseFloat(match[2], 64)
		counts[match[1]], err = count, errors.Join(err, parseErr)
	}

	return counts, err
}

// writesSince leaves out Leases.
func (f fleet) writesSince(ctx context.Context, before map[string]float64) (total float64, err error) {
	after, err := f.writes(ctx)
	if err == nil && after["leases"] == before["leases"] {
		return 0, errors.New("not even the renewal of a Lease was counted, so the count cannot be trusted")
	}

	for resource, count := range after {
		if made := count - before[resource]; made > 0 && resource != "leases" {
			log.Printf("%.0f writes of %s", made, resource)
			total += made
		}
	}

	return total, err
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
