package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"time"
)

// managedFolder is where the operator's NodeConfig writes.
const managedFolder = "/etc/chaos"

// fault is a command of hostler, and the one that undoes it.
type fault struct {
	name       string
	begin, end []string
	// longest is in seconds. A dead member is replaced after 120.
	longest int
}

func faultsOf(host string) []fault {
	shell := func(script string) []string { return []string{"lab", "exec", host, "--", "sh", "-ec", script} }

	// The kernel's token bucket holds packets back in its queue. One that passes no whole packet drops them all.
	throttle := func(settings string) []string { return shell("tc qdisc add dev eth0 root tbf " + settings) }
	unthrottle := shell("tc qdisc del dev eth0 root")

	// The lab's hosts share the machine's disk. To the agent and what it runs, a limit on the size of files is like a full one.
	limitFiles := func(size string) []string {
		return shell("prlimit --pid $(systemctl show --value --property MainPID hostler-agent) --fsize=" + size + ":")
	}

	return []fault{
		{"the server is killed", []string{"lab", "kill", "server"}, []string{"lab", "start", "server"}, 30},
		{"the agent of " + host + " is killed", shell("systemctl kill --signal KILL --kill-whom main hostler-agent"), shell("true"), 5},
		{host + " loses its power", []string{"lab", "kill", host}, []string{"lab", "start", host}, 200},
		{"the link of " + host + " is cut", throttle("rate 8bit burst 10 limit 1"), unthrottle, 60},
		{"the link of " + host + " is slow", throttle("rate 256kbit burst 4k latency 1s"), unthrottle, 60},
		{"the agent of " + host + " can write no file", limitFiles("0"), limitFiles("unlimited"), 90},
		{
			"a disk of " + host + " is full",
			shell(fmt.Sprintf("mkdir -p %[1]s; mount -t tmpfs -o size=4k full %[1]s; cat /dev/zero > %[1]s/filler || true", managedFolder)),
			shell("umount --lazy " + managedFolder + " || true"), 90,
		},
	}
}

// disturb has one fault at a time until the storm is over, and undoes the last. The next often comes before the cluster has recovered.
func (w *world) disturb(ctx, storm context.Context, random *rand.Rand) error {
	var deck []int

	for pause(storm, between(random, 2, 20)) {
		// Every kind of fault comes once before any comes again.
		faults := faultsOf(fmt.Sprint("host-", 1+random.IntN(hosts)))
		if len(deck) == 0 {
			deck = random.Perm(len(faults))
		}

		chosen := faults[deck[0]]
		deck = deck[1:]
		length := between(random, 1, chosen.longest)

		log.Printf("For %s, %s", length, chosen.name)

		if _, err := w.Run(ctx, chosen.begin...); err != nil {
			return err
		}

		pause(storm, length)

		ending, cancel := context.WithTimeout(ctx, 2*time.Minute)
		_, err := w.Run(ending, chosen.end...)

		if cancel(); err != nil {
			return err
		}
	}

	return nil
}
