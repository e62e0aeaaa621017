package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"

	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/confine"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/host"
	"hostler.dev/hostler/internal/lab/supervisor"
)

// Streams are a command's standard streams. A file, such as a terminal, is handed over as it is.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Exec runs a command as root on a host, or in the server's network. If it fails, the error is an *exec.ExitError.
func (l *Lab) Exec(ctx context.Context, name string, arguments []string, streams Streams) error {
	nsenter, err := findNsenter()
	if err != nil {
		return err
	}

	command := newCommand(ctx, nsenter)
	command.Stdin, command.Stdout, command.Stderr = streams.In, streams.Out, streams.Err

	if name == control.ServerName {
		err = l.startBesideServer(ctx, command, arguments)
	} else {
		err = l.startOnHost(ctx, name, command, arguments)
	}

	if err != nil {
		return err
	}

	return command.Wait()
}

// startBesideServer goes by the supervisor, so that it works while the server is off.
func (l *Lab) startBesideServer(ctx context.Context, nsenter *exec.Cmd, arguments []string) error {
	status, err := l.client.Status(ctx)
	if err != nil {
		return err
	}

	group, err := cgroup.Of(status.SupervisorPID)
	if err != nil {
		return err
	}

	nsenter.Args = append(nsenter.Args, "--target", strconv.Itoa(status.SupervisorPID), "--net", "--")
	nsenter.Args = append(nsenter.Args, arguments...)
	nsenter.Env = supervisor.ServerEnvironment(l.dir, status.AWS)

	return confine.OnThread(func() error {
		if err := supervisor.UseLabNames(l.dir); err != nil {
			return err
		}

		return group.Start(nsenter)
	})
}

func (l *Lab) startOnHost(ctx context.Context, name string, nsenter *exec.Cmd, arguments []string) error {
	member, err := l.client.Get(ctx, name)
	if err != nil {
		return err
	}

	if member.State == control.Off {
		return fmt.Errorf("%s is off; start it with `hostler lab start %s`", name, name)
	}

	nsenter.Args = append(nsenter.Args,
		"--target", strconv.Itoa(member.PID), "--mount", "--uts", "--ipc", "--net", "--cgroup", "--")
	nsenter.Args = append(nsenter.Args, arguments...)
	nsenter.Env = hostEnvironment()

	if err := confine.OnThread(func() error { return forkInto(member.PID, nsenter) }); err != nil {
		return fmt.Errorf("cannot enter %s, which may be shutting down: %w", name, err)
	}

	return nil
}

// forkInto joins the PID namespace itself. nsenter would have to fork for that, and would then pass on no signals.
func forkInto(pid int, nsenter *exec.Cmd) error {
	group, err := cgroup.Of(pid)
	if err != nil {
		return err
	}

	if err := confine.JoinProcesses(pid); err != nil {
		return err
	}

	if err := confine.Restrict(); err != nil {
		return err
	}

	return group.Start(nsenter)
}

func hostEnvironment() []string {
	environment := []string{"PATH=" + host.SearchPath, "HOME=/root", "USER=root", "LANG=C.UTF-8"}
	if terminal := os.Getenv("TERM"); terminal != "" {
		environment = append(environment, "TERM="+terminal)
	}

	return environment
}

func findNsenter() (string, error) {
	path, err := exec.LookPath("nsenter")
	if err != nil {
		return "", errors.New("the lab enters its hosts with nsenter, which is missing; run: apt-get install util-linux")
	}

	return path, nil
}
