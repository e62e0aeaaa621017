// Package folder locks and removes the lab's folders, and reads the logs in them.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"
)

// ErrLocked means that another process holds a folder's lock.
var ErrLocked = errors.New("in use by another process")

// Lock creates a private folder if need be, and holds it until the returned file is closed. It does not wait.
func Lock(path string) (*os.File, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}

	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}

	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = file.Close()

		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ErrLocked
		}

		return nil, fmt.Errorf("locking %s: %w", path, err)
	}

	return file, nil
}

// AwaitLock is Lock for a folder in the cache, which another lab may be filling: it waits its turn.
func AwaitLock(ctx context.Context, path string) (*os.File, error) {
	var lock *os.File

	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (done bool, err error) {
		lock, err = Lock(path)
		if errors.Is(err, ErrLocked) {
			return false, nil
		}

		return true, err
	})

	return lock, err
}

// Remove deletes a folder. If anything is mounted in it, it deletes nothing: the lab mounts only
// inside its own namespaces, so such a mount holds somebody else's data.
func Remove(path string) error {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}

	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(resolved))
	if err != nil {
		return fmt.Errorf("listing mounts: %w", err)
	}

	if len(mounts) > 0 {
		return fmt.Errorf("cannot remove %s while something is mounted on %s; unmount it and try again",
			path, mounts[0].Mountpoint)
	}

	return os.RemoveAll(path)
}

// OpenLog opens a log for appending.
func OpenLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Tail returns the end of a log under a line that names it, to close an error message with.
func Tail(path string) string {
	const shown = 15

	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Sprintf("its log is unreadable: %v", err)
	}

	lines := strings.Split(strings.TrimSpace(string(content)), "\n")

	return fmt.Sprintf("%s ends with:\n%s", path, strings.Join(lines[max(0, len(lines)-shown):], "\n"))
}
