package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/test/driver"
)

const (
	smallFleet, largeFleet = 100, 1000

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

// measureFleet runs a small fleet, and then a large one that also idles and sees the server restart.
func measureFleet(ctx context.Context, taken *figures) error {
	seconds, memory := figure{name: "A fleet was running after", unit: "s"}, figure{name: "Its server's peak memory", unit: "MiB"}

	for _, size := range []int{smallFleet, largeFleet} {
		err := withLab(ctx, 1, func(hostler driver.Hostler) error { return fleet{hostler, size}.run(ctx, taken, &seconds, &memory) })
		if err != nil {
			return err
		}
	}

	taken.fleetTime.add(seconds.samples[1] / seconds.samples[0])
	taken.fleetGrowth.add(memory.samples[1] / memory.samples[0])
	taken.fleetMemory.add(memory.samples[1])

	return nil
}

func (f fleet) run(ctx context.Context, taken *figures, seconds, memory *figure) error {
	var empty float64

	if f.size == largeFleet {
		var err error
		if empty, err = f.processorShare(ctx, settling/2); err != nil {
			return err
		}
	}

	// The simulated Nodes run no pods, and are more than a pod network has subnets for.
	given, err := cast(ctx, f.Hostler, f.size, "--cni", "none", "--controller-manager-arg", "allocate-node-cidrs=false")
	_, proxyErr := f.Run(ctx, "cluster", "kubectl", "demo", "--namespace", "kube-system", "delete", "daemonset", "kube-proxy")
	before, writesErr := f.writes(ctx)

	if err := errors.Join(err, proxyErr, writesErr); err != nil {
		return err
	}

	began := time.Now()

	return withPuppets(ctx, f.Hostler, given, func(func(string) error) error {
		if err := f.fill(ctx); err != nil {
			return err
		}

		seconds.add(time.Since(began).Seconds())

		if err := pause(ctx, calming); err != nil {
			return err
		}

		made, err := f.writesSince(ctx, before)
		pid, pidErr := f.serverPID(ctx)

		if err := errors.Join(err, pidErr, addPeak(memory, pid)); err != nil || f.size != largeFleet {
			return err
		}

		taken.fleetWrites.add(made / float64(f.size))

		return errors.Join(f.idle(ctx, taken, empty), f.reconnect(ctx, taken))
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

// reconnect times from the server's readiness until it holds every host, and then waits out the time in which it would call one lost.
func (f fleet) reconnect(ctx context.Context, taken *figures) error {
	machines := []string{"kubectl", "get", "machines", "--output", "jsonpath={.items[*].metadata.uid}{.items[*].metadata.deletionTimestamp}"}
	before, beforeErr := f.Run(ctx, machines...)
	_, killErr := f.Run(ctx, "lab", "kill", "server")
	_, startErr := f.Run(ctx, "lab", "start", "server")
	began := time.Now()
	gateway, err := f.Run(ctx, "kubectl", "-n", "hostler-system", "get", "lease", "gateway-embedded", "-o", "jsonpath={.spec.holderIdentity}")

	if err := errors.Join(beforeErr, killErr, startErr, err); err != nil {
		return err
	}

	err = await(ctx, "the agents to return", func() bool {
		held, _ := f.Run(ctx, "kubectl", "get", "hosts", "--output", "jsonpath={.items[*].status.connection.gateway}")

		return strings.Count(held, gateway) == f.size+1
	})
	taken.reconnect.add(time.Since(began).Seconds())

	err = errors.Join(err, pause(ctx, settling-time.Since(began)))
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

func (f fleet) serverPID(ctx context.Context) (int, error) {
	members, err := driver.Read[[]control.Member](ctx, f.Hostler, "lab", "list")

	for _, member := range members {
		if member.Name == control.ServerName {
			return member.PID, nil
		}
	}

	return 0, errors.Join(err, errors.New("the lab has no server"))
}

// processorShare returns the server's over a time, in percent of one core.
func (f fleet) processorShare(ctx context.Context, over time.Duration) (float64, error) {
	pid, err := f.serverPID(ctx)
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
