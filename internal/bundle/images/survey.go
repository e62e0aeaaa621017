package images

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"hostler.dev/hostler/internal/bounded"
	"hostler.dev/hostler/internal/bundle"
)

// The library holds the index and the configuration in memory, and searches the archive anew for each layer and each link.
const (
	maxDescriptionSize = 1 << 20
	maxLayers          = 128
	maxEntries         = 1024
)

const indexName = "manifest.json"

// contents has the first entry of each name, which is the one that the library reads.
type contents struct {
	entries map[string]listing
	indexes int
}

type listing struct {
	size int64
	// target is set for a link.
	target string
}

func survey(open tarball.Opener) (contents, error) {
	found := contents{entries: map[string]listing{}}

	file, err := open()
	if err != nil {
		return found, err
	}
	defer func() { _ = file.Close() }()

	for count, reader := 0, tar.NewReader(file); ; count++ {
		header, err := reader.Next()

		switch {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return found, notAnArchive(err)
		case count == maxEntries:
			return found, fmt.Errorf("its archive has more than %d entries", maxEntries)
		}

		if name := path.Clean(header.Name); name == indexName || name == "oci-layout" {
			found.indexes++
		}

		entry := listing{size: header.Size}
		if header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink {
			entry.target = path.Join(path.Dir(header.Name), header.Linkname)
		}

		if _, seen := found.entries[header.Name]; !seen {
			found.entries[header.Name] = entry
		}
	}
}

func (c contents) checkParts(image tarball.Descriptor) error {
	if len(image.Layers) > maxLayers {
		return fmt.Errorf("it has %d layers; the limit is %d", len(image.Layers), maxLayers)
	}

	err := c.checkSize(image.Config, "configuration", maxDescriptionSize)
	for _, layer := range image.Layers {
		err = cmp.Or(err, c.checkSize(layer, "layer", bundle.MaxBlobSize))
	}

	return err
}

// checkSize leaves a missing entry for the library to report.
func (c contents) checkSize(name, what string, limit int64) error {
	entry := c.entries[name]
	if entry.target != "" {
		entry = c.entries[entry.target]
	}

	switch {
	case entry.target != "":
		return fmt.Errorf("its %s is a link to a link", what)
	case entry.size > limit:
		return fmt.Errorf("its %s: %w", what, bounded.Error(limit))
	default:
		return nil
	}
}

func notAnArchive(cause error) error {
	return fmt.Errorf("it is not an image archive in the format of `docker save`: %w", cause)
}
