package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"hostler.dev/hostler/internal/agent/state"
)

// FileName is the journal's, in the agent's folder.
const FileName = "journal.json"

// Storage holds files across restarts. Write must be atomic and durable.
type Storage interface {
	Read(name string) ([]byte, error)
	Write(name string, content []byte) error
}

// Store serialises changes to the journal. A change is visible only once it is stored.
type Store struct {
	storage Storage
	changed func()

	mutex    sync.Mutex
	journal  Journal
	encoded  []byte
	revision uint64
	watchers []chan struct{}
}

// Open loads the journal, or starts an empty one. It calls changed, which must not block, after each write.
func Open(storage Storage, changed func()) (*Store, error) {
	content, err := storage.Read(FileName)
	if errors.Is(err, fs.ErrNotExist) {
		content, err = encode(Journal{})
	}

	if err != nil {
		return nil, err
	}

	journal, err := state.Decode[Journal](FileName, content, Version)
	if err != nil {
		return nil, err
	}

	// Go reads some times that it refuses to write, which would fail every change.
	if _, err := encode(journal); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", FileName, err)
	}

	return &Store{storage: storage, changed: changed, journal: journal, encoded: content}, nil
}

// Read returns the journal. It is shared with other readers, and never changes.
func (s *Store) Read() Journal {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	return s.journal
}

// Revision counts the writes since the store was opened.
func (s *Store) Revision() uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	return s.revision
}

// Watch returns a channel that is ready after each write.
func (s *Store) Watch() <-chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	watcher := make(chan struct{}, 1)
	s.watchers = append(s.watchers, watcher)

	return watcher
}

// Update lets change edit a copy of the journal, and stores the copy if it differs.
func (s *Store) Update(change func(*Journal)) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	// Open has checked the version.
	var next Journal
	if err := json.Unmarshal(s.encoded, &next); err != nil {
		return fmt.Errorf("copy the journal: %w", err)
	}

	change(&next)

	encoded, err := encode(next)
	if err != nil || bytes.Equal(encoded, s.encoded) {
		return err
	}

	if err := s.storage.Write(FileName, encoded); err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}

	s.journal, s.encoded = next, encoded
	s.revision++
	s.changed()

	for _, watcher := range s.watchers {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}

	return nil
}

func encode(journal Journal) ([]byte, error) {
	journal.Version = Version

	return json.MarshalIndent(journal, "", "  ")
}
