package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

var (
	gzipMagic = []byte{0x1f, 0x8b}

	errNoIndex = errors.New("it has neither manifest.json nor index.json; make an archive with `docker save`")
	errUnnamed = errors.New("it holds an image with no name; save the image by name, as in `docker save NAME:TAG`")
)

// ReadArchive returns the images in a docker-save or OCI archive, gzipped or not.
// They stay readable for as long as the archive and the empty folder scratch are kept.
func ReadArchive(path, scratch string) ([]Named, error) {
	open := func() (io.ReadCloser, error) { return openArchive(path) }

	// An archive may be in both formats. Docker's lists only what the archive really holds, but may lack the names.
	manifest, err := tarball.LoadManifest(open)

	isDocker := err == nil
	if isDocker && !slices.ContainsFunc(manifest, untagged) {
		return dockerImages(open, manifest)
	}

	archive, err := open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()

	if err := extract(archive, scratch); err != nil {
		return nil, fmt.Errorf("it is not a whole tar archive (%w); make one with `docker save`", err)
	}

	images, err := layoutImages(scratch)
	if isDocker && errors.Is(err, errNoIndex) {
		return nil, errUnnamed
	}

	return images, err
}

func untagged(descriptor tarball.Descriptor) bool { return len(descriptor.RepoTags) == 0 }

func dockerImages(open tarball.Opener, manifest tarball.Manifest) ([]Named, error) {
	var images []Named

	for _, descriptor := range manifest {
		for _, imageName := range descriptor.RepoTags {
			tag, err := name.NewTag(imageName)
			if err != nil {
				return nil, err
			}

			image, err := tarball.Image(open, &tag)
			if err != nil {
				return nil, err
			}

			images = append(images, Named{Name: imageName, Image: image})
		}
	}

	return images, nil
}

// openArchive undoes gzip, if there is any.
func openArchive(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}

	magic := make([]byte, len(gzipMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || !bytes.Equal(magic, gzipMagic) {
		return file, nil //nolint:nilerr // Whatever is wrong with it, the tar reader will say.
	}

	content, err := gzip.NewReader(bufio.NewReader(file))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}

	return struct {
		io.Reader
		io.Closer
	}{content, file}, nil
}

// extract unpacks regular files, which are all that an OCI layout has.
func extract(archive io.Reader, folder string) error {
	reader := tar.NewReader(archive)

	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}

		if header.Typeflag != tar.TypeReg {
			continue
		}

		if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("the entry %q lies outside the archive", header.Name)
		}

		if err := save(reader, filepath.Join(folder, header.Name)); err != nil {
			return err
		}
	}
}

func save(content io.Reader, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}

	file, err := os.Create(path)
	if err != nil {
		return err
	}

	_, err = io.Copy(file, content)

	return errors.Join(err, file.Close())
}
