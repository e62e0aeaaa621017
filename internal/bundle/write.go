package bundle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// blobMode lets nobody write, since a blob may be linked into several stores.
const blobMode = 0o444

// WriteBlob stores content under its digest.
func (s *Store) WriteBlob(content io.Reader) (Blob, error) {
	temporary, err := os.CreateTemp(s.dir, ".blob-")
	if err != nil {
		return Blob{}, err
	}

	// After the rename there is nothing left to remove.
	defer func() { _ = os.Remove(temporary.Name()) }()

	blob, err := copyAndDigest(temporary, io.LimitReader(content, MaxBlobSize+1))
	if err := errors.Join(err, temporary.Chmod(blobMode), temporary.Sync(), temporary.Close()); err != nil {
		return Blob{}, err
	}

	if err := validateBlob(blob.Digest, blob.Size); err != nil {
		return Blob{}, err
	}

	return blob, os.Rename(temporary.Name(), s.blobPath(blob.Digest))
}

// Add takes a bundle into the store, with its blobs from another store, by hard link where possible.
// It reports whether the manifest is new. Unless replace is set, other content under the same version and
// architecture is an ErrConflict. Adding a bundle again restores blobs that are missing or cut short.
func (s *Store) Add(manifest Manifest, from *Store, replace bool) (bool, error) {
	if err := manifest.Validate(); err != nil {
		return false, err
	}

	lock, err := Lock(context.Background(), s.dir)
	if err != nil {
		return false, fmt.Errorf("locking the bundle store: %w", err)
	}
	defer func() { _ = lock.Close() }()

	stored, err := s.Get(manifest.Version, manifest.Arch)
	unchanged := err == nil && stored.SameContent(manifest)

	switch {
	case unchanged, errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, ErrNewerFormat):
		return false, err
	case !replace:
		return false, errors.Join(fmt.Errorf("bundle %s is %w", manifest.Name(), ErrConflict), err)
	}

	if err := s.takeBlobs(manifest, from); err != nil || unchanged {
		return false, err
	}

	data, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return false, err
	}

	return true, s.writeFile(s.manifestPath(manifest.Version, manifest.Arch), append(data, '\n'))
}

// HasBlob reports whether the store holds a blob at its full size.
func (s *Store) HasBlob(blob Blob) bool {
	if validateDigest(blob.Digest) != nil {
		return false
	}

	info, err := os.Stat(s.blobPath(blob.Digest))

	return err == nil && info.Size() == blob.Size
}

func (s *Store) takeBlobs(manifest Manifest, from *Store) error {
	for _, blob := range manifest.Blobs() {
		if err := s.TakeBlob(blob, from); err != nil {
			return fmt.Errorf("storing %s: %w", blob.Digest, err)
		}
	}

	return syncPath(s.blobDir())
}

// TakeBlob links or copies a blob from another store, unless this one has it.
func (s *Store) TakeBlob(blob Blob, from *Store) error {
	if s.HasBlob(blob) {
		return nil
	}

	if !from.HasBlob(blob) {
		return fmt.Errorf("it is missing from %s", from.dir)
	}

	if os.Link(from.blobPath(blob.Digest), s.blobPath(blob.Digest)) == nil {
		return nil
	}

	// The stores are on different file systems, or a damaged blob is in the way.
	source, err := from.OpenBlob(blob.Digest)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()

	pending, err := renameio.NewPendingFile(s.blobPath(blob.Digest),
		renameio.WithTempDir(filepath.Dir(s.blobDir())), renameio.WithStaticPermissions(blobMode))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()

	copied, err := copyAndDigest(pending, source)
	if err != nil {
		return err
	}

	if copied != blob {
		return fmt.Errorf("%s is damaged", source.Name())
	}

	return pending.CloseAtomicallyReplace()
}

func copyAndDigest(destination io.Writer, content io.Reader) (Blob, error) {
	hash := sha256.New()

	size, err := io.Copy(io.MultiWriter(destination, hash), content)

	return Blob{Digest: "sha256:" + hex.EncodeToString(hash.Sum(nil)), Size: size}, err
}
