// Package draft collects a bundle piece by piece. Every origin goes through it, and it accepts no piece whose
// program is of another version or architecture than its label says.
package draft

import (
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"hostler.dev/hostler/internal/bounded"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/images"
)

// Draft is a bundle in the making, with its content in a store that no server reads.
// Its errors describe a piece as "it": the caller knows the name that the user would recognise.
type Draft struct {
	store    *bundle.Store
	manifest bundle.Manifest
}

// New starts an empty bundle.
func New(store *bundle.Store, version, arch, source string) *Draft {
	manifest := bundle.Manifest{FormatVersion: bundle.FormatVersion, Version: version, Arch: arch, Source: source}

	return &Draft{store: store, manifest: manifest}
}

// AddFile adds a program or CNI plugin that must be of the given version.
func (d *Draft) AddFile(fileName, version string, content io.Reader) error {
	blob, err := d.store.WriteBlob(content)
	if err != nil {
		return err
	}

	file := bundle.File{
		Name: fileName, Kind: bundle.KindOf(fileName), Version: version, Digest: blob.Digest, Size: blob.Size,
	}

	if err := d.checkFile(file); err != nil {
		return err
	}

	d.manifest.Files = append(d.manifest.Files, file)

	return nil
}

// AddImage adds the image of a component under its official name. Its program must be of the given version.
func (d *Draft) AddImage(component, version string, content v1.Image) error {
	ref := images.Repository(component) + ":" + images.TagFor(component, version)

	tag, err := name.NewTag(ref)
	if err != nil {
		return err
	}

	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()

	go func() { writer.CloseWithError(tarball.Write(tag, content, writer)) }()

	blob, err := d.store.WriteBlob(reader)
	if err != nil {
		return err
	}

	image := bundle.Image{Component: component, Ref: ref, Digest: blob.Digest, Size: blob.Size}
	if err := d.checkImage(image); err != nil {
		return err
	}

	d.manifest.Images = append(d.manifest.Images, image)

	return nil
}

// AddProgram adds the executable at path: as a file, or inside a new image when partName is a component.
func (d *Draft) AddProgram(partName, version, path string, system images.System) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	if !bundle.IsComponent(partName) {
		return d.AddFile(partName, version, file)
	}

	content, err := bounded.ReadAll(file, images.MaxProgramSize)
	if err != nil {
		return err
	}

	image, err := images.Assemble(partName, content, system)
	if err != nil {
		return err
	}

	return d.AddImage(partName, version, image)
}

// Borrow adds the file or image called partName from a bundle in another store.
func (d *Draft) Borrow(partName string, lender bundle.Manifest, from *bundle.Store) error {
	if file, found := lender.File(partName); found {
		d.manifest.Files = append(d.manifest.Files, file)
		if err := d.store.TakeBlob(bundle.Blob{Digest: file.Digest, Size: file.Size}, from); err != nil {
			return err
		}

		return d.checkFile(file)
	}

	image, found := lender.Image(partName)
	if !found {
		return fmt.Errorf("bundle %s does not have it", lender.Name())
	}

	d.manifest.Images = append(d.manifest.Images, image)
	if err := d.store.TakeBlob(bundle.Blob{Digest: image.Digest, Size: image.Size}, from); err != nil {
		return err
	}

	return d.checkImage(image)
}

// Finish returns the manifest, or names what is missing.
func (d *Draft) Finish() (bundle.Manifest, error) {
	return d.manifest, d.manifest.Validate()
}
