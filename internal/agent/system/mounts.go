package system

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Mount is one entry of the mount table.
type Mount struct {
	Point string
	// SameDevice says that it shows the file system on which it sits, as a folder bound onto itself does.
	SameDevice bool
}

// Mounts lists the mount table.
func (Linux) Mounts() ([]Mount, error) {
	table, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("read the mount table: %w", err)
	}

	devices := map[int][2]int{}
	for _, entry := range table {
		devices[entry.ID] = [2]int{entry.Major, entry.Minor}
	}

	mounts := make([]Mount, len(table))
	for index, entry := range table {
		mounts[index] = Mount{Point: entry.Mountpoint, SameDevice: devices[entry.ID] == devices[entry.Parent]}
	}

	return mounts, nil
}

// Unmount detaches the top mount at a path, with all below it. A path that is no mount point is left alone.
func (Linux) Unmount(point string) error {
	// A volume that was bound with its submounts is their peer: unmounting the copies would unmount the originals.
	err := unix.Mount("", point, "", unix.MS_REC|unix.MS_PRIVATE, "")

	// A dead network file system can refuse that, and must still go.
	if !errors.Is(err, unix.EINVAL) {
		err = unix.Unmount(point, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
	}

	if err == nil || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return nil
	}

	return &fs.PathError{Op: "unmount", Path: point, Err: err}
}
