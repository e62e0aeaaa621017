// Package etcddata replaces the data of an etcd member that is stopped, and keeps the old beside it.
// What is on the disk says how far it has come, so each step can be repeated after it was cut off.
package etcddata

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Data is etcd's folder during one rebuild.
type Data struct {
	Folder string
	// ID is the rebuild's.
	ID string
}

func (d Data) member() string  { return filepath.Join(d.Folder, "member") }
func (d Data) partial() string { return filepath.Join(d.Folder, "partial") }
func (d Data) staged() string  { return filepath.Join(d.Folder, "staged-"+filepath.Base(d.ID)) }

// Aside is where the old data is kept.
func (d Data) Aside() string { return filepath.Join(d.Folder, "before-"+filepath.Base(d.ID)) }

// Fetched reports whether Stage is done.
func (d Data) Fetched() bool { return exists(d.staged()) || exists(d.Aside()) }

// Stage unpacks new data beside that in use.
func (d Data) Stage(archive io.Reader) error {
	return d.build(d.staged(), func() error {
		unpacked, err := gzip.NewReader(archive)
		if err != nil {
			return err
		}

		if err := unpack(tar.NewReader(unpacked), d.partial()); err != nil {
			return err
		}

		// The checksum comes last.
		_, err = io.Copy(io.Discard, unpacked) //nolint:gosec // It is the server's own.

		return err
	})
}

// Swap puts the staged data in use.
func (d Data) Swap() error {
	if !exists(d.staged()) {
		return nil
	}

	if exists(d.member()) {
		if err := os.Rename(d.member(), d.Aside()); err != nil {
			return err
		}
	}

	return errors.Join(os.Rename(d.staged(), d.member()), flush(d.Folder))
}

// KeepCopy copies the data in use aside, once.
func (d Data) KeepCopy() error {
	if exists(d.Aside()) {
		return nil
	}

	if !exists(filepath.Join(d.member(), "wal")) {
		return fmt.Errorf("%s has no data to go on with", d.Folder)
	}

	return d.build(d.Aside(), func() error { return os.CopyFS(d.partial(), os.DirFS(d.member())) })
}

// build gives a folder its name only when it is whole.
func (d Data) build(name string, fill func() error) error {
	if err := errors.Join(os.RemoveAll(d.partial()), os.MkdirAll(d.partial(), 0o700)); err != nil {
		return err
	}

	if err := errors.Join(fill(), flush(d.Folder)); err != nil {
		return errors.Join(err, os.RemoveAll(d.partial()))
	}

	return errors.Join(os.Rename(d.partial(), name), flush(d.Folder))
}

func unpack(archive *tar.Reader, folder string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	for {
		header, err := archive.Next()

		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && header.Typeflag == tar.TypeDir:
			err = root.MkdirAll(header.Name, 0o700)
		case err == nil:
			err = write(root, header.Name, archive)
		}

		if err != nil {
			return err
		}
	}
}

func write(root *os.Root, name string, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}

	_, err = io.Copy(file, content)

	return errors.Join(err, file.Close())
}

// exists is true in doubt, so that the next step fails and nothing is overwritten.
func exists(path string) bool {
	_, err := os.Lstat(path)

	return !errors.Is(err, fs.ErrNotExist)
}

func flush(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(unix.Syncfs(int(folder.Fd())), folder.Close())
}
