// Package archive carries a bundle in one file: a tar archive, compressed with zstd, that holds manifest.json
// and then each blob as blobs/sha256/<hex>.
package archive

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/zstd"

	"hostler.dev/hostler/internal/bundle"
)

const manifestName = "manifest.json"

// WriteFile writes a bundle whose blobs are in store. The file appears whole or not at all.
func WriteFile(ctx context.Context, path string, manifest bundle.Manifest, store *bundle.Store) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()

	compressor, err := zstd.NewWriter(pending)
	if err != nil {
		return err
	}
	defer func() { _ = compressor.Close() }()

	if err := write(ctx, tar.NewWriter(compressor), manifest, store); err != nil {
		return err
	}

	if err := compressor.Close(); err != nil {
		return err
	}

	return pending.CloseAtomicallyReplace()
}

func write(ctx context.Context, writer *tar.Writer, manifest bundle.Manifest, store *bundle.Store) error {
	data, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}

	if err := writer.WriteHeader(&tar.Header{Name: manifestName, Mode: 0o644, Size: int64(len(data))}); err != nil {
		return err
	}

	if _, err := writer.Write(data); err != nil {
		return err
	}

	for _, blob := range manifest.Blobs() {
		if err := ctx.Err(); err != nil {
			return err
		}

		if err := writeBlob(writer, blob, store); err != nil {
			return fmt.Errorf("%s: %w", manifest.PartWith(blob.Digest), err)
		}
	}

	return writer.Close()
}

func writeBlob(writer *tar.Writer, blob bundle.Blob, store *bundle.Store) error {
	content, err := store.OpenBlob(blob.Digest)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	if err := writer.WriteHeader(&tar.Header{Name: entryName(blob), Mode: 0o644, Size: blob.Size}); err != nil {
		return err
	}

	_, err = io.Copy(writer, content)

	return err
}

func entryName(blob bundle.Blob) string {
	return "blobs/" + strings.Replace(blob.Digest, ":", "/", 1)
}
