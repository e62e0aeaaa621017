package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	defaultMemory = 256 * mebibyte
	// patience ends a probe that waits for ever. One that computes for ever meets its cap on CPU first.
	patience = 20 * time.Minute
)

var errOutOfMemory = errors.New("it ran out of memory")

// glutton is no limit of Hostler's. It reads without one, to show that the cap bites.
var glutton = limit{name: "glutton", input: func(size int) trial {
	return func() error {
		_, err := io.ReadAll(io.LimitReader(endless("", "x"), int64(size)))

		return err
	}
}}

func checkCap(ctx context.Context, scratch string) error {
	if _, err := glutton.run(ctx, order{Site: site{Scratch: scratch}, Size: 4 * defaultMemory}); !errors.Is(err, errOutOfMemory) {
		return errors.Join(errors.New("the cap on memory does not bite"), err)
	}

	fmt.Printf("The cap bites: a process that read %d MiB under one of %d MiB ran out of memory.\n\n", 4*defaultMemory/mebibyte, defaultMemory/mebibyte)

	return nil
}

func capped(ctx context.Context, memory int, cpu time.Duration, arguments ...string) *exec.Cmd {
	caps := []string{cappedVerb, strconv.Itoa(memory), strconv.Itoa(int(cpu.Seconds()))}
	command := exec.CommandContext(ctx, must(os.Executable()), append(caps, arguments...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// The stacks of threads count against the cap, and so must not depend on the machine.
	command.Env = append(os.Environ(), "GOMAXPROCS=2")

	return command
}

func (l limit) memoryCap() int { return cmp.Or(l.memory, defaultMemory) }

// run has a child process carry an order out, in a folder of its own.
func (l limit) run(ctx context.Context, given order) (result outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	if given.Site.Scratch, err = os.MkdirTemp(given.Site.Scratch, ""); err != nil {
		return result, err
	}
	defer func() { _ = os.RemoveAll(given.Site.Scratch) }()

	if given.Limit = l.name; !l.served {
		given.Site.ServerPID = 0
	}

	var output, complaints bytes.Buffer

	cpu := 30*time.Second + time.Duration(l.size/gibibyte)*20*time.Second
	command := capped(ctx, l.memoryCap(), cpu, must(os.Executable()), probeVerb, string(must(json.Marshal(given))))
	command.Stdout, command.Stderr = &output, &complaints

	switch err := command.Run(); {
	case strings.Contains(complaints.String(), "out of memory") || strings.Contains(complaints.String(), "cannot allocate memory"):
		return result, errOutOfMemory
	case err != nil && command.ProcessState != nil && !command.ProcessState.Exited():
		return result, fmt.Errorf("it was ended after %.0f s of CPU", (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds())
	case err != nil:
		return result, fmt.Errorf("%w: %.400s", err, &complaints)
	}

	if err := json.Unmarshal(output.Bytes(), &result); err != nil {
		return result, err
	}

	// The kernel lets one mapping pass the cap, if it takes the place of a reservation.
	if result.Peak > l.memoryCap() {
		return result, fmt.Errorf("it took %d MiB", result.Peak/mebibyte)
	}

	return result, nil
}
