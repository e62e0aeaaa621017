package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/confine"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/folder"
)

// Command is the hidden subcommand of `hostler lab` that must call Run.
const Command = "supervise"

// The descriptors that Launch passes to Run.
const (
	controlDescriptor = 3 + iota
	machineNetworkDescriptor
)

// LogPath is the file that takes the supervisor's output.
func LogPath(dir home.Dir) string { return filepath.Join(dir.Lab(), "supervisor.log") }

// Launch starts a supervisor in a new network namespace, below the lab's cgroup. Its socket exists
// beforehand, so a request may be sent at once: the reply comes when the supervisor is ready.
func Launch(dir home.Dir, lab cgroup.Group) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}

	group, err := lab.Child("supervisor")
	if err != nil {
		return err
	}

	socket, err := control.Listen(dir.Lab())
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()

	machineNetwork, err := os.Open("/proc/self/ns/net")
	if err != nil {
		return err
	}
	defer func() { _ = machineNetwork.Close() }()

	log, err := folder.OpenLog(LogPath(dir))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	command := exec.Command(executable, "lab", Command)
	command.Dir = "/"
	command.Env = Environment(dir)
	command.Stdout, command.Stderr = log, log
	command.ExtraFiles = []*os.File{socket, machineNetwork}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: syscall.CLONE_NEWNET}

	if err := confine.OnThread(func() error { return group.Start(command) }); err != nil {
		return fmt.Errorf("starting the lab's supervisor in a network namespace of its own: %w", err)
	}

	return command.Process.Release()
}

// Environment is the caller's own, adapted to the lab's network, from which no proxy can be reached.
func Environment(dir home.Dir) []string {
	return append(os.Environ(), home.Variable+"="+string(dir), "NO_PROXY=*", "no_proxy=*")
}
