// Command chaos breaks a real cluster in the lab for a time, while an operator works on it and a client writes to it, and then
// checks that nothing was lost. It needs root and the binaries in bin/. docs/development.md says what it does.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/test/driver"
)

const (
	cluster        = "ha"
	hosts, members = 6, 3
)

// world is the lab, with a way to each API.
type world struct {
	driver.Hostler

	management, workload client.Client
}

func main() {
	seed := flag.Uint64("seed", 1, "picks the faults and the work; their timing against the cluster's still varies")
	length := flag.Duration("for", 30*time.Minute, "how long to go on")
	keep := flag.Bool("keep", false, "leave the lab up after a failure")
	flag.Parse()
	runtimelog.SetLogger(logr.Discard())

	if err := run(*seed, *length, *keep); err != nil {
		log.Fatal(err)
	}
}

func run(seed uint64, length time.Duration, keep bool) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	folder, err := os.MkdirTemp("", "hostler-chaos")
	if err != nil {
		return err
	}

	w := new(world)
	if w.Hostler, err = driver.New(".", folder); err != nil {
		return err
	}

	defer func() {
		if err != nil && keep {
			log.Printf("The lab is up, with HOSTLER_HOME=%s", folder)
		} else if _, downErr := w.Run(context.WithoutCancel(ctx), "lab", "down"); downErr != nil {
			err = errors.Join(err, downErr)
		} else {
			err = errors.Join(err, os.RemoveAll(folder))
		}
	}()

	if err := w.build(ctx); err != nil {
		return err
	}

	return w.endure(ctx, seed, length)
}

func (w *world) build(ctx context.Context) error {
	if _, err := w.Run(ctx, "lab", "up", "--hosts", strconv.Itoa(hosts)); err != nil {
		return err
	}

	_, err := w.Run(ctx, "cluster", "create", cluster, "--control-planes", strconv.Itoa(members), "--virtual-ip", "10.77.0.200", "--workers", "1")
	if err != nil {
		return err
	}

	if w.management, err = w.Management(); err != nil {
		return err
	}

	kubeconfig, err := w.Run(ctx, "cluster", "kubeconfig", cluster)
	if err == nil {
		w.workload, err = driver.Connect([]byte(kubeconfig))
	}

	return err
}

func (w *world) endure(ctx context.Context, seed uint64, length time.Duration) error {
	storm, calm := context.WithTimeout(ctx, length)
	defer calm()

	var (
		actors            sync.WaitGroup
		acknowledged      []string
		faults, doubleErr error
	)

	actors.Go(func() { acknowledged = w.write(storm) })
	actors.Go(func() { w.operate(storm, rand.New(rand.NewPCG(seed, 1))) }) //nolint:gosec // It has to repeat.
	actors.Go(func() { doubleErr = w.watchClaims(storm) })

	faults = w.disturb(ctx, storm, rand.New(rand.NewPCG(seed, 2))) //nolint:gosec // It has to repeat.

	calm()
	actors.Wait()

	if err := errors.Join(faults, doubleErr, w.settle(ctx)); err != nil {
		return err
	}

	if err := errors.Join(w.checkRecords(ctx, acknowledged), w.checkFreeHosts(ctx)); err != nil {
		return err
	}

	log.Printf("Seed %d: all %d acknowledged records are there, no host was claimed twice or leaked, and all has settled", seed, len(acknowledged))

	return nil
}

// pause reports whether the whole time has passed.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

func between(random *rand.Rand, least, most int) time.Duration {
	return time.Duration(least+random.IntN(most-least+1)) * time.Second
}
