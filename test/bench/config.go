package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"time"

	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/test/driver"
)

const (
	timedFile = "/etc/timed"
	puppets   = 200
	// calming lets the work of the change before, or of the joins, end.
	calming = 15 * time.Second
)

// applyFile changes the timed file on the workers, and returns when the command began.
func applyFile(ctx context.Context, hostler driver.Hostler, content string) (time.Time, error) {
	manifest := fmt.Sprintf(`{"apiVersion": "hostler.dev/v1alpha1", "kind": "NodeConfig", "metadata": {"name": "timed"},
		"spec": {"clusterName": "demo", "pools": ["workers"], "files": [{"path": %q, "content": %q}]}}`, timedFile, content)
	began := time.Now()

	return began, hostler.Apply(ctx, manifest)
}

// measureChange times the way of a change to the first of the demo's workers.
func measureChange(ctx context.Context, hostler driver.Hostler, taken *figures) error {
	members, err := driver.Read[[]control.Member](ctx, hostler, "lab", "list")
	if err != nil {
		return err
	}

	for round := range 3 {
		content := fmt.Sprint("round ", round)
		has := func(member control.Member) bool {
			found, _ := os.ReadFile(fmt.Sprintf("/proc/%d/root%s", member.PID, timedFile))

			return string(found) == content
		}

		began, err := applyFile(ctx, hostler, content)
		for err == nil && !slices.ContainsFunc(members, has) {
			if err = pause(ctx, 5*time.Millisecond); time.Since(began) > longest {
				err = errors.New("no host got the change")
			}
		}

		if err != nil {
			return err
		}

		taken.changeOnHost.add(time.Since(began).Seconds())

		if _, err := hostler.Run(ctx, "config", "status", "demo", "--wait"); err != nil {
			return err
		}
	}

	return nil
}

// measurePool times changes on a pool of simulated hosts, under a real control plane.
func measurePool(ctx context.Context, taken *figures, asked order) error {
	return withLab(ctx, 1, func(hostler driver.Hostler) error {
		given, err := cast(ctx, hostler, puppets)
		if err != nil {
			return err
		}

		return withPuppets(ctx, hostler, given, func(awaitAll func(string) error) error {
			err := fillPool(ctx, hostler)
			for run := 0; run < asked.runs && err == nil; run++ {
				err = measureRollout(ctx, hostler, taken, fmt.Sprint("round ", run), awaitAll)
			}

			if err != nil {
				return err
			}

			return measureIdle(ctx, hostler, taken)
		})
	})
}

func fillPool(ctx context.Context, hostler driver.Hostler) error {
	began, count := time.Now(), strconv.Itoa(puppets)

	for _, command := range [][]string{
		{"pool", "scale", "demo", "workers", count, "--no-wait"},
		{"kubectl", "patch", "nodeconfigpool", "demo-workers", "--type", "merge", "--patch", `{"spec": {"maxUnavailable": "25%"}}`},
		{"kubectl", "wait", "nodeconfigpool/demo-workers", "--for", "jsonpath={.status.updated}=" + count, "--timeout", "15m"},
		{"kubectl", "wait", "machinedeployment/demo-workers", "--for", "jsonpath={.status.readyReplicas}=" + count, "--timeout", "15m"},
	} {
		if _, err := hostler.Run(ctx, command...); err != nil {
			return err
		}
	}

	log.Printf("%d simulated hosts joined in %.0f s", puppets, time.Since(began).Seconds())

	return pause(ctx, 2*calming)
}

func measureRollout(ctx context.Context, hostler driver.Hostler, taken *figures, content string, awaitAll func(string) error) error {
	began, err := applyFile(ctx, hostler, content)
	if err == nil {
		err = awaitAll(content)
	}

	if err != nil {
		return err
	}

	taken.changeOnPool.add(time.Since(began).Seconds())

	_, err = hostler.Run(ctx, "config", "status", "demo", "--wait")
	log.Printf("The pool said that it was done after %.1f s", time.Since(began).Seconds())

	return errors.Join(err, pause(ctx, calming))
}
