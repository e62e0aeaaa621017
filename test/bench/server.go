package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hostler.dev/hostler/test/driver"
)

// afterStart is how long an empty server runs before its memory is read, so that late caches are counted.
const afterStart = 10 * time.Second

var peakPattern = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// withHome lends a state folder.
func withHome(use func(driver.Hostler) error) error {
	folder, err := os.MkdirTemp("", "hostler-bench")
	if err != nil {
		return err
	}

	hostler, err := driver.New(".", folder)
	if err == nil {
		err = use(hostler)
	}

	return errors.Join(err, os.RemoveAll(folder))
}

// measureServer runs a server outside the lab, where its flushes reach the disk.
func measureServer(ctx context.Context, taken *figures) error {
	return withHome(func(hostler driver.Hostler) error {
		server := hostler.Command(ctx, "server", "--listen", "127.0.0.1:0", "--api-listen", "127.0.0.1:0")

		output, err := server.StderrPipe()
		if err != nil {
			return err
		}

		began := time.Now()
		if err := server.Start(); err != nil {
			return err
		}

		if err = awaitLine(output, "Hostler is ready"); err == nil {
			taken.serverReady.add(time.Since(began).Seconds())
			err = errors.Join(pause(ctx, afterStart), addPeak(taken.serverMemory, server.Process.Pid))
		}

		return errors.Join(err, server.Process.Signal(syscall.SIGTERM), server.Wait())
	})
}

func awaitLine(output io.Reader, text string) error {
	var said []string

	for lines := bufio.NewScanner(output); lines.Scan(); {
		if said = append(said, lines.Text()); strings.Contains(lines.Text(), text) {
			return nil
		}
	}

	return fmt.Errorf("the program ended before it said %q:\n%s", text, strings.Join(said, "\n"))
}

func addPeak(to *figure, pid int) error {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return err
	}

	return addPeakFrom(to, string(status))
}

// addPeakFrom reads the high-water mark of the resident set, which counts the program's own pages too.
func addPeakFrom(to *figure, status string) error {
	match := peakPattern.FindStringSubmatch(status)
	if match == nil {
		return fmt.Errorf("no VmHWM in %q", status)
	}

	kibibytes, err := strconv.ParseFloat(match[1], 64)
	to.add(kibibytes / 1024)

	return err
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
