package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/lab/confine"
	"hostler.dev/hostler/test/driver"
)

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
			return fleet{hostler, asked.hosts / 10}.run(ctx, taken.smallTime, taken.smallMemory, func(written) error { return nil })
		}),
		withLab(ctx, 1, func(hostler driver.Hostler) error { return fleet{hostler, asked.hosts}.floor(ctx, taken) }),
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
		pauseErr := pause(ctx, calming)
		if empty, err = f.processorShare(ctx, settling/2); err != nil || pauseErr != nil {
			return errors.Join(err, pauseErr)
		}
	}

	return f.run(ctx, taken.fleetTime, taken.fleetMemory, func(writes written) (err error) {
		if asked.has("fleet") {
			taken.fleetWrites.add(writes.own / float64(f.size))
			taken.coreWrites.add(writes.core / float64(f.size))
		}

		if asked.has("idle") {
			err = errors.Join(f.idle(ctx, taken, empty), f.addPeak(ctx, taken.fleetMemory))
		}

		if asked.has("reconnect") && err == nil {
			err = errors.Join(f.reconnect(ctx, taken), f.addPeak(ctx, taken.fleetMemory))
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
func (f fleet) run(ctx context.Context, seconds, memory *figure, use func(writes written) error) error {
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
		if err := errors.Join(err, f.addPeak(ctx, memory)); err != nil {
			return err
		}

		return use(made)
	})
}

// floor runs test/floor in the server's stead, and like it with flushes that do nothing.
func (f fleet) floor(ctx context.Context, taken *figures) error {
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

		var seconds, writes float64
		if _, err := fmt.Sscan(output, &seconds, &writes); err != nil {
			return fmt.Errorf("the floor printed %q: %w", output, err)
		}

		taken.floorTime.add(seconds)
		taken.floorWrites.add(writes)

		return nil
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

	taken.fleetIdleWrites.add(made.own)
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

		return pause(ctx, time.Second) == nil && api.List(ctx, &hosts) == nil &&
			len(hosts.Items) == f.size+1 && !slices.ContainsFunc(hosts.Items, elsewhere)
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
