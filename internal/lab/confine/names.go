package confine

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// UseResolver gives the calling thread the machine's files with another /etc/resolv.conf. The
// machine's own name server cannot be reached from the lab's network, and does not know its hosts.
func UseResolver(configuration string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}

	// Without this the mount below would appear on the machine too.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("detaching from the machine's mounts: %w", err)
	}

	// A machine without the file resolves no names, and neither does its lab's server.
	if err := unix.Mount(configuration, "/etc/resolv.conf", "", unix.MS_BIND, ""); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("mounting %s: %w", configuration, err)
	}

	return nil
}
