// Package moto installs and runs moto, the AWS emulator, and sends it calls.
package moto

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/folder"
)

// Version is the release whose faults the front knows and mends.
const Version = "5.1.22"

// ErrMissing means that moto has not been installed.
var ErrMissing = errors.New("moto " + Version + " is not installed")

// Installation is a folder that holds a Python environment with moto, or is meant to.
type Installation string

func (i Installation) environment() string { return filepath.Join(string(i), "environment") }

func (i Installation) python() string { return filepath.Join(i.environment(), "bin", "python") }

// mark is written last. An environment holds its own path, so it cannot be built elsewhere and renamed.
func (i Installation) mark() string { return filepath.Join(string(i), "complete") }

// Find returns the installation in the user's cache, or its place and ErrMissing.
func Find() (Installation, error) {
	cache, err := home.Cache()
	if err != nil {
		return "", err
	}

	installation := Installation(filepath.Join(cache, "moto-"+Version))

	for _, path := range []string{installation.mark(), installation.python()} {
		if _, err := os.Stat(path); err != nil {
			return installation, ErrMissing
		}
	}

	return installation, nil
}

// Install puts moto into the user's cache unless it is there. It runs each step with run, such as (*exec.Cmd).Run.
func Install(ctx context.Context, run func(*exec.Cmd) error, progress io.Writer) error {
	installation, err := Find()
	if !errors.Is(err, ErrMissing) {
		return err
	}

	_, _ = fmt.Fprintf(progress, "Installing moto %s, the AWS emulator (a minute, the first time only)\n", Version)

	lock, err := folder.AwaitLock(ctx, string(installation))
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	if _, err := Find(); err == nil {
		return nil
	}

	failures := []error{errors.New("cannot install moto, which takes micromamba, or python3 (3.10 or later) with venv and pip")}

	for _, steps := range installation.recipes() {
		err := installation.build(ctx, run, steps, lock)
		if err == nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}

		failures = append(failures, fmt.Errorf("with %s: %w", steps[0][0], err))
	}

	return errors.Join(failures...)
}

func (i Installation) recipes() [][][]string {
	check := []string{i.python(), "-I", "-c", "import moto.server, moto.ec2, moto.elb, moto.elbv2, moto.sts"}

	return [][][]string{
		{
			{"micromamba", "create", "--yes", "--prefix", i.environment(), "--override-channels", "--channel", "conda-forge", "moto=" + Version},
			check,
		},
		{
			{"python3", "-m", "venv", i.environment()},
			{i.python(), "-m", "pip", "install", "--no-input", "moto[server]==" + Version},
			check,
		},
	}
}

func (i Installation) build(ctx context.Context, run func(*exec.Cmd) error, steps [][]string, lock *os.File) error {
	if _, err := exec.LookPath(steps[0][0]); err != nil {
		return errors.New("it is not on the PATH")
	}

	if err := errors.Join(os.RemoveAll(i.mark()), folder.Remove(i.environment())); err != nil {
		return err
	}

	log, err := os.Create(filepath.Join(string(i), steps[0][0]+".log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	for _, step := range steps {
		command := exec.CommandContext(ctx, step[0], step[1:]...)
		command.Stdout, command.Stderr = log, log
		command.ExtraFiles = []*os.File{lock} // A step that outlives this process still keeps others out.
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }

		if err := run(command); err != nil {
			// Only the text: the commands take an *exec.ExitError for the result of `lab exec`.
			return fmt.Errorf("%s; %s", err.Error(), folder.Tail(log.Name()))
		}
	}

	return os.WriteFile(i.mark(), nil, 0o644)
}
