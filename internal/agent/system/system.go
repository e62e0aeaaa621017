// Package system acts on the running Linux kernel: processes, mounts, interfaces and the firewall.
// It does what it is told. What belongs to a claim is decided elsewhere.
package system

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"hostler.dev/hostler/internal/agent/firewall"
)

// Linux is the host that the process runs on.
type Linux struct{}

// SearchPath lists the folders in which commands look for programs.
func SearchPath() []string {
	return []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
}

// Run runs a program to its end. The program does not outlive ctx or the agent.
func (Linux) Run(ctx context.Context, output io.Writer, program string, arguments ...string) error {
	command := exec.CommandContext(ctx, locate(program), arguments...)
	command.Stdout, command.Stderr = output, output
	command.Dir = "/"
	// The agent's proxy leads to the gateway. kubeadm must not take it to the cluster.
	command.Env = []string{"PATH=" + strings.Join(SearchPath(), ":"), "LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 5 * time.Second

	// The kernel sends Pdeathsig when the starting thread ends, so that thread must not pass to another goroutine.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	return command.Run()
}

// locate does not depend on the caller's PATH, which under su or cloud-init may lack folders, or be unset.
func locate(program string) string {
	if filepath.IsAbs(program) {
		return program
	}

	for _, folder := range SearchPath() {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path
		}
	}

	return program
}

// UnitMissing reports whether err is systemctl's way of saying that there is no such unit.
func UnitMissing(err error) bool {
	const notInstalled = 5

	var exit interface{ ExitCode() int }

	return errors.As(err, &exit) && exit.ExitCode() == notInstalled
}

// SurveyFirewall lists the firewall's tables and chains.
func (Linux) SurveyFirewall() (firewall.Baseline, error) {
	return firewall.Survey()
}

// CleanFirewall removes what Kubernetes added since the baseline.
func (Linux) CleanFirewall(baseline firewall.Baseline) error {
	return firewall.Clean(baseline)
}
