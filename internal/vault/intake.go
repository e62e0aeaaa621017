package vault

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	// maxBytes is twice the largest database that etcd recommends.
	maxBytes = 16 << 30
	// reserveBytes stay free for the server's own etcd, which usually shares the disk.
	reserveBytes = 512 << 20
	// pageBytes divides the size of every database.
	pageBytes = 512
)

// Intake is a snapshot on its way in. It has to be closed.
type Intake struct {
	file *os.File
	size int64
}

// Receive begins one.
func (v *Vault) Receive() (*Intake, error) {
	if err := os.MkdirAll(v.incoming(), 0o700); err != nil {
		return nil, err
	}

	file, err := os.CreateTemp(v.incoming(), "")

	return &Intake{file: file}, err
}

func (i *Intake) Write(piece []byte) (int, error) {
	if i.size += int64(len(piece)); i.size > maxBytes {
		return 0, fmt.Errorf("the snapshot is larger than %d GiB", maxBytes>>30)
	}

	if err := checkRoom(i.file, 0); err != nil {
		return 0, err
	}

	return i.file.Write(piece)
}

// checkRoom fails unless the reserve would be left on a file's disk after so many more bytes.
func checkRoom(file *os.File, more uint64) error {
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &disk); err != nil {
		return err
	}

	if needed := reserveBytes + more; disk.Bavail*uint64(disk.Bsize) < needed {
		return fmt.Errorf("the server's disk has less than %d MiB free for %s; make room, or delete snapshots or backups",
			needed>>20, filepath.Dir(file.Name()))
	}

	return nil
}

// Close removes the intake's own file.
func (i *Intake) Close() { _, _ = i.file.Close(), os.Remove(i.file.Name()) }

// finish checks the hash with which etcd ends a snapshot, and rewinds the file.
func (i *Intake) finish() (*v1alpha1.StoredSnapshot, error) {
	if i.size <= sha256.Size || i.size%pageBytes != sha256.Size {
		return nil, fmt.Errorf("the snapshot is cut short, at %d bytes", i.size)
	}

	hash, trailer := sha256.New(), make([]byte, sha256.Size)

	_, copyErr := io.Copy(hash, io.NewSectionReader(i.file, 0, i.size-sha256.Size))
	_, readErr := i.file.ReadAt(trailer, i.size-sha256.Size)
	_, seekErr := i.file.Seek(0, io.SeekStart)

	if err := errors.Join(copyErr, readErr, seekErr); err != nil {
		return nil, err
	}

	if !bytes.Equal(hash.Sum(nil), trailer) {
		return nil, errors.New("the snapshot does not match the hash that etcd gave it")
	}

	hash.Write(trailer)

	return &v1alpha1.StoredSnapshot{SHA256: hex.EncodeToString(hash.Sum(nil)), Size: i.size}, nil
}
