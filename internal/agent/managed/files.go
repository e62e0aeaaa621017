package managed

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/agent/state"
)

const backupFolder = state.Path + "/managed-originals"

func backupName(path string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(path)))
}

// backupOf follows links, since the agent's folder may have been moved to another disk.
func (h *Host) backupOf(path string) (string, error) {
	folder, err := h.Disk.Resolve(backupFolder)

	return filepath.Join(folder, backupName(path)), err
}

func (p *pass) fileOriginals(known []journal.ManagedFile) ([]journal.ManagedFile, error) {
	known = slices.Clone(known)

	for _, wanted := range p.files {
		entry, err := p.Files.Look(wanted.path)
		if err != nil {
			return nil, err
		}

		if entry.Kind == nofollow.Folder || entry.Kind == nofollow.Special {
			return nil, fmt.Errorf("cannot write %s: it %s", wanted.path, misfit(entry))
		}

		if slices.ContainsFunc(known, func(original journal.ManagedFile) bool { return original.Path == wanted.path }) {
			continue
		}

		original := journal.ManagedFile{Path: wanted.path, Saved: entry.Kind != nofollow.Nothing}
		if known = append(known, original); !original.Saved {
			continue
		}

		backup, err := p.backupOf(wanted.path)
		if err == nil {
			err = p.Files.Copy(wanted.path, backup)
		}

		if err != nil {
			return nil, fmt.Errorf("cannot keep the original of %s: %w", wanted.path, err)
		}
	}

	return known, nil
}

func (p *pass) folderOriginals(known []string) ([]string, error) {
	for _, path := range p.paths() {
		missing, err := p.Files.Missing(path)
		if err != nil {
			return nil, err
		}

		known = slices.Concat(known, missing)
	}

	return sorted(known), nil
}

// writeFiles replaces no file until it has a draft of each.
func (p *pass) writeFiles(context.Context) (err error) {
	defer func() {
		// This also finds the drafts of a pass that was cut off.
		for _, path := range p.paths() {
			err = cmp.Or(err, p.Files.Discard(path))
		}
	}()

	if err := p.makeKeyFolders(); err != nil {
		return err
	}

	changed, err := p.changedKeyFiles()
	if err != nil {
		return err
	}

	for _, wanted := range p.files {
		if _, how := p.compare(wanted); how != "" {
			changed = append(changed, wanted)
		}
	}

	for _, wanted := range changed {
		if err := p.Files.Stage(wanted.path, wanted.content, wanted.access); err != nil {
			return err
		}
	}

	for _, wanted := range changed {
		if err := p.Files.Commit(wanted.path); err != nil {
			return err
		}

		p.Log.Print("wrote " + wanted.path)
	}

	return p.flushFolders()
}

// flushFolders takes in those of unchanged files, which a pass that was cut off may have renamed.
func (p *pass) flushFolders() error {
	flushed := map[string]bool{}

	for _, path := range p.paths() {
		if folder := filepath.Dir(path); !flushed[folder] {
			flushed[folder] = true

			if err := p.Files.Flush(path); err != nil {
				return err
			}
		}
	}

	return nil
}

// compare says how the host's file differs, or nothing.
func (h *Host) compare(wanted file) (entry nofollow.Entry, how string) {
	entry, err := h.Files.Look(wanted.path)

	switch {
	case err != nil:
		return entry, unreachable(err)
	case entry.Kind != nofollow.Regular:
		return entry, misfit(entry)
	case entry.Size != int64(len(wanted.content)):
		return entry, "has other content"
	case entry.User != wanted.access.User || entry.Group != wanted.access.Group:
		return entry, fmt.Sprintf("has the owner %d:%d, not %d:%d", entry.User, entry.Group, wanted.access.User, wanted.access.Group)
	case entry.Mode != wanted.access.Mode:
		return entry, fmt.Sprintf("has the mode %04o, not %04o", entry.Mode, wanted.access.Mode)
	}

	if content, _, err := h.Files.Read(wanted.path, entry.Size); err != nil || !bytes.Equal(content, wanted.content) {
		return entry, "has other content"
	}

	return entry, ""
}

func misfit(entry nofollow.Entry) string {
	switch entry.Kind {
	case nofollow.Nothing:
		return "is missing"
	case nofollow.Link:
		return "is a symbolic link"
	case nofollow.Folder:
		return "is a folder"
	default:
		return "is a device, socket or pipe"
	}
}

func unreachable(err error) string {
	if link, is := errors.AsType[*nofollow.LinkError](err); is {
		return "lies behind the symbolic link " + link.Path
	}

	return "cannot be checked: " + err.Error()
}

// needed reports whether a folder leads to something that the revision writes.
func (p *pass) needed(folder string) bool {
	return slices.ContainsFunc(p.paths(), func(path string) bool { return disk.Within(filepath.Dir(path), folder) })
}
