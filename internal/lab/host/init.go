package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/confine"
)

// SearchPath is the PATH of a host's processes.
const SearchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// handOverMark is the last thing that Init says before it becomes systemd.
const handOverMark = "starting systemd\n"

// plan is what Boot tells Init.
type plan struct {
	Host

	Hierarchies []cgroup.Hierarchy
}

// Init is a host's first process. It builds the host's view of the world and becomes systemd, or returns why not.
func Init() error {
	if os.Getpid() != 1 {
		return errors.New("only the lab runs this command; use `hostler lab up`")
	}

	// The cgroup namespace and the restrictions belong to the thread that goes on to exec.
	runtime.LockOSThread()

	var plan plan
	if err := json.NewDecoder(os.Stdin).Decode(&plan); err != nil {
		return fmt.Errorf("reading the boot plan: %w", err)
	}

	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("creating a cgroup namespace: %w", err)
	}

	if err := plan.Cards.Configure(); err != nil {
		return err
	}

	if err := plan.mountAll(); err != nil {
		return err
	}

	if err := confine.Restrict(); err != nil {
		return err
	}

	return becomeSystemd()
}

func becomeSystemd() error {
	// Boot reads standard error to its end, which therefore has to come with a successful exec.
	syscall.CloseOnExec(syscall.Stdin)
	syscall.CloseOnExec(syscall.Stderr)

	if _, err := os.Stderr.WriteString(handOverMark); err != nil {
		return err
	}

	environment := []string{"container=hostler-lab", "NOTIFY_SOCKET=" + notifySocket, "PATH=" + SearchPath}

	return fmt.Errorf("starting systemd: %w", syscall.Exec("/sbin/init", []string{"/sbin/init"}, environment))
}
