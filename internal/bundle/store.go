package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

var (
	// ErrNewerFormat means that a later release of Hostler wrote the store or the manifest.
	ErrNewerFormat = errors.New("written by a newer hostler")
	// ErrBadDigest means that a string is not of the form sha256:hex.
	ErrBadDigest = errors.New("not a sha256 digest")
	// ErrConflict means that the store holds other content for the same version and architecture.
	ErrConflict = errors.New("already stored with different content")
)

// Store is a folder of bundles. Any number of processes may use one at the same time.
type Store struct {
	dir string
}

// Open opens the store in dir, and makes it if there is none.
func Open(dir string) (*Store, error) {
	store := &Store{dir: dir}

	if err := store.initialize(); err != nil {
		return nil, fmt.Errorf("bundle store %s: %w", dir, err)
	}

	return store, nil
}

// ManifestDir is the folder into which a manifest is renamed once its bundle is complete.
func (s *Store) ManifestDir() string {
	return filepath.Join(s.dir, "manifests")
}

// List returns the bundles, newest version first. When some manifests are damaged, it returns the
// others together with an error that names them.
func (s *Store) List() ([]Manifest, error) {
	entries, err := os.ReadDir(s.ManifestDir())
	if err != nil {
		return nil, fmt.Errorf("listing bundles: %w", err)
	}

	var (
		manifests []Manifest
		problems  []error
	)

	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}

		manifest, err := s.read(filepath.Join(s.ManifestDir(), entry.Name()))
		if err != nil {
			problems = append(problems, err)

			continue
		}

		manifests = append(manifests, manifest)
	}

	slices.SortFunc(manifests, newestFirst)

	return manifests, errors.Join(problems...)
}

// Get returns one bundle. The error matches fs.ErrNotExist when the store does not hold it.
func (s *Store) Get(version, arch string) (Manifest, error) {
	canonical, err := ParseVersion(version)
	if err != nil {
		return Manifest{}, err
	}

	if err := ValidateArch(arch); err != nil {
		return Manifest{}, err
	}

	return s.read(s.manifestPath(canonical, arch))
}

// OpenBlob opens stored content. The error matches fs.ErrNotExist when the store does not hold it.
func (s *Store) OpenBlob(digest string) (*os.File, error) {
	if err := validateDigest(digest); err != nil {
		return nil, err
	}

	return os.Open(s.blobPath(digest))
}

func (s *Store) initialize() error {
	formatPath := filepath.Join(s.dir, "format")

	text, err := os.ReadFile(formatPath)

	isNew := errors.Is(err, fs.ErrNotExist)
	if !isNew {
		if err != nil {
			return err
		}

		format, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", formatPath, err)
		}

		if err := checkFormat(format); err != nil {
			return err
		}
	}

	for _, dir := range []string{s.ManifestDir(), s.blobDir()} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}

	if !isNew {
		return nil
	}

	return s.writeFile(formatPath, []byte(strconv.Itoa(FormatVersion)+"\n"))
}

func (s *Store) read(path string) (Manifest, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Manifest{}, err
	}

	manifest, err := ParseManifest(data)
	if err != nil {
		return Manifest{}, fmt.Errorf("manifest %s: %w", path, err)
	}

	if path != s.manifestPath(manifest.Version, manifest.Arch) {
		return Manifest{}, fmt.Errorf("manifest %s: it describes %s, which its name does not say", path, manifest.Name())
	}

	return manifest, nil
}

// writeFile replaces a file durably. The temporary file lies outside ManifestDir, where it wakes no watcher.
func (s *Store) writeFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(s.dir)); err != nil {
		return err
	}

	return syncPath(filepath.Dir(path))
}

func (s *Store) manifestPath(version, arch string) string {
	return filepath.Join(s.ManifestDir(), version+"-"+arch+".json")
}

func (s *Store) blobDir() string {
	return filepath.Join(s.dir, "blobs", "sha256")
}

func (s *Store) blobPath(digest string) string {
	return filepath.Join(s.blobDir(), strings.TrimPrefix(digest, "sha256:"))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}

	return errors.Join(file.Sync(), file.Close())
}
