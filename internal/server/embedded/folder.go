package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

// formatVersion is the layout of the folder that this build writes.
const formatVersion = 1

const (
	formatFile = "format"
	etcdFolder = "etcd"
)

// folder is the data folder, held under a lock that the kernel drops when the process dies.
type folder struct {
	handle *os.File
}

func openFolder(path string) (*folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the server's folder: %w", err)
	}

	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}

	opened := &folder{handle: handle}
	if err := opened.claim(); err != nil {
		opened.close()

		return nil, err
	}

	return opened, nil
}

func (f *folder) claim() error {
	err := syscall.Flock(int(f.handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another server is running on %s; stop it, or give this one its own HOSTLER_HOME", f.handle.Name())
	}

	if err != nil {
		return fmt.Errorf("locking %s: %w", f.handle.Name(), err)
	}

	// etcd's socket asks for no credential: this mode is what keeps other users out.
	if err := f.handle.Chmod(0o700); err != nil {
		return err
	}

	content, err := f.readOrMake(formatFile, func() ([]byte, error) { return fmt.Appendln(nil, formatVersion), nil })
	if err != nil {
		return err
	}

	return checkFormat(f.handle.Name(), content)
}

func checkFormat(subject string, content []byte) error {
	found, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil {
		return fmt.Errorf("the file %s of %s should hold a number, not %q; restore it from a backup", formatFile, subject, content)
	}

	if found > formatVersion {
		return fmt.Errorf("%s has format %d, and this build reads up to %d; use a newer hostler", subject, found, formatVersion)
	}

	return nil
}

func (f *folder) close() { _ = f.handle.Close() }

func (f *folder) path(name string) string { return filepath.Join(f.handle.Name(), name) }

// socket returns a short path to a socket in the folder, whose own path may pass the limit of 108 bytes.
func (f *folder) socket(name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", f.handle.Fd(), name)
}

func (f *folder) write(name string, content []byte) error {
	if err := renameio.WriteFile(f.path(name), content, 0o600, renameio.WithTempDir(f.handle.Name())); err != nil {
		return err
	}

	return f.handle.Sync()
}

func (f *folder) readOrMake(name string, generate func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(f.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}

	if content, err = generate(); err != nil {
		return nil, err
	}

	return content, f.write(name, content)
}
