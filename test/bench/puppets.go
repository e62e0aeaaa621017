package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/driver"
	"hostler.dev/hostler/test/puppet"
)

// casting is what the process that plays the hosts is told.
type casting struct {
	Server, CA, Token string
	Count             int
	Kubeconfig        corev1.Secret
}

var tokenPattern = regexp.MustCompile(`HOSTLER_TOKEN=(\S+)`)

// cast creates the cluster, and gathers what hosts need to join it.
func cast(ctx context.Context, hostler driver.Hostler, count int, flags ...string) (given casting, err error) {
	_, err = hostler.Run(ctx, append([]string{"cluster", "create", "demo", "--controller-manager-arg", "node-monitor-grace-period=2h"}, flags...)...)
	if err != nil {
		return given, err
	}

	enrolled, enrolledErr := hostler.Shell(ctx, "host-1", "cat /var/lib/hostler/identity.json")
	line, lineErr := hostler.Run(ctx, "token", "create", "--uses", strconv.Itoa(count))
	given.Kubeconfig, err = driver.Read[corev1.Secret](ctx, hostler, "kubectl", "get", "secret", workload.KubeconfigName("demo"))

	if match := tokenPattern.FindStringSubmatch(line); match != nil {
		given.Token, given.Count = strings.Trim(match[1], "'"), count
	}

	return given, errors.Join(err, enrolledErr, lineErr, json.Unmarshal([]byte(enrolled), &given))
}

// withPuppets has the hosts played meanwhile. It lends a way to wait until all of them have a content in the timed file.
func withPuppets(ctx context.Context, hostler driver.Hostler, given casting, use func(awaitAll func(string) error) error) error {
	self, selfErr := os.Executable()
	players := hostler.Command(ctx, "lab", "exec", "server", "--", self, "-puppets")
	players.Stderr = os.Stderr

	input, inputErr := players.StdinPipe()
	output, outputErr := players.StdoutPipe()

	if err := errors.Join(selfErr, inputErr, outputErr); err != nil {
		return err
	}

	if err := players.Start(); err != nil {
		return err
	}

	err := json.NewEncoder(input).Encode(given)
	if err == nil {
		err = use(func(text string) error { return awaitLine(output, text) })
	}

	return errors.Join(err, input.Close(), players.Wait())
}

// playPuppets runs in the lab's network, until its input ends. It prints the content of the timed file once every host has it.
func playPuppets() error {
	var given casting
	if err := json.NewDecoder(os.Stdin).Decode(&given); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)

		stop()
	}()

	config, err := workload.Config(&given.Kubeconfig)
	if err != nil {
		return err
	}

	cluster, err := workload.Dial(config)
	if err != nil {
		return err
	}

	var (
		mutex sync.Mutex
		have  = map[string]int{}
	)

	applied := func(revision *wire.Revision) {
		mutex.Lock()
		defer mutex.Unlock()

		for _, item := range revision.GetItems() {
			content := string(item.GetFile().GetContent())
			if have[content]++; have[content] == given.Count {
				fmt.Println(content)
			}
		}
	}

	return puppet.Troupe{Server: given.Server, CA: given.CA, Token: given.Token, Count: given.Count, Cluster: cluster, Applied: applied}.Run(ctx)
}
