package directory

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"hostler.dev/hostler/internal/bundle"
)

// plainOpener opens an image archive without its gzip compression, if its content has any, whatever its name
// says. An archive is read many times over, so it is unpacked once, into staging.
func plainOpener(path string, staging *bundle.Store) (tarball.Opener, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	decompressor, err := gzip.NewReader(file)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return func() (io.ReadCloser, error) { return os.Open(path) }, nil
	}

	if err != nil {
		return nil, fmt.Errorf("decompressing it: %w", err)
	}

	blob, err := staging.WriteBlob(decompressor)
	if err != nil {
		return nil, fmt.Errorf("decompressing it: %w", err)
	}

	return func() (io.ReadCloser, error) { return staging.OpenBlob(blob.Digest) }, nil
}
