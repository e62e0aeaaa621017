// Package state keeps the agent's own files: versioned JSON documents that are replaced atomically.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Path is where a host keeps the folder.
const Path = "/var/lib/hostler"

// ErrLocked means that another process holds a lock.
var ErrLocked = errors.New("another hostler-agent is at work")

// Folder is a state folder that exists and that only its owner can enter.
type Folder struct {
	path string
}

// Open creates the folder if it is missing.
func Open(path string) (Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return Folder{}, err
	}

	if err := os.Chmod(path, 0o700); err != nil {
		return Folder{}, err
	}

	return Folder{path: path}, syncFolder(filepath.Dir(path))
}

// Path returns the path of an entry of the folder.
func (f Folder) Path(name string) string {
	return filepath.Join(f.path, name)
}

// Lock takes the named lock until the file is closed or the process ends.
func (f Folder) Lock(name string) (*os.File, error) {
	file, err := os.OpenFile(f.Path(name+".lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}

	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("%w in %s: stop it, or wait for it to end", ErrLocked, f.path)
	}

	if err != nil {
		return nil, errors.Join(err, file.Close())
	}

	return file, nil
}

// Read returns the content of a file.
func (f Folder) Read(name string) ([]byte, error) {
	return os.ReadFile(f.Path(name))
}

// Write replaces a file. Once it returns, the content survives a power cut.
func (f Folder) Write(name string, content []byte) error {
	if err := renameio.WriteFile(f.Path(name), content, 0o600, renameio.WithTempDir(f.path)); err != nil {
		return err
	}

	return syncFolder(f.path)
}

// Decode parses a document, unless its "version" field is later than the newest that the caller knows.
func Decode[Document any](name string, content []byte, newest int) (Document, error) {
	var (
		document Document
		header   struct {
			Version int `json:"version"`
		}
	)

	if err := json.Unmarshal(content, &header); err != nil {
		return document, fmt.Errorf("%s is damaged: %w", name, err)
	}

	if header.Version < 1 {
		return document, fmt.Errorf("%s is damaged: it has no version", name)
	}

	if header.Version > newest {
		return document, fmt.Errorf("%s has format version %d and this agent reads up to %d: install a newer hostler-agent",
			name, header.Version, newest)
	}

	if err := json.Unmarshal(content, &document); err != nil {
		return document, fmt.Errorf("%s is damaged: %w", name, err)
	}

	return document, nil
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(folder.Sync(), folder.Close())
}
