package bundle

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Lock waits until no other process holds the lock on a folder. It is held until closed, or until the process ends.
func Lock(ctx context.Context, dir string) (io.Closer, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}

	descriptor := int(folder.Fd())
	locked := make(chan error, 1)

	go func() { locked <- unix.Flock(descriptor, unix.LOCK_EX) }()

	select {
	case err := <-locked:
		if err != nil {
			return nil, errors.Join(err, folder.Close())
		}

		return folder, nil
	case <-ctx.Done():
		// The system call cannot be cancelled, so the lock is given back as soon as it arrives.
		go func() {
			_ = errors.Join(<-locked, folder.Close())
		}()

		return nil, ctx.Err()
	}
}
