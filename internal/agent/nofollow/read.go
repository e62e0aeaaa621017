package nofollow

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

var errNotRegular = errors.New("it is not a regular file")

// Kind is what is at a path.
type Kind int

// The kinds. Special is a device, a socket or a pipe.
const (
	Nothing Kind = iota
	Regular
	Link
	Folder
	Special
)

// Access is who owns a file, and its mode as chmod takes it.
type Access struct {
	Mode, User, Group uint32
}

// Entry describes a path. Two are equal while the file has not been touched, as far as its clock can tell.
type Entry struct {
	Kind Kind
	Access
	Size int64
	// Target is where a link leads.
	Target string
	// Shared says that the file has other names.
	Shared bool

	inode             uint64
	modified, changed unix.Timespec
}

// Changed returns when the content or the access was last changed.
func (e Entry) Changed() time.Time { return time.Unix(e.changed.Unix()) }

// Look describes what is at path.
func (t Tree) Look(path string) (entry Entry, err error) {
	err = t.inParent(path, func(folder int, name string) error {
		entry, err = lookAt(folder, name)

		return err
	})
	if absent(err) {
		return Entry{}, nil
	}

	return entry, failure("reach", path, err)
}

// Read returns a regular file of at most limit bytes.
func (t Tree) Read(path string, limit int64) (content []byte, entry Entry, err error) {
	err = t.inParent(path, func(folder int, name string) error {
		file, found, err := openAt(folder, name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()

		entry = found

		if content, err = io.ReadAll(io.LimitReader(file, limit+1)); int64(len(content)) > limit {
			return fmt.Errorf("it is larger than %d bytes", limit)
		}

		return err
	})

	return content, entry, failure("read", path, err)
}

func lookAt(folder int, name string) (Entry, error) {
	var status unix.Stat_t
	if err := unix.Fstatat(folder, name, &status, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.ENOENT) {
		return Entry{}, nil
	} else if err != nil {
		return Entry{}, err
	}

	entry := entryOf(&status)
	if entry.Kind != Link {
		return entry, nil
	}

	target := make([]byte, unix.PathMax)

	length, err := unix.Readlinkat(folder, name, target)
	if err != nil {
		return Entry{}, err
	}

	entry.Target = string(target[:length])

	return entry, nil
}

// openAt does not wait for the writer of a pipe, and describes what it opened rather than what had the name before.
func openAt(folder int, name string) (*os.File, Entry, error) {
	descriptor, err := unix.Openat(folder, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, Entry{}, err
	}

	var status unix.Stat_t
	if err = unix.Fstat(descriptor, &status); err == nil && entryOf(&status).Kind != Regular {
		err = errNotRegular
	}

	if err != nil {
		return nil, Entry{}, errors.Join(err, unix.Close(descriptor))
	}

	return os.NewFile(uintptr(descriptor), name), entryOf(&status), nil
}

func entryOf(status *unix.Stat_t) Entry {
	entry := Entry{
		Kind: Special, Access: Access{Mode: status.Mode &^ unix.S_IFMT, User: status.Uid, Group: status.Gid},
		Size: status.Size, Shared: status.Nlink > 1, inode: status.Ino, modified: status.Mtim, changed: status.Ctim,
	}

	switch status.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		entry.Kind = Regular
	case unix.S_IFLNK:
		entry.Kind = Link
	case unix.S_IFDIR:
		entry.Kind = Folder
	}

	return entry
}
