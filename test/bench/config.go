package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/driver"
)

const (
	timedFile = "/etc/timed"
	puppets   = 200
	// calming lets the work of the change before, or of the joins, end.
	calming = 15 * time.Second
)

var tokenPattern = regexp.MustCompile(`HOSTLER_TOKEN=(\S+)`)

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
func measurePool(ctx context.Context, taken *figures, runs int) error {
	return withLab(ctx, 1, func(hostler driver.Hostler) error {
		given, err := cast(ctx, hostler)
		self, selfErr := os.Executable()
		players := hostler.Command(ctx, "lab", "exec", "server", "--", self, "-puppets")
		players.Stderr = os.Stderr
		input, inputErr := players.StdinPipe()
		output, outputErr := players.StdoutPipe()

		if err = errors.Join(err, selfErr, inputErr, outputErr); err != nil {
			return err
		}

		if err := players.Start(); err != nil {
			return err
		}

		err = errors.Join(json.NewEncoder(input).Encode(given), fillPool(ctx, hostler))

		for run := 0; run < runs && err == nil; run++ {
			err = measureRollout(ctx, hostler, taken, fmt.Sprint("round ", run), func(text string) error { return awaitLine(output, text) })
		}

		if err == nil {
			err = measureIdle(ctx, hostler, taken)
		}

		return errors.Join(err, input.Close(), players.Wait())
	})
}

// cast creates the cluster, and gathers what hosts need to join it.
func cast(ctx context.Context, hostler driver.Hostler) (given casting, err error) {
	_, err = hostler.Run(ctx, "cluster", "create", "demo", "--controller-manager-arg", "node-monitor-grace-period=2h")
	if err != nil {
		return given, err
	}

	enrolled, enrolledErr := hostler.Shell(ctx, "host-1", "cat /var/lib/hostler/identity.json")
	line, lineErr := hostler.Run(ctx, "token", "create", "--uses", strconv.Itoa(puppets))
	given.Kubeconfig, err = driver.Read[corev1.Secret](ctx, hostler, "kubectl", "get", "secret", workload.KubeconfigName("demo"))

	if match := tokenPattern.FindStringSubmatch(line); match != nil {
		given.Token, given.Count = strings.Trim(match[1], "'"), puppets
	}

	return given, errors.Join(err, enrolledErr, lineErr, json.Unmarshal([]byte(enrolled), &given))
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
