package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// RemoveEmpty removes a folder or file only if it is empty.
func (d Disk) RemoveEmpty(location string) error {
	return d.inParent(location, func(parent *os.File) error {
		var status unix.Stat_t
		if err := unix.Fstatat(int(parent.Fd()), filepath.Base(location), &status, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return removalError(location, err)
		}

		if status.Mode&unix.S_IFMT == unix.S_IFREG && status.Size == 0 {
			return unlinkAt(parent, location, 0)
		}

		return unlinkAt(parent, location, unix.AT_REMOVEDIR)
	})
}

func (d Disk) unlink(location string) error {
	return d.inParent(location, func(parent *os.File) error { return unlinkAt(parent, location, 0) })
}

// inParent calls act with the folder that holds location, unless that is gone or the way to it now has a link.
func (d Disk) inParent(location string, act func(parent *os.File) error) error {
	parent, err := os.Open(d.Root)
	if err != nil {
		return err
	}

	for _, name := range strings.FieldsFunc(filepath.Dir(location), func(r rune) bool { return r == '/' }) {
		next, err := openFolder(parent, name)
		_ = parent.Close() // It was only read.

		if err != nil {
			return removalError(location, err)
		}

		parent = next
	}

	return errors.Join(act(parent), parent.Close())
}

// sweep removes a tree through descriptors, so that swapping a folder for a link cannot redirect it.
type sweep struct {
	// mount is the only mount that is entered. Device numbers would not do: a bind mount shares its source's.
	mount string
	kept  []string
}

// adopt gives a folder that existed its mode back, and makes it the sweep's mount if it always was one.
func (s *sweep) adopt(top *os.File, folder Folder) error {
	mount, err := mountOf(top)
	if err != nil || (mount != s.mount && !folder.Mounted) {
		return err
	}

	s.mount = mount

	info, err := top.Stat()
	if err != nil || info.Mode()&^fs.ModeType == folder.Mode {
		return err
	}

	return top.Chmod(folder.Mode)
}

func (s *sweep) remove(parent *os.File, location string) error {
	_, keep := slices.BinarySearch(s.kept, storable(location))

	folder, err := openFolder(parent, filepath.Base(location))

	switch {
	case errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP):
		if keep {
			return nil
		}

		return unlinkAt(parent, location, 0)
	case err != nil:
		return removalError(location, err)
	}

	if err := errors.Join(s.empty(folder, location), folder.Close()); err != nil || keep {
		return err
	}

	return unlinkAt(parent, location, unix.AT_REMOVEDIR)
}

func (s *sweep) empty(folder *os.File, location string) error {
	if mount, err := mountOf(folder); err != nil || mount != s.mount {
		return err
	}

	names, err := folder.Readdirnames(0)
	if err != nil {
		return err
	}

	for _, name := range names {
		if err := s.remove(folder, filepath.Join(location, name)); err != nil {
			return err
		}
	}

	return nil
}

func openFolder(parent *os.File, name string) (*os.File, error) {
	descriptor, err := unix.Openat(int(parent.Fd()), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}

	return os.NewFile(uintptr(descriptor), filepath.Join(parent.Name(), name)), nil
}

func unlinkAt(parent *os.File, location string, flags int) error {
	// A read-only file system refuses even to remove what is not there.
	var status unix.Stat_t
	if err := unix.Fstatat(int(parent.Fd()), filepath.Base(location), &status, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return removalError(location, err)
	}

	return removalError(location, unix.Unlinkat(int(parent.Fd()), filepath.Base(location), flags))
}

// removalError drops the errors which say that a path is gone, or is one that must stay:
// a link on the way, a mount point, a folder that still holds something, or one that took a file's place.
func removalError(location string, err error) error {
	if err == nil || absent(err) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EBUSY) ||
		errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EISDIR) {
		return nil
	}

	return &fs.PathError{Op: "remove", Path: location, Err: err}
}

// mountOf identifies the mount that holds an open file. It asks /proc, as statx knows only from Linux 5.8.
func mountOf(file *os.File) (string, error) {
	info, err := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", file.Fd()))
	if err != nil {
		return "", err
	}

	for line := range strings.Lines(string(info)) {
		if id, found := strings.CutPrefix(line, "mnt_id:"); found {
			return strings.TrimSpace(id), nil
		}
	}

	return "", fmt.Errorf("the kernel does not say which mount holds %s", file.Name())
}

func mountOfPath(path string) (string, error) {
	file, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()

	return mountOf(file)
}
