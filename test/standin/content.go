// Package standin makes bundles that pass every check, though nothing in them could run. None of it is held in memory, so they can be of any size.
package standin

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
)

const blockSize = 512

// Content is bytes that can be read any number of times.
type Content struct {
	Size int64
	Open func() io.Reader
}

// Entry is a file of a tar archive, or a symbolic link if it has a target.
type Entry struct {
	Name, Target string
	Content      Content
}

// Filler is one byte without end.
type Filler byte

func (f Filler) Read(into []byte) (int, error) {
	if len(into) > 0 {
		into[0] = byte(f)
	}

	for filled := 1; filled < len(into); filled *= 2 {
		copy(into[filled:], into[:filled])
	}

	return len(into), nil
}

// Of returns content that is at hand.
func Of(data []byte) Content {
	return Content{Size: int64(len(data)), Open: func() io.Reader { return bytes.NewReader(data) }}
}

// Padded fills the content up to a size, unless it has that already.
func (c Content) Padded(size int64, filler Filler) Content {
	lacking := max(size-c.Size, 0)

	return join(c, Content{Size: lacking, Open: func() io.Reader { return io.LimitReader(filler, lacking) }})
}

// Digest returns the SHA-256, as a manifest spells it.
func (c Content) Digest() string {
	hash := sha256.New()
	_, _ = io.Copy(hash, c.Open()) // Neither side can fail.

	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// Tar returns an archive of the entries.
func Tar(entries ...Entry) Content {
	var parts []Content

	for _, entry := range entries {
		var head bytes.Buffer

		header := tar.Header{Name: entry.Name, Mode: 0o755, Size: entry.Content.Size}
		if entry.Target != "" {
			header.Typeflag, header.Linkname, entry.Content = tar.TypeSymlink, entry.Target, Of(nil)
		}

		if err := tar.NewWriter(&head).WriteHeader(&header); err != nil {
			panic(err)
		}

		parts = append(parts, Of(head.Bytes()), entry.Content.Padded((header.Size+blockSize-1)/blockSize*blockSize, 0))
	}

	return join(append(parts, Of(make([]byte, 2*blockSize)))...)
}

func join(parts ...Content) (joined Content) {
	for _, part := range parts {
		joined.Size += part.Size
	}

	joined.Open = func() io.Reader {
		readers := make([]io.Reader, len(parts))
		for i, part := range parts {
			readers[i] = part.Open()
		}

		return io.MultiReader(readers...)
	}

	return joined
}
