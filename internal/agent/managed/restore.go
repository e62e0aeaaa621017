package managed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/nofollow"
)

// restoreFiles puts back the files that the revision lacks, and removes the folders that were made for them.
func (p *pass) restoreFiles(context.Context) error {
	record := p.record()

	var (
		files   []journal.ManagedFile
		folders []string
	)

	for _, original := range record.Files {
		if p.hasFile(original.Path) {
			files = append(files, original)
		} else if err := p.restore(original); err != nil {
			return err
		}
	}

	// The list is sorted, so backwards a folder comes after its content.
	for _, folder := range slices.Backward(record.Created) {
		if p.needed(folder) || !p.Files.RemoveFolder(folder) {
			folders = append(folders, folder)
		}
	}

	// The journal forgets the originals first, so that a repeat never looks for a backup that is gone.
	if err := p.update(func(record *journal.Managed) { record.Files, record.Created = files, sorted(folders) }); err != nil {
		return err
	}

	return p.pruneBackups(files)
}

func (p *pass) restore(original journal.ManagedFile) error {
	if !original.Saved {
		err := p.Files.Discard(original.Path)
		if err == nil {
			err = p.Files.Remove(original.Path)
		}

		if err == nil {
			p.Log.Print("removed " + original.Path)
		}

		// There is no original to lose, and the file is no longer at its path.
		if _, linked := errors.AsType[*nofollow.LinkError](err); linked {
			return p.forgive(err)
		}

		return err
	}

	backup, err := p.backupOf(original.Path)
	if err == nil {
		err = p.Files.Copy(backup, original.Path)
	}

	if err != nil {
		return fmt.Errorf("cannot restore %s from %s: %w", original.Path, backup, err)
	}

	p.Log.Print("restored " + original.Path)

	return p.Files.Discard(original.Path)
}

// forgive keeps a failure from holding up a release.
func (p *pass) forgive(err error) error {
	if err == nil || !p.releasing {
		return err
	}

	p.Log.Print("going on: " + firstLine(err))

	return nil
}

func (h *Host) pruneBackups(files []journal.ManagedFile) error {
	var names []string

	for _, original := range files {
		if original.Saved {
			names = append(names, backupName(original.Path))
		}
	}

	return keepOnly(h.Disk.Path(backupFolder), names)
}

// keepOnly empties a folder of the agent's but for some names. With none, the folder goes too.
func keepOnly(folder string, names []string) error {
	if len(names) == 0 {
		return os.RemoveAll(folder)
	}

	entries, err := os.ReadDir(folder)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}

	for _, entry := range entries {
		if !slices.Contains(names, entry.Name()) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}

	return err
}
