package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/driver"
)

const (
	virtualIP = "10.77.0.200"
	endpoint  = virtualIP + ":6443"
	// longest bounds each wait, so that a failure ends the run.
	longest = 8 * time.Minute
	poll    = 500 * time.Millisecond
)

// measureMembers takes the figures of a control plane of three, which has a fourth host to spare.
func measureMembers(ctx context.Context, taken *figures, asked order) error {
	return withLab(ctx, 4, func(hostler driver.Hostler) error {
		began := time.Now()
		if _, err := hostler.Run(ctx, "cluster", "create", "ha", "--control-planes", "3", "--virtual-ip", virtualIP); err != nil {
			return err
		}

		log.Printf("Three members were ready after %.0f s", time.Since(began).Seconds())

		for range asked.runs {
			if err := measureReplacement(ctx, hostler, taken); err != nil {
				return err
			}
		}

		server := &figure{name: "The server", unit: "MiB"}
		if err := errors.Join(measureIdle(ctx, hostler, taken), measureMemory(ctx, hostler, server, taken.agentMemory)); err != nil {
			return err
		}

		for range asked.runs {
			if err := measureFailover(ctx, hostler, taken); err != nil {
				return err
			}
		}

		return nil
	})
}

// measureReplacement deletes the Machine of the virtual IP's holder.
func measureReplacement(ctx context.Context, hostler driver.Hostler, taken *figures) error {
	before, err := awaitMembers(ctx, hostler)
	if err != nil {
		return err
	}

	host, err := driver.Read[v1alpha1.Host](ctx, hostler, "kubectl", "get", "host", before.VirtualIPHolder)
	if err != nil {
		return err
	}

	probe, err := hostler.Probe(ctx, "server", endpoint)
	if err != nil {
		return err
	}

	began := time.Now()
	if _, err = hostler.Run(ctx, "kubectl", "delete", "machine", host.Spec.Claim.MachineName); err == nil {
		_, err = awaitMembers(ctx, hostler)
	}

	attempts := probe.Stop()
	failed := slices.DeleteFunc(slices.Clone(attempts), func(attempt driver.Attempt) bool { return attempt.Err == nil })

	log.Printf("A member was replaced in %.0f s; %d of %d requests got no answer", time.Since(began).Seconds(), len(failed), len(attempts))
	taken.refusals.add(float64(len(slices.DeleteFunc(failed, func(attempt driver.Attempt) bool { return attempt.Connected }))))

	return err
}

// measureFailover cuts the power of the server, and then that of the virtual IP's holder.
func measureFailover(ctx context.Context, hostler driver.Hostler, taken *figures) error {
	status, err := awaitMembers(ctx, hostler)
	if err != nil {
		return err
	}

	holder := status.VirtualIPHolder
	spare, err := hostler.Run(ctx, "kubectl", "get", "hosts", "-o", `jsonpath={.items[?(@.status.state=="Free")].metadata.name}`)

	probe, probeErr := hostler.Probe(ctx, spare, endpoint)
	if err = errors.Join(err, probeErr); err != nil {
		return err
	}
	defer probe.Stop()

	if _, err := hostler.Run(ctx, "lab", "kill", "server"); err != nil {
		return err
	}

	began := time.Now()
	if _, err := hostler.Run(ctx, "lab", "kill", holder); err != nil {
		return err
	}

	dead := time.Now()
	if err := await(ctx, "the API to answer", func() bool { return !probe.FirstAnswer(dead).IsZero() }); err != nil {
		return err
	}

	taken.failover.add(probe.FirstAnswer(dead).Sub(began).Seconds())

	_, hostErr := hostler.Run(ctx, "lab", "start", holder)
	_, serverErr := hostler.Run(ctx, "lab", "start", "server")

	// What the server stored before it was stopped still says that all is well.
	return errors.Join(hostErr, serverErr, await(ctx, "the new holder to be known", func() bool {
		status, err := awaitMembers(ctx, hostler)

		return err == nil && status.VirtualIPHolder != holder
	}))
}

func awaitMembers(ctx context.Context, hostler driver.Hostler) (status v1alpha1.ControlPlaneStatus, err error) {
	err = await(ctx, "three healthy members", func() bool {
		controlPlane, err := driver.Read[v1alpha1.ControlPlane](ctx, hostler, "kubectl", "get", "controlplane", "ha-control-plane")
		status = controlPlane.Status

		return err == nil && driver.Whole(&controlPlane, 3) == nil
	})

	return status, err
}

func await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()

	for !done() {
		if err := pause(ctx, poll); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}

	return nil
}
