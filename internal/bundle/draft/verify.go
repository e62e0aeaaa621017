package draft

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/executable"
	"hostler.dev/hostler/internal/bundle/images"
)

// Verify applies the checks of a draft to a finished bundle whose blobs are in store.
func Verify(store *bundle.Store, manifest bundle.Manifest) error {
	finished := Draft{store: store, manifest: manifest}

	for _, file := range manifest.Files {
		if err := finished.checkFile(file); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}

	for _, image := range manifest.Images {
		if err := finished.checkImage(image); err != nil {
			return fmt.Errorf("image %s: %w", image.Ref, err)
		}
	}

	return nil
}

func (d *Draft) checkFile(file bundle.File) error {
	content, err := d.store.OpenBlob(file.Digest)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	program, err := executable.Parse(content, d.manifest.Arch)
	if err != nil {
		return err
	}

	if err := program.CheckVersion(file.Name, file.Version); err != nil {
		return err
	}

	switch file.Name {
	case bundle.ProgramContainerd, bundle.ProgramShim, bundle.ProgramCtr:
		if !strings.HasPrefix(file.Version, "v2.") {
			return fmt.Errorf("it is version %s, and hosts are configured for containerd 2", file.Version)
		}
	case bundle.ProgramRunc:
		if loader, err := program.Interpreter(); err != nil || loader != "" {
			return errors.New("it is linked dynamically, and hosts may lack its libraries; use a static build")
		}
	}

	return d.checkLabel(file.Name, file.Version)
}

func (d *Draft) checkImage(image bundle.Image) error {
	if want := images.Repository(image.Component) + ":" + images.TagFor(image.Component, image.Tag()); image.Ref != want {
		return fmt.Errorf("it must be named %s", want)
	}

	archive, err := images.OpenArchive(func() (io.ReadCloser, error) { return d.store.OpenBlob(image.Digest) })
	if err != nil {
		return err
	}

	if err := archive.Check(image.Ref, d.manifest.Arch); err != nil {
		return err
	}

	content, err := archive.Program(image.Component)
	if err != nil {
		return err
	}

	program, err := executable.Parse(bytes.NewReader(content), d.manifest.Arch)
	if err != nil {
		return err
	}

	if err := program.CheckVersion(image.Component, images.VersionIn(image.Tag())); err != nil {
		return err
	}

	return d.checkLabel(image.Component, image.Tag())
}

// checkLabel refuses a Kubernetes program of another version than the bundle.
func (d *Draft) checkLabel(partName, version string) error {
	if executable.IsKubernetes(partName) && version != d.manifest.Version {
		return fmt.Errorf("it is version %s, not %s", version, d.manifest.Version)
	}

	return nil
}
