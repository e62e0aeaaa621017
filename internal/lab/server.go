package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/network"
)

// stopGrace is how long a cancelled command has between SIGTERM and SIGKILL.
const stopGrace = 10 * time.Second

// buildBundle runs outside the lab's network, since it may have modules to download.
func (l *Lab) buildBundle(ctx context.Context, group cgroup.Group) error {
	command, err := hostlerCommand(ctx, l.dir.LabServer(), "bundle", "build", "--from", "source")
	if err != nil {
		return err
	}

	command.Stdout, command.Stderr = l.progress, l.progress

	if err := group.Run(command); err != nil {
		return failure("building the lab's bundle", err)
	}

	return nil
}

// startServer returns when the server is ready and commands are pointed at it.
func (l *Lab) startServer(ctx context.Context) error {
	if _, err := l.client.Start(ctx, control.ServerName); err != nil {
		return err
	}

	local, err := l.client.Forward(ctx, network.ServerAPI.String())
	if err != nil {
		return err
	}

	if err := copyKubeconfig(l.dir, "https://"+local); err != nil {
		return err
	}

	l.say("The server is ready at https://%s", local)

	return nil
}

// ask runs a command against the lab's server as a user would, and returns its output.
func (l *Lab) ask(ctx context.Context, arguments ...string) (string, error) {
	command, err := hostlerCommand(ctx, l.dir, arguments...)
	if err != nil {
		return "", err
	}

	var output, complaints bytes.Buffer

	command.Stdout, command.Stderr = &output, &complaints

	if err := command.Run(); err != nil {
		step := "`hostler " + strings.Join(arguments, " ") + "`"

		return "", fmt.Errorf("%w: %s", failure(step, err), strings.TrimSpace(complaints.String()))
	}

	return strings.TrimSpace(output.String()), nil
}

func hostlerCommand(ctx context.Context, dir home.Dir, arguments ...string) (*exec.Cmd, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}

	command := newCommand(ctx, executable, arguments...)
	command.Env = append(os.Environ(), home.Variable+"="+string(dir))

	return command, nil
}

func newCommand(ctx context.Context, program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopGrace

	return command
}

// failure keeps only the text of a step's error. An *exec.ExitError in the chain would be taken
// for the result of `lab exec`, which is passed on in silence.
func failure(step string, err error) error {
	return fmt.Errorf("%s failed (%s)", step, err.Error())
}
