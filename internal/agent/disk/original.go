package disk

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// maxEntries bounds what is recorded of one folder, and with it the size of the journal.
const maxEntries = 5000

// File is what was at a path before it was replaced.
type File struct {
	Path string `json:"path"`
	// Location is Path with the links in its parents resolved.
	Location string `json:"location"`
	// Backup holds the original. It is empty if there was none.
	Backup string `json:"backup,omitempty"`
}

// Folder is what a folder held before it was given to Kubernetes.
type Folder struct {
	Path string `json:"path"`
	// Location is Path with its links resolved.
	Location string `json:"location"`
	// Entries lists what existed, the folder itself included. It is empty if the folder did not exist.
	Entries []string    `json:"entries,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	// Mounted says that the folder was a mount point, which makes it the only one that Clear enters.
	Mounted bool `json:"mounted,omitempty"`
}

// Part narrows the folder to one path below it.
func (f Folder) Part(name string) Folder {
	return Folder{Path: filepath.Join(f.Path, name), Location: filepath.Join(f.Location, name), Entries: f.Entries}
}

// Save keeps what is at name, durably, in the folder backups.
func (d Disk) Save(name, backups string) (File, error) {
	parent, err := d.Resolve(filepath.Dir(name))
	if err != nil {
		return File{}, err
	}

	file := File{Path: name, Location: filepath.Join(parent, filepath.Base(name))}

	info, err := os.Lstat(d.Path(file.Location))
	if absent(err) {
		return file, nil
	}

	if err != nil {
		return File{}, err
	}

	file.Backup = filepath.Join(backups, fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
	if err := clone(d.Path(file.Location), d.Path(file.Backup)); err != nil {
		return File{}, fmt.Errorf("keep the original of %s: %w", name, err)
	}

	if info.Mode().IsRegular() {
		err = syncPath(d.Path(file.Backup))
	}

	return file, errors.Join(err, syncPath(d.Path(backups)), syncPath(d.Path(filepath.Dir(backups))))
}

// Restore puts the original back, or removes the file if there was none.
func (d Disk) Restore(file File) error {
	if err := d.unlink(draftOf(file.Location)); err != nil {
		return err
	}

	if file.Backup == "" {
		return d.unlink(file.Location)
	}

	return clone(d.Path(file.Backup), d.Path(file.Location))
}

// Survey records what a folder holds now. It does not look into mounts below it.
func (d Disk) Survey(name string) (Folder, error) {
	location, err := d.Resolve(name)
	if err != nil {
		return Folder{}, err
	}

	folder := Folder{Path: name, Location: location}

	info, err := os.Lstat(d.Path(location))
	if absent(err) {
		return folder, nil
	}

	if err != nil {
		return Folder{}, err
	}

	own, err := mountOfPath(d.Path(location))
	if err != nil {
		return Folder{}, err
	}

	outer, err := mountOfPath(d.Path(filepath.Dir(location)))
	if err != nil {
		return Folder{}, err
	}

	folder.Mode, folder.Mounted = info.Mode()&^fs.ModeType, own != outer

	err = filepath.WalkDir(d.Path(location), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}

		// The first entry is the folder itself.
		if folder.Entries = append(folder.Entries, storable(d.name(path))); len(folder.Entries)-1 > maxEntries {
			return fmt.Errorf("%s already holds more than %d files: move them elsewhere", name, maxEntries)
		}

		if !entry.IsDir() {
			return nil
		}

		mount, err := mountOfPath(path)
		if err == nil && mount != own {
			return fs.SkipDir
		}

		return err
	})

	return folder, err
}

// storable spells a name as it comes back from JSON, which replaces each byte that is not UTF-8.
func storable(name string) string {
	return string([]rune(name))
}

// Clear removes from a folder all that it did not hold when it was surveyed, and the folder too if it is new.
// Mounts stay as they are, with the folders that lead to them.
func (d Disk) Clear(folder Folder) error {
	return d.inParent(folder.Location, func(parent *os.File) error {
		sweep := sweep{kept: slices.Sorted(slices.Values(folder.Entries))}

		var err error
		if sweep.mount, err = mountOf(parent); err != nil {
			return err
		}

		if folder.Mode != 0 {
			top, err := openFolder(parent, filepath.Base(folder.Location))
			if err == nil {
				err = errors.Join(sweep.adopt(top, folder), top.Close())
			}

			if err != nil && !absent(err) && !errors.Is(err, unix.ELOOP) {
				return err
			}
		}

		return sweep.remove(parent, folder.Location)
	})
}
