package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write replaces a file atomically and durably, and creates its parents.
func (d Disk) Write(name string, content []byte, mode fs.FileMode) error {
	err := replace(d.Path(name), func(draft string) error {
		file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}

		_, err = file.Write(content)

		return errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
	})
	if err != nil {
		return err
	}

	return syncPath(filepath.Dir(d.Path(name)))
}

// Symlink makes name a link to target.
func (d Disk) Symlink(name, target string) error {
	return replace(d.Path(name), func(draft string) error { return os.Symlink(target, draft) })
}

// Place puts the executable at the path source in place as name, atomically, without flushing it.
// It shares the file by a hard link where it can.
func (d Disk) Place(name, source string) error {
	// A hard link would keep the label of its source, which SELinux does not let systemd execute.
	if d.Exists("/sys/fs/selinux/enforce") {
		return replace(d.Path(name), func(draft string) error { return duplicate(source, draft) })
	}

	return clone(source, d.Path(name))
}

// draftOf names the temporary file for a path. The name is fixed, so that one left by a crash can be found.
func draftOf(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".hostler-draft")
}

func replace(path string, create func(draft string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}

	draft := draftOf(path)
	if err := os.Remove(draft); err != nil && !absent(err) {
		return err
	}

	err := create(draft)
	if err == nil {
		err = os.Rename(draft, path)
	}

	if err != nil {
		_ = os.Remove(draft) // The next write or the release removes it otherwise.
	}

	return err
}

// clone makes target the same file as source, or failing that a copy.
func clone(source, target string) error {
	sourceInfo, err := os.Lstat(source)
	if err != nil {
		return err
	}

	// Renaming one link of a file over another does nothing, and would leave the draft behind.
	if targetInfo, err := os.Lstat(target); err == nil && os.SameFile(sourceInfo, targetInfo) {
		return nil
	}

	return replace(target, func(draft string) error {
		if os.Link(source, draft) == nil {
			return nil
		}

		return duplicate(source, draft)
	})
}

// duplicate copies a file with its owner, mode and time, or a symbolic link as a link.
func duplicate(source, target string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}

	owner, ok := info.Sys().(*syscall.Stat_t)
	if !ok || (!info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink) {
		return fmt.Errorf("%s is neither a file nor a symbolic link", source)
	}

	if info.Mode().Type() == fs.ModeSymlink {
		destination, err := os.Readlink(source)
		if err != nil {
			return err
		}

		return errors.Join(os.Symlink(destination, target), os.Lchown(target, int(owner.Uid), int(owner.Gid)))
	}

	input, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()

	output, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}

	_, err = io.Copy(output, input)

	return errors.Join(err, output.Chown(int(owner.Uid), int(owner.Gid)), output.Chmod(info.Mode()), output.Close(),
		os.Chtimes(target, info.ModTime(), info.ModTime()))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(file.Sync(), file.Close())
}
