package embedded

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"go.etcd.io/etcd/server/v3/embed"

	"hostler.dev/hostler/internal/vault"
)

const (
	// restoredFile holds the time of the backup, until a start has recorded that in the API.
	restoredFile = "restored"
	// draftFolder is where a restore works, beside the folder that it makes.
	draftFolder = ".restoring"
)

// Backup is a copy that is known to be whole.
type Backup struct {
	Taken time.Time
	Files map[string][]byte
	// Snapshot writes etcd's.
	Snapshot func(io.Writer) error
}

// CheckEmpty refuses a state folder that holds anything, but for what a new file system or an interrupted restore leaves.
func CheckEmpty(home string) error {
	entries, err := os.ReadDir(home)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}

	for _, entry := range entries {
		if name := entry.Name(); name != draftFolder && name != "lost+found" {
			return fmt.Errorf("%s is not empty: it holds %s; move it aside, or set HOSTLER_HOME to a new folder", home, name)
		}
	}

	return err
}

// Restore makes a plane's folder inside an empty state folder. It appears whole, or not at all.
func Restore(path string, backup Backup, now time.Time) error {
	if err := checkFormat("the backup", backup.Files[formatFile]); err != nil {
		return err
	}

	home := filepath.Dir(path)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}

	parent, err := os.Open(home)
	if err != nil {
		return err
	}
	defer func() { _ = parent.Close() }()

	if err := syscall.Flock(int(parent.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another restore may be writing to %s: %w", home, err)
	}

	draft := filepath.Join(home, draftFolder)
	if err := errors.Join(CheckEmpty(home), os.RemoveAll(draft)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()

	made := filepath.Join(draft, filepath.Base(path))
	if err := unpack(made, &vault.Vault{Folder: draft}, backup, now); err != nil {
		return err
	}

	if err := os.Rename(made, path); err != nil {
		return err
	}

	return parent.Sync()
}

func unpack(path string, scratch *vault.Vault, backup Backup, now time.Time) error {
	folder, err := openFolder(path)
	if err != nil {
		return err
	}
	defer folder.close()

	intake, err := scratch.Receive()
	if err != nil {
		return err
	}
	defer intake.Close()

	if err := backup.Snapshot(intake); err != nil {
		return err
	}

	member := vault.Seat{Name: embed.DefaultName, PeerURL: embed.DefaultInitialAdvertisePeerURLs, Token: now.Format(time.RFC3339Nano)}

	revived, err := scratch.ReviveFrom(intake, member, now)
	if err != nil {
		return err
	}

	if err := os.Rename(filepath.Dir(revived.Folder()), folder.path(etcdFolder)); err != nil {
		return err
	}

	// The names are this build's own, so no backup chooses a path.
	for _, name := range keptFiles {
		if len(backup.Files[name]) == 0 {
			return fmt.Errorf("the backup lacks %s", name)
		}

		if err := folder.write(name, backup.Files[name]); err != nil {
			return err
		}
	}

	return folder.write(restoredFile, []byte(backup.Taken.UTC().Format(time.RFC3339)))
}

// Restored reports whether Restore made the plane's folder, and gives the time of the backup. It does so until ForgetRestore.
func (p *Plane) Restored() (taken time.Time, restored bool, err error) {
	content, err := os.ReadFile(p.folder.path(restoredFile))
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, false, nil
	} else if err != nil {
		return time.Time{}, false, err
	}

	taken, err = time.Parse(time.RFC3339, string(content))

	return taken, true, err
}

// ForgetRestore is for when the API knows of the restore.
func (p *Plane) ForgetRestore() error {
	if err := os.Remove(p.folder.path(restoredFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	return p.folder.handle.Sync()
}
