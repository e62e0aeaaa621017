package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"hostler.dev/hostler/internal/wire"
	"hostler.dev/hostler/internal/workload"
	"hostler.dev/hostler/test/puppet"
)

// casting is what the process that plays the hosts is told.
type casting struct {
	Server, CA, Token string
	Count             int
	Kubeconfig        corev1.Secret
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
