package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strconv"
	"strings"
	"time"

	"hostler.dev/hostler/test/driver"
)

// measureReaction times pods that each need a node of their own, and then counts what a settled autoscaler asks for.
func measureReaction(ctx context.Context, taken *figures, _ order) error {
	const hosts = 3

	return withLab(ctx, hosts+1, func(hostler driver.Hostler) error {
		for _, command := range [][]string{{"cluster", "create", "demo"}, {"pool", "add", "demo", "burst", "--min", "0", "--max", "9"}} {
			if _, err := hostler.Run(ctx, command...); err != nil {
				return err
			}
		}

		watching, stop := context.WithCancel(ctx)
		defer stop()

		pods, podsErr := follow(watching, hostler, "cluster", "kubectl", "demo", "get", "pods", "--watch", "-o", `jsonpath={.metadata.name}{"\n"}`)
		counts, err := follow(watching, hostler, "kubectl", "get", "machinedeployment/demo-burst", "--watch", "-o", `jsonpath=={.spec.replicas}={"\n"}`)
		err = errors.Join(err, podsErr, pause(ctx, calming))

		for round := 1; round <= hosts && err == nil; round++ {
			err = timeReaction(ctx, hostler, taken, round, pods, counts)
		}

		if stop(); err != nil {
			return err
		}

		return measureSettled(ctx, hostler, taken)
	})
}

// line is one that a command printed, and when.
type line struct {
	text string
	at   time.Time
}

func follow(ctx context.Context, hostler driver.Hostler, arguments ...string) (<-chan line, error) {
	command, lines := hostler.Command(ctx, arguments...), make(chan line, 1000)

	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}

	if err != nil {
		return nil, err
	}

	go func(output io.Reader) {
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			lines <- line{scanner.Text(), time.Now()}
		}

		close(lines)

		_ = command.Wait()
	}(output)

	return lines, nil
}

func firstWith(lines <-chan line, text string) (time.Time, error) {
	for deadline := time.After(longest); ; {
		select {
		case printed, open := <-lines:
			if !open {
				return time.Time{}, errors.New("the watch has ended")
			}

			if printed.text == text {
				return printed.at, nil
			}
		case <-deadline:
			return time.Time{}, fmt.Errorf("no line %q came", text)
		}
	}
}

func timeReaction(ctx context.Context, hostler driver.Hostler, taken *figures, round int, pods, counts <-chan line) error {
	name := fmt.Sprint("waiting-", round)
	pod := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": {"nodeSelector": {"hostler.dev/pool": "burst"},
		"containers": [{"name": "a", "image": "lab.test/busybox", "command": ["sleep", "1d"], "ports": [{"containerPort": 80, "hostPort": 80}]}]}}`, name)

	if _, err := hostler.Feed(ctx, pod, "cluster", "kubectl", "demo", "create", "-f", "-"); err != nil {
		return err
	}

	created, createdErr := firstWith(pods, name)
	raised, err := firstWith(counts, "="+strconv.Itoa(round)+"=")

	if err = errors.Join(err, createdErr); err != nil {
		return err
	}

	taken.reaction.add(raised.Sub(created).Seconds())

	_, err = hostler.Run(ctx, "cluster", "kubectl", "demo", "wait", "--for=condition=Ready", "pod/"+name, "--timeout", longest.String())

	return errors.Join(err, pause(ctx, calming))
}

// measureSettled counts, beside the writes, the requests that only the autoscaler would make: reads of pools, and lists and events in the cluster.
func measureSettled(ctx context.Context, hostler driver.Hostler, taken *figures) error {
	count := func() (bySeries map[string]float64, err error) {
		bySeries = map[string]float64{}

		for _, source := range []struct{ command, resources []string }{
			{[]string{"kubectl"}, []string{"machinedeployments", "machines", "disruptionbudgets", "events"}},
			{[]string{"cluster", "kubectl", "demo"}, []string{"pods", "daemonsets", "poddisruptionbudgets", "persistentvolumes", "events"}},
		} {
			counts, countErr := requests(ctx, hostler, source.command...)
			err = errors.Join(err, countErr)

			for series, made := range counts {
				for _, resource := range source.resources {
					if strings.Contains(series, `resource="`+resource+`"`) && mayBeTheAutoscalers(source.command[0], series) {
						bySeries[source.command[0]+" "+series] = made
					}
				}
			}
		}

		return bySeries, err
	}

	if err := pause(ctx, settling); err != nil {
		return err
	}

	before, beforeErr := count()
	idleErr := measureIdle(ctx, hostler, taken)
	after, err := count()

	if len(before) == 0 {
		err = errors.Join(err, errors.New("no request was counted at all, so the count cannot be trusted"))
	}

	var total float64

	for series, made := range after {
		if made -= before[series]; made > 0 {
			log.Printf("%.0f of %s", made, series)
			total += made
		}
	}

	taken.idleRequests.add(total)

	return errors.Join(beforeErr, idleErr, err)
}

// mayBeTheAutoscalers leaves out watches, and two kinds of request to the cluster that its code has no call for: kubelets
// patch the status of their pods, and they and the control plane's health probe get single objects.
func mayBeTheAutoscalers(api, series string) bool {
	has := func(label string) bool { return strings.Contains(series, label) }

	return !has(`verb="WATCH"`) && (api != "cluster" || !has(`verb="GET"`) && !has(`subresource="status"`))
}
