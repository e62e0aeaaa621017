// Package confine prepares the thread from which a process of the lab is forked. Namespaces, capabilities and
// system call filters belong to a thread, and a child inherits them, so no helper process is needed to set them.
package confine

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// OnThread runs work on a thread that is thrown away afterwards, with all that work did to it.
func OnThread(work func() error) error {
	result := make(chan error)

	go func() {
		runtime.LockOSThread()

		// The main thread cannot exit, and /proc/self describes it. Holding it forces work onto another.
		if unix.Gettid() == os.Getpid() {
			defer runtime.UnlockOSThread()

			result <- OnThread(work)

			return
		}

		result <- work()
	}()

	return <-result
}

// InNetwork runs work in a network namespace. Sockets that it opens stay there.
func InNetwork(namespace *os.File, work func() error) error {
	return OnThread(func() error {
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("entering a network namespace: %w", err)
		}

		return work()
	})
}

// JoinProcesses places the children of the calling thread in the PID namespace of a process.
func JoinProcesses(pid int) error {
	namespace, err := unix.Open(fmt.Sprintf("/proc/%d/ns/pid", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening the PID namespace of process %d: %w", pid, err)
	}
	defer func() { _ = unix.Close(namespace) }()

	if err := unix.Setns(namespace, unix.CLONE_NEWPID); err != nil {
		return fmt.Errorf("entering the PID namespace of process %d: %w", pid, err)
	}

	return nil
}
