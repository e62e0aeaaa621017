package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/confine"
)

// InitCommand is the hidden subcommand of `hostler lab` that must call Init.
const InitCommand = "init"

// notifySocket is where systemd reports that it has booted. Abstract names are private to a network namespace.
const notifySocket = "@hostler-lab"

// Boot is one run of a host, from power on until its first process ends.
type Boot struct {
	command *exec.Cmd
	notify  net.PacketConn
	ready   chan struct{}
}

// Boot powers the host on, in an empty cgroup. When it returns, systemd is running on the host's own root.
func (h Host) Boot(group cgroup.Group) (*Boot, error) {
	// This very binary, even if its file has been replaced since.
	command := exec.Command("/proc/self/exe", "lab", InitCommand)
	command.Args[0] = os.Args[0]
	command.SysProcAttr = &syscall.SysProcAttr{
		Setsid: true,
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC |
			syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
	}

	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}

	complaints, err := command.StderrPipe()
	if err != nil {
		return nil, err
	}

	if err := confine.OnThread(func() error { return group.Start(command) }); err != nil {
		return nil, fmt.Errorf("creating namespaces: %w", err)
	}

	boot := &Boot{command: command, ready: make(chan struct{})}

	if err := boot.handOver(plan{Host: h, Hierarchies: group.Hierarchies()}, input, complaints); err != nil {
		boot.Kill()
		boot.Wait()

		return nil, err
	}

	go boot.awaitReady()

	return boot, nil
}

// handOver does what Init needs from outside, lets it go ahead, and waits until it has become systemd.
func (b *Boot) handOver(plan plan, input io.Writer, complaints io.Reader) error {
	if err := plan.Cards.Plug(b.PID()); err != nil {
		return err
	}

	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", b.PID()))
	if err != nil {
		return err
	}
	defer func() { _ = namespace.Close() }()

	err = confine.InNetwork(namespace, func() (err error) {
		b.notify, err = net.ListenPacket("unixgram", notifySocket)

		return err
	})
	if err != nil {
		return err
	}

	if err := json.NewEncoder(input).Encode(plan); err != nil {
		return fmt.Errorf("instructing the host's first process: %w", err)
	}

	said, err := io.ReadAll(complaints)
	if err != nil {
		return err
	}

	// Silence is not success: a process that was killed is silent too.
	if !strings.HasSuffix(string(said), handOverMark) {
		return errors.New("the host's first process ended before systemd began: " + strings.TrimSpace(string(said)))
	}

	return nil
}

func (b *Boot) awaitReady() {
	defer func() { _ = b.notify.Close() }()

	buffer := make([]byte, 4096)

	for {
		length, _, err := b.notify.ReadFrom(buffer)
		if err != nil {
			return
		}

		if slices.Contains(strings.Split(string(buffer[:length]), "\n"), "READY=1") {
			close(b.ready)

			return
		}
	}
}

// PID is the machine's number for the host's systemd.
func (b *Boot) PID() int { return b.command.Process.Pid }

// Ready is closed when systemd has finished starting its units.
func (b *Boot) Ready() <-chan struct{} { return b.ready }

// Kill cuts the power: the kernel ends a PID namespace with its first process.
func (b *Boot) Kill() {
	_ = b.command.Process.Kill() // It fails only when the host is off already.
}

// Wait returns when the host has stopped, and reports whether it asked to be booted again.
func (b *Boot) Wait() (reboot bool) {
	err := b.command.Wait()

	if b.notify != nil {
		_ = b.notify.Close()
	}

	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return false
	}

	// This is how the kernel reports reboot(2) in a PID namespace. Power-off arrives as SIGINT.
	status, known := exit.Sys().(syscall.WaitStatus)

	return known && status.Signaled() && status.Signal() == syscall.SIGHUP
}
