package nofollow

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// draftOf is fixed, so that a draft which a crash left can be found. No pattern for configuration files matches it.
func draftOf(name string) string {
	sum := sha256.Sum256([]byte(name))

	return fmt.Sprintf(".hostler-draft-%x", sum[:8])
}

// Stage writes a draft beside path, whole and durable, and makes the folders that it needs.
func (t Tree) Stage(path string, content []byte, access Access) error {
	return failure("write", path, t.inNewParent(path, func(folder int, name string) error {
		return writeDraft(folder, name, bytes.NewReader(content), access, func(draft *os.File) {
			// A new file gets its SELinux label from the folder, but one that is replaced may have had its own.
			if old, _, err := openAt(folder, name); err == nil {
				copyAttribute(old, draft, "security.selinux")
				_ = old.Close()
			}
		})
	}))
}

// Commit puts the draft in the place of what is at path. Flush makes that durable.
func (t Tree) Commit(path string) error {
	return failure("write", path, t.inParent(path, func(folder int, name string) error {
		return unix.Renameat(folder, draftOf(name), folder, name)
	}))
}

// Discard removes the draft for path, if there is one.
func (t Tree) Discard(path string) error {
	return removal(path, t.inParent(path, func(folder int, name string) error { return unlinkAt(folder, draftOf(name)) }))
}

// Remove durably removes a file or link. A folder that has taken its place stays.
func (t Tree) Remove(path string) error {
	return removal(path, t.inParent(path, func(folder int, name string) error { return cmp.Or(unlinkAt(folder, name), flush(folder)) }))
}

// RemoveFolder durably removes a folder if it can, and reports whether there is none now.
func (t Tree) RemoveFolder(path string) (gone bool) {
	err := t.inParent(path, func(folder int, name string) error {
		if entry, err := lookAt(folder, name); err != nil || entry.Kind != Folder {
			return err
		}

		if err := unix.Unlinkat(folder, name, unix.AT_REMOVEDIR); err != nil {
			return err
		}

		return flush(folder)
	})

	return err == nil || absent(err)
}

// MakeFolder makes one folder for its owner. One that holds something is someone's already, and stays as it is.
func (t Tree) MakeFolder(path string, access Access) error {
	return failure("make", path, t.inParent(path, func(parent int, name string) error {
		if err := unix.Mkdirat(parent, name, access.Mode); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}

		descriptor, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}

		folder := os.NewFile(uintptr(descriptor), name)
		defer func() { _ = folder.Close() }()

		if _, err := folder.Readdirnames(1); !errors.Is(err, io.EOF) {
			return err
		}

		return cmp.Or(grant(descriptor, access), flush(descriptor), flush(parent))
	}))
}

// Flush makes the names in the folder that holds path durable.
func (t Tree) Flush(path string) error {
	return failure("flush", path, t.inParent(path, func(folder int, _ string) error { return flush(folder) }))
}

// writeDraft keeps the content from others until it has its owner. It calls finish just before the flush.
func writeDraft(folder int, name string, content io.Reader, access Access, finish func(draft *os.File)) error {
	if err := unlinkAt(folder, draftOf(name)); err != nil {
		return err
	}

	descriptor, err := unix.Openat(folder, draftOf(name), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}

	draft := os.NewFile(uintptr(descriptor), name)

	if _, err = io.Copy(draft, content); err == nil {
		err = grant(descriptor, access)
	}

	if err == nil {
		finish(draft)
		err = draft.Sync()
	}

	if err = cmp.Or(err, draft.Close()); err != nil {
		_ = unlinkAt(folder, draftOf(name)) // Discard tries again.
	}

	return err
}

// grant sets the owner first, which clears setuid and setgid.
func grant(descriptor int, access Access) error {
	if err := unix.Fchown(descriptor, int(access.User), int(access.Group)); err != nil {
		return err
	}

	return unix.Fchmod(descriptor, access.Mode)
}

// unlinkAt looks first, since a read-only file system refuses even to remove what is not there.
func unlinkAt(folder int, name string) error {
	if entry, err := lookAt(folder, name); err != nil || entry.Kind == Nothing || entry.Kind == Folder {
		return err
	}

	return unix.Unlinkat(folder, name, 0)
}

// flush passes over file systems that have nothing to flush.
func flush(descriptor int) error {
	if err := unix.Fsync(descriptor); !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.EROFS) {
		return err
	}

	return nil
}

func removal(path string, err error) error {
	if absent(err) {
		return nil
	}

	return failure("remove", path, err)
}
