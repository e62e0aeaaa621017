// Package isolated runs a package's tests in mount and network namespaces of their own, so that their
// mounts, interfaces and firewall rules are real and still change nothing on the machine.
package isolated

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
)

// outsideVariable names the mount namespace that the tests have left.
const outsideVariable = "HOSTLER_TEST_OUTSIDE"

// Main is for TestMain.
func Main(m *testing.M) {
	if err := isolate(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot enter private namespaces, which needs root or user namespaces:", err)
		os.Exit(1)
	}

	m.Run()
}

// isolate returns nil only inside the new namespaces.
func isolate() error {
	current, err := os.Readlink("/proc/self/ns/mnt")
	if err != nil {
		return err
	}

	if outside := os.Getenv(outsideVariable); outside != "" && outside != current {
		syscall.Umask(0o022)

		// The mount hides the machine's own xtables.lock.
		return errors.Join(syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""), netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}))
	}

	command := exec.CommandContext(context.Background(), "/proc/self/exe", os.Args[1:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.Env = append(os.Environ(), outsideVariable+"="+current)
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}

	if os.Geteuid() != 0 {
		command.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		command.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		command.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}

	if err = command.Run(); command.ProcessState != nil {
		os.Exit(command.ProcessState.ExitCode())
	}

	return err
}
