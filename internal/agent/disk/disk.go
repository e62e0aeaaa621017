// Package disk changes a host's files in ways that can be undone.
//
// Names are absolute paths as the host sees them. Symbolic links are resolved once, when an original is
// recorded. Removal works on the recorded location, and neither follows a link nor crosses a mount.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// Disk is the file tree of a host.
type Disk struct {
	// Root is the folder that holds the tree: "/" for the host that the process runs on.
	Root string
}

// Path returns the path by which this process reaches name.
func (d Disk) Path(name string) string {
	return filepath.Join(d.Root, name)
}

// Exists reports whether there is anything at name, even a dangling link.
func (d Disk) Exists(name string) bool {
	_, err := os.Lstat(d.Path(name))

	return err == nil
}

// Text returns a small file without its surrounding space, or "" if it cannot be read.
func (d Disk) Text(name string) string {
	content, err := os.ReadFile(d.Path(name))
	if err != nil {
		return ""
	}

	return strings.TrimSpace(string(content))
}

// List returns the sorted names in a folder, or none if it cannot be read.
func (d Disk) List(name string) []string {
	entries, err := os.ReadDir(d.Path(name))
	if err != nil {
		return nil
	}

	names := make([]string, len(entries))
	for index, entry := range entries {
		names[index] = entry.Name()
	}

	return names
}

// Resolve returns name with the symbolic links in its existing part resolved.
func (d Disk) Resolve(name string) (string, error) {
	path, err := securejoin.SecureJoin(d.Root, name)
	if err != nil {
		return "", err
	}

	return d.name(path), nil
}

// name is the reverse of Path.
func (d Disk) name(path string) string {
	return filepath.Join("/", strings.TrimPrefix(path, filepath.Clean(d.Root)))
}

// Missing returns name and those of its parents that do not exist.
func (d Disk) Missing(name string) []string {
	var missing []string
	for ; name != "/" && !d.Exists(name); name = filepath.Dir(name) {
		missing = append(missing, name)
	}

	return missing
}

// Set writes to a file that must exist, in place, as the files in /proc and /sys need.
func (d Disk) Set(name, value string) error {
	file, err := os.OpenFile(d.Path(name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}

	_, err = file.WriteString(value + "\n")

	return errors.Join(err, file.Close())
}

// Sync flushes the file systems that hold names. Names that do not exist stand for their nearest parent.
func (d Disk) Sync(names ...string) error {
	flushed := map[uint64]bool{}

	for _, name := range names {
		var status unix.Stat_t
		for name != "/" && (unix.Stat(d.Path(name), &status) != nil || status.Mode&unix.S_IFMT != unix.S_IFDIR) {
			name = filepath.Dir(name)
		}

		if flushed[status.Dev] {
			continue
		}

		flushed[status.Dev] = true

		folder, err := os.Open(d.Path(name))
		if err != nil {
			return err
		}

		err = os.NewSyscallError("syncfs", unix.Syncfs(int(folder.Fd())))
		if err = errors.Join(err, folder.Close()); err != nil {
			return err
		}
	}

	return nil
}

// Within reports whether name is folder or lies below it. Both must be clean.
func Within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, folder+"/")
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)
}
