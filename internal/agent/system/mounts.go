package system

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Mount is one entry of the mount table.
type Mount struct {
	Point string
	// SelfBound says that it shows the very folder that it covers.
	SelfBound bool
}

// Mounts lists the mount table.
func (Linux) Mounts() ([]Mount, error) {
	table, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("read the mount table: %w", err)
	}

	byID := map[int]*mountinfo.Info{}
	for _, entry := range table {
		byID[entry.ID] = entry
	}

	mounts := make([]Mount, len(table))
	for index, entry := range table {
		mounts[index] = Mount{Point: entry.Mountpoint, SelfBound: selfBound(entry, byID[entry.Parent])}
	}

	return mounts, nil
}

func selfBound(mount, parent *mountinfo.Info) bool {
	return parent != nil && mount.Major == parent.Major && mount.Minor == parent.Minor &&
		mount.Root == filepath.Join(parent.Root, strings.TrimPrefix(mount.Mountpoint, parent.Mountpoint))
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
