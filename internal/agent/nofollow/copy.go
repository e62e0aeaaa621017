package nofollow

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxAttributeBytes is the kernel's limit for an extended attribute, and for the list of their names.
const maxAttributeBytes = 64 << 10

// Copy makes target what source is, atomically and durably: a link, or a file with its owner, mode, time and
// extended attributes. It writes nothing if the two are alike.
func (t Tree) Copy(source, target string) error {
	return t.inParent(source, func(from int, sourceName string) error {
		return t.inNewParent(target, func(to int, name string) error {
			if alike(from, sourceName, to, name) {
				return flush(to)
			}

			err := copyToDraft(from, sourceName, to, name)
			if err == nil {
				err = unix.Renameat(to, draftOf(name), to, name)
			}

			if err != nil {
				return errors.Join(err, unlinkAt(to, draftOf(name)))
			}

			return flush(to)
		})
	})
}

func copyToDraft(from int, sourceName string, to int, name string) error {
	entry, err := lookAt(from, sourceName)
	if err != nil {
		return err
	}

	if entry.Kind == Link {
		if err := unlinkAt(to, draftOf(name)); err != nil {
			return err
		}

		if err := unix.Symlinkat(entry.Target, to, draftOf(name)); err != nil {
			return err
		}

		return linkOwner(to, draftOf(name), entry.Access)
	}

	source, entry, err := openAt(from, sourceName)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()

	return writeDraft(to, name, source, entry.Access, func(draft *os.File) {
		names := make([]byte, maxAttributeBytes)
		length, _ := unix.Flistxattr(int(source.Fd()), names)

		for name := range strings.SplitSeq(string(names[:max(length, 0)]), "\x00") {
			copyAttribute(source, draft, name)
		}

		modified := unix.NsecToTimeval(entry.modified.Nano())
		_ = unix.Futimes(int(draft.Fd()), []unix.Timeval{modified, modified}) // The content matters more.
	})
}

// linkOwner makes sure that it has the link, for which a hard link to someone else's file could have been swapped.
func linkOwner(folder int, name string, access Access) error {
	descriptor, err := unix.Openat(folder, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(descriptor) }()

	var status unix.Stat_t
	if err := unix.Fstat(descriptor, &status); err != nil {
		return err
	}

	if entryOf(&status).Kind != Link {
		return errors.New("something else is writing there")
	}

	return unix.Fchownat(descriptor, "", int(access.User), int(access.Group), unix.AT_EMPTY_PATH)
}

// copyAttribute does what both file systems allow.
func copyAttribute(source, target *os.File, name string) {
	value := make([]byte, maxAttributeBytes)
	if length, err := unix.Fgetxattr(int(source.Fd()), name, value); err == nil {
		_ = unix.Fsetxattr(int(target.Fd()), name, value[:length], 0)
	}
}

func alike(oneFolder int, oneName string, otherFolder int, otherName string) bool {
	one, oneErr := lookAt(oneFolder, oneName)
	other, otherErr := lookAt(otherFolder, otherName)

	if oneErr != nil || otherErr != nil || one.Kind != other.Kind || one.Access != other.Access || one.Size != other.Size {
		return false
	}

	if one.Kind != Regular {
		return one.Kind == Link && one.Target == other.Target
	}

	sum := digest(oneFolder, oneName)

	return sum != "" && sum == digest(otherFolder, otherName)
}

// digest is empty for a file that cannot be read.
func digest(folder int, name string) string {
	file, _, err := openAt(folder, name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()

	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}

	return string(hash.Sum(nil))
}
