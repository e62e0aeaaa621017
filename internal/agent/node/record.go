package node

import (
	"path/filepath"
	"slices"

	"hostler.dev/hostler/internal/agent/journal"
)

// intent names what a step is about to change.
type intent struct {
	files      []string
	folders    []string
	byproducts []string
	settings   []string
}

// record stores, in one write, the originals that the journal does not have yet.
func (n *Node) record(planned intent) error {
	known := n.claim().Changes

	var found journal.Changes

	for _, path := range planned.folders {
		if _, recorded := known.Folder(path); recorded {
			continue
		}

		folder, err := n.survey(path)
		if err != nil {
			return err
		}

		found.Folders = append(found.Folders, folder)
		found.Created = append(found.Created, n.Files.Missing(filepath.Dir(folder.Location))...)
	}

	for _, path := range planned.files {
		if _, recorded := known.File(path); recorded {
			continue
		}

		file, err := n.Files.Save(path, backupFolder)
		if err != nil {
			return err
		}

		found.Files = append(found.Files, file)
		found.Created = append(found.Created, n.Files.Missing(filepath.Dir(file.Location))...)
	}

	for _, path := range planned.byproducts {
		location, err := n.Files.Resolve(path)
		if err != nil {
			return err
		}

		found.Created = append(found.Created, n.Files.Missing(location)...)
	}

	for _, path := range planned.settings {
		if value := n.originalSetting(path); value != "" && !known.HasSetting(path) {
			found.Settings = append(found.Settings, journal.Setting{Path: path, Value: value})
		}
	}

	return n.change(func(changes *journal.Changes) {
		changes.Files = append(changes.Files, found.Files...)
		changes.Folders = append(changes.Folders, found.Folders...)
		changes.Settings = append(changes.Settings, found.Settings...)
		changes.Created = append(changes.Created, found.Created...)

		slices.Sort(changes.Created)
		changes.Created = slices.Compact(changes.Created)
	})
}

func (n *Node) change(edit func(*journal.Changes)) error {
	return n.Journal.Update(func(record *journal.Journal) { edit(&record.Claim.Changes) })
}

// location returns where a recorded file really is.
func (n *Node) location(path string) string {
	file, _ := n.claim().Changes.File(path)

	return file.Location
}

// flush makes all that was done to the claim's files and folders survive a power cut.
func (n *Node) flush() error {
	changes := n.claim().Changes

	var locations []string
	for _, file := range changes.Files {
		locations = append(locations, file.Location)
	}

	for _, folder := range changes.Folders {
		locations = append(locations, folder.Location)
	}

	return n.Files.Sync(locations...)
}
