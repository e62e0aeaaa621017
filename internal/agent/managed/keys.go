package managed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/wire"
)

const (
	maxKeyFileBytes = 1 << 20
	keyFolderMode   = 0o700
	keyFileMode     = 0o600
)

func (h *Host) blockOf(ctx context.Context, given *wire.AuthorizedKeys) (keyBlock, error) {
	block := keyBlock{user: given.GetUser(), keys: given.GetKeys()}
	if slices.ContainsFunc(block.keys, func(key string) bool { return strings.ContainsAny(key, "\r\n") }) {
		return block, errors.New("a key has more than one line")
	}

	account, err := h.lookUp(ctx, users, block.user)
	if err != nil {
		return block, err
	}

	block.path = filepath.Join(account[homeField], ".ssh/authorized_keys")
	block.owner.User, _ = number(account[idField])
	block.owner.Group, _ = number(account[groupField])

	if err := h.checkPath(block.path); err != nil {
		return block, err
	}

	missing, err := h.Files.Missing(block.path)
	if len(missing) > 1 {
		return block, fmt.Errorf("the home folder %s does not exist", account[homeField])
	}

	return block, err
}

// readKeys takes a missing file for an empty one.
func (h *Host) readKeys(path string) (string, nofollow.Entry, error) {
	entry, err := h.Files.Look(path)
	if err != nil || entry.Kind == nofollow.Nothing {
		return "", entry, err
	}

	if entry.Kind != nofollow.Regular {
		return "", entry, fmt.Errorf("%s %s, where Hostler needs a plain file", path, misfit(entry))
	}

	content, entry, err := h.Files.Read(path, maxKeyFileBytes)
	if err == nil && entry.Shared {
		return "", entry, fmt.Errorf("%s is a hard link, where Hostler needs a plain file", path)
	}

	return string(content), entry, err
}

func (p *pass) keyOriginals(known []journal.KeyFile) ([]journal.KeyFile, error) {
	var originals []journal.KeyFile

	for _, block := range p.keys {
		_, entry, err := p.readKeys(block.path)
		if err != nil {
			return nil, err
		}

		// Users may share a home.
		created := slices.ContainsFunc(known, func(other journal.KeyFile) bool { return other.Path == block.path && other.Created })
		originals = append(originals, journal.KeyFile{User: block.user, Path: block.path, Created: created || entry.Kind == nofollow.Nothing})
	}

	return originals, nil
}

// makeKeyFolders also finishes one that a pass made and did not get to give away.
func (p *pass) makeKeyFolders() error {
	for _, block := range p.keys {
		folder, access := filepath.Dir(block.path), block.owner
		access.Mode = keyFolderMode

		if entry, err := p.Files.Look(folder); err == nil && entry.Access == access {
			continue
		}

		// The journal has it with the standard links resolved.
		if location, _ := p.Disk.Resolve(folder); !slices.Contains(p.record().Created, location) {
			continue
		}

		if err := p.Files.MakeFolder(folder, access); err != nil {
			return err
		}
	}

	return nil
}

func (p *pass) changedKeyFiles() (changed []file, err error) {
	for _, block := range p.keys {
		if index := slices.IndexFunc(changed, func(other file) bool { return other.path == block.path }); index >= 0 {
			changed[index].content = []byte(block.into(string(changed[index].content)))

			continue
		}

		content, entry, err := p.readKeys(block.path)
		if err != nil {
			return nil, err
		}

		if entry.Kind == nofollow.Nothing {
			entry.Access, entry.Mode = block.owner, keyFileMode
		}

		// What cannot be read again could not be taken out again.
		if wanted := block.into(content); len(wanted) > maxKeyFileBytes {
			return nil, fmt.Errorf("%s would be larger than %d bytes", block.path, maxKeyFileBytes)
		} else if wanted != content {
			changed = append(changed, file{path: block.path, content: []byte(wanted), access: entry.Access})
		}
	}

	return changed, nil
}

// removeKeys takes out the blocks that the revision lacks. A user cannot hold up a release by what is in their home.
func (p *pass) removeKeys(context.Context) error {
	var kept []journal.KeyFile

	for _, original := range p.record().Keys {
		if slices.ContainsFunc(p.keys, func(block keyBlock) bool { return block.user == original.User && block.path == original.Path }) {
			kept = append(kept, original)
		} else if err := p.removeBlock(original); p.forgive(err) != nil {
			return fmt.Errorf("removing the SSH keys of %s: %w", original.User, err)
		}
	}

	return p.update(func(record *journal.Managed) { record.Keys = kept })
}

func (p *pass) removeBlock(original journal.KeyFile) error {
	if err := p.Files.Discard(original.Path); err != nil {
		return err
	}

	content, entry, err := p.readKeys(original.Path)
	if err != nil || entry.Kind == nofollow.Nothing {
		return err
	}

	rest := keyBlock{user: original.User}.into(content)
	if rest == "" && original.Created {
		return p.Files.Remove(original.Path)
	}

	if rest != content {
		if err := p.Files.Stage(original.Path, []byte(rest), entry.Access); err != nil {
			return err
		}

		if err := p.Files.Commit(original.Path); err != nil {
			return errors.Join(err, p.Files.Discard(original.Path))
		}
	}

	return p.Files.Flush(original.Path)
}
