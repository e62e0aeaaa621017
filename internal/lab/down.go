package lab

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/folder"
)

// Down ends the lab's processes and removes all that it made, except the cache. It works from any state.
func (l *Lab) Down(ctx context.Context) error {
	lock, err := l.lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	found, err := l.tearDown(ctx)
	if err != nil {
		return err
	}

	if found {
		l.say("The lab is down")
	} else {
		l.say("There is no lab in %s", l.dir)
	}

	return nil
}

// tearDown asks nothing of the supervisor, which may be dead, and reports whether there was anything to remove.
func (l *Lab) tearDown(ctx context.Context) (found bool, err error) {
	name, err := l.cgroupName()
	if err != nil {
		return false, err
	}

	group, err := cgroup.Find(name)
	if err != nil {
		return false, err
	}

	_, err = os.Lstat(l.dir.Lab())
	found = err == nil || len(group) > 0

	// This goes first, so that commands stop addressing the lab even if the rest fails.
	if err := os.Remove(l.dir.LabKubeconfig()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}

	if err := group.Destroy(ctx); err != nil {
		return found, err
	}

	return found, folder.Remove(l.dir.Lab())
}
