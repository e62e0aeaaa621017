package archive

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"hostler.dev/hostler/internal/bounded"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/draft"
)

const (
	maxManifestSize = 1 << 20
	maxBundleSize   = 8 << 30
	// maxWindow bounds the memory that a file can make the decompressor take. It is zstd's own default.
	maxWindow = 128 << 20
	// maxPadding bounds the zeros with which tar programs round an archive up.
	maxPadding = 1 << 20
)

// Read puts the content of a bundle file into staging, checks all of it and returns its manifest.
// The name of an entry is only ever compared with the manifest, and never becomes a path.
func Read(ctx context.Context, file io.Reader, staging *bundle.Store) (bundle.Manifest, error) {
	decompressor, err := decompress(file)
	if err != nil {
		return bundle.Manifest{}, err
	}
	defer func() { _ = decompressor.Close() }()

	reader := tar.NewReader(decompressor)

	manifest, err := readManifest(reader)
	if err != nil {
		return bundle.Manifest{}, err
	}

	if err := readBlobs(ctx, reader, manifest, staging); err != nil {
		return bundle.Manifest{}, err
	}

	// The checksum of the compressed stream comes last.
	switch _, err := io.Copy(io.Discard, &bounded.Reader{Source: decompressor, Limit: maxPadding}); {
	case errors.Is(err, bounded.Error(maxPadding)):
		return bundle.Manifest{}, fmt.Errorf("it goes on after the end of the bundle, for more than %d MiB", maxPadding>>20)
	case err != nil:
		return bundle.Manifest{}, damaged(err)
	}

	return manifest, draft.Verify(staging, manifest)
}

// decompress lets a plain tar archive through, which is what `zstd -d` and some download tools leave.
func decompress(file io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(file)

	// A tar archive starts with the name of its first entry.
	if start, _ := buffered.Peek(len(manifestName)); string(start) == manifestName {
		return io.NopCloser(buffered), nil
	}

	decompressor, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}

	return decompressor.IOReadCloser(), nil
}

func readManifest(reader *tar.Reader) (bundle.Manifest, error) {
	const advice = "`hostler bundle build --output FILE` makes one"

	header, err := reader.Next()

	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), pastWindow(err):
		return bundle.Manifest{}, damaged(err)
	case err != nil:
		return bundle.Manifest{}, fmt.Errorf("it is not a bundle file (%w); %s", err, advice)
	case header.Name != manifestName:
		return bundle.Manifest{}, fmt.Errorf("it is not a bundle file, as it starts with %.255q; %s", header.Name, advice)
	case header.Size > maxManifestSize:
		return bundle.Manifest{}, fmt.Errorf("its manifest is larger than the limit of %d MiB", maxManifestSize>>20)
	}

	data, err := io.ReadAll(reader)
	if err != nil {
		return bundle.Manifest{}, damaged(err)
	}

	manifest, err := bundle.ParseManifest(data)
	if err != nil {
		return bundle.Manifest{}, fmt.Errorf("%s: %w", manifestName, err)
	}

	if manifest.Size() > maxBundleSize {
		return bundle.Manifest{}, fmt.Errorf("its content is larger than the limit of %d GiB", maxBundleSize>>30)
	}

	return manifest, nil
}

func readBlobs(ctx context.Context, reader *tar.Reader, manifest bundle.Manifest, staging *bundle.Store) error {
	awaited := map[string]bundle.Blob{}

	for _, blob := range manifest.Blobs() {
		if _, listed := awaited[entryName(blob)]; listed {
			return fmt.Errorf("its manifest gives two sizes for %s", blob.Digest)
		}

		awaited[entryName(blob)] = blob
	}

	for ctx.Err() == nil {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return checkNoneAwaited(awaited, manifest)
		}

		if err != nil {
			return damaged(err)
		}

		blob, listed := awaited[header.Name]
		if !listed || header.Typeflag != tar.TypeReg {
			return fmt.Errorf("it has an unexpected entry %.255q", header.Name)
		}

		if err := readBlob(reader, header, blob, staging); err != nil {
			return fmt.Errorf("%s: %w", manifest.PartWith(blob.Digest), err)
		}

		delete(awaited, header.Name)
	}

	return ctx.Err()
}

func readBlob(reader *tar.Reader, header *tar.Header, want bundle.Blob, staging *bundle.Store) error {
	if header.Size != want.Size {
		return fmt.Errorf("it has %d bytes, but the manifest says %d", header.Size, want.Size)
	}

	got, err := staging.WriteBlob(streamReader{reader})
	if err != nil || got == want {
		return err
	}

	return fmt.Errorf("its digest is %s, but the manifest says %s", got.Digest, want.Digest)
}

func checkNoneAwaited(awaited map[string]bundle.Blob, manifest bundle.Manifest) error {
	if len(awaited) == 0 {
		return nil
	}

	var parts []string
	for blob := range maps.Values(awaited) {
		parts = append(parts, manifest.PartWith(blob.Digest))
	}

	slices.Sort(parts)

	return fmt.Errorf("it ends without %s", strings.Join(parts, ", "))
}

// streamReader blames the file for read errors, which tells them apart from a full disk.
type streamReader struct {
	io.Reader
}

func (s streamReader) Read(buffer []byte) (int, error) {
	count, err := s.Reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}

	return count, err
}

// pastWindow knows the error for a frame with a window, and that for one whose window is its whole content.
func pastWindow(err error) bool {
	return errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}

func damaged(cause error) error {
	if pastWindow(cause) {
		return fmt.Errorf("it is compressed with a window larger than the limit of %d MiB", maxWindow>>20)
	}

	return fmt.Errorf("the file is cut short or damaged (%w); copy it again", cause)
}
