package vault

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// folder is a shelf on the server's own disk.
type folder string

func (f folder) put(_ context.Context, key string, content io.ReadSeeker) (string, error) {
	path := filepath.Join(string(f), key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}

	if err := place(path, content); err != nil {
		return "", err
	}

	// The API is about to say that the file is there, and a power cut must not take its name or its new folders.
	for parent := filepath.Dir(path); len(parent) >= len(f); parent = filepath.Dir(parent) {
		opened, err := os.Open(parent)
		if err != nil {
			return "", err
		}

		if err := errors.Join(opened.Sync(), opened.Close()); err != nil {
			return "", err
		}
	}

	return path, nil
}

// place moves a file that has arrived, which so takes its room only once.
func place(path string, content io.Reader) error {
	if file, arrived := content.(*os.File); arrived {
		if err := file.Sync(); err != nil {
			return err
		}

		return os.Rename(file.Name(), path)
	}

	small, err := io.ReadAll(content)
	if err != nil {
		return err
	}

	return renameio.WriteFile(path, small, 0o600)
}

func (f folder) get(_ context.Context, key string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(string(f), key))
}

func (f folder) remove(_ context.Context, key string) error {
	if err := os.Remove(filepath.Join(string(f), key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	return nil
}
