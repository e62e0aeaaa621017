package managed

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

const shelfVersion = 1

// revisionName is not hidden, leads out of no folder, and leaves room for the ending of a temporary file.
var revisionName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,229}$`)

// Shelf keeps revisions in a folder of the agent's, a file each.
type Shelf struct {
	Folder string
}

type storedRevision struct {
	Version int `json:"version"`
	// Revision is in the wire's encoding, which keeps the fields that only a later agent knows.
	Revision []byte `json:"revision"`
}

// Put implements configure.Shelf.
func (s Shelf) Put(name string, revision *wire.Revision) error {
	if err := checkRevisionName(name); err != nil {
		return err
	}

	encoded, err := proto.Marshal(revision)
	if err != nil {
		return err
	}

	document, err := json.Marshal(storedRevision{Version: shelfVersion, Revision: encoded})
	if err != nil {
		return err
	}

	folder, err := state.Open(s.Folder)
	if err != nil {
		return err
	}

	return folder.Write(name, document)
}

// Get implements configure.Shelf.
func (s Shelf) Get(name string) (*wire.Revision, error) {
	if err := checkRevisionName(name); err != nil {
		return nil, err
	}

	document, err := os.ReadFile(filepath.Join(s.Folder, name))
	if err != nil {
		return nil, err
	}

	stored, err := state.Decode[storedRevision](name, document, shelfVersion)
	if err != nil {
		return nil, err
	}

	revision := &wire.Revision{}
	if err := proto.Unmarshal(stored.Revision, revision); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", name, err)
	}

	return revision, nil
}

// Keep implements configure.Shelf. It also removes what a crash left of a Put.
func (s Shelf) Keep(names ...string) error {
	return keepOnly(s.Folder, names)
}

func checkRevisionName(name string) error {
	if !revisionName.MatchString(name) {
		return fmt.Errorf("%q is not the name of a revision", name)
	}

	return nil
}
