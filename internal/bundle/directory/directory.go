// Package directory makes a bundle from the programs and image archives in a folder.
package directory

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/draft"
	"hostler.dev/hostler/internal/bundle/executable"
	"hostler.dev/hostler/internal/bundle/images"
)

// Options says what to take.
type Options struct {
	Dir string
	// Version may be empty, which means that of the folder's kubeadm.
	Version string
	// System has the bundle's architecture, and lends what images need besides their programs.
	System images.System
	// Lender, if set, supplies what the folder lacks.
	Lender   *Lender
	Progress *log.Logger
}

// Lender is a stored bundle.
type Lender struct {
	Manifest bundle.Manifest
	Store    *bundle.Store
}

// Build puts the content of the bundle into staging and returns its manifest.
func Build(ctx context.Context, staging *bundle.Store, options Options) (bundle.Manifest, error) {
	paths, err := locate(options.Dir, options.System.Arch)
	if err != nil {
		return bundle.Manifest{}, err
	}

	if len(paths) == 0 && options.Lender != nil {
		return bundle.Manifest{}, fmt.Errorf("%s has no part of a bundle, such as kubeadm, runc or etcd.tar, "+
			"in itself or in bin/", options.Dir)
	}

	if kubeadm, found := paths[bundle.ProgramKubeadm]; found && options.Version == "" {
		version, err := versionOf(bundle.ProgramKubeadm, kubeadm, options.System.Arch)
		if err == nil {
			options.Version, err = bundle.ParseVersion(version)
		}

		if err != nil {
			return bundle.Manifest{}, fmt.Errorf("%s: %w", kubeadm, err)
		}
	}

	if err := options.checkComplete(paths); err != nil {
		return bundle.Manifest{}, err
	}

	pieces := draft.New(staging, options.Version, options.System.Arch, bundle.SourceDirectory)

	for _, part := range bundle.Parts() {
		if err := ctx.Err(); err != nil {
			return bundle.Manifest{}, err
		}

		if err := options.add(pieces, staging, part, paths[part]); err != nil {
			return bundle.Manifest{}, err
		}
	}

	return pieces.Finish()
}

// checkComplete names all that is missing before any work is done.
func (o Options) checkComplete(paths map[string]string) error {
	var missing []string

	for _, part := range bundle.Parts() {
		lent := o.Lender != nil && (!executable.IsKubernetes(part) || o.Lender.Manifest.Version == o.Version)

		switch {
		case paths[part] != "" || lent:
		case bundle.IsComponent(part):
			missing = append(missing, fmt.Sprintf("%s (or %s.tar)", path.Base(images.ProgramPath(part)), part))
		default:
			missing = append(missing, part)
		}
	}

	if len(missing) == 0 {
		return nil
	}

	advice := "add them, or take all but Kubernetes itself from a stored bundle with --fill-from VERSION"
	if o.Lender != nil {
		advice = "Kubernetes itself cannot come from a bundle of another version"
	}

	return fmt.Errorf("%s lacks %s; %s", o.Dir, strings.Join(missing, ", "), advice)
}

func (o Options) add(pieces *draft.Draft, staging *bundle.Store, part, file string) error {
	origin := file
	if file == "" {
		origin = fmt.Sprintf("%s from bundle %s", part, o.Lender.Manifest.Name())
	}

	o.Progress.Printf("Taking %s", origin)

	var err error

	switch {
	case file == "":
		err = pieces.Borrow(part, o.Lender.Manifest, o.Lender.Store)
	case isArchive(file):
		err = o.addArchive(pieces, staging, part, file)
	default:
		err = o.addProgram(pieces, part, file)
	}

	if err != nil {
		return fmt.Errorf("%s: %w", origin, err)
	}

	return nil
}

func (o Options) addProgram(pieces *draft.Draft, part, file string) error {
	if executable.IsKubernetes(part) {
		return pieces.AddProgram(part, o.Version, file, o.System)
	}

	version, err := versionOf(part, file, o.System.Arch)
	if err != nil {
		return err
	}

	return pieces.AddProgram(part, version, file, o.System)
}

// addArchive renames an image to the official repository. Its version is its tag's, or else its program's.
func (o Options) addArchive(pieces *draft.Draft, staging *bundle.Store, component, file string) error {
	open, err := plainOpener(file, staging)
	if err != nil {
		return err
	}

	archive, err := images.OpenArchive(open)
	if err != nil {
		return err
	}

	if executable.IsKubernetes(component) {
		return pieces.AddImage(component, o.Version, archive.Image)
	}

	for _, ref := range archive.Refs {
		if tag, err := name.NewTag(ref); err == nil && strings.Contains(tag.TagStr(), ".") {
			return pieces.AddImage(component, tag.TagStr(), archive.Image)
		}
	}

	program, err := archive.Program(component)
	if err != nil {
		return err
	}

	version, err := versionIn(component, bytes.NewReader(program), o.System.Arch)
	if err != nil {
		return err
	}

	return pieces.AddImage(component, version, archive.Image)
}

func versionOf(part, file, arch string) (string, error) {
	content, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = content.Close() }()

	return versionIn(part, content, arch)
}

func versionIn(part string, content io.ReaderAt, arch string) (string, error) {
	program, err := executable.Parse(content, arch)
	if err != nil {
		return "", err
	}

	return program.Version(part)
}
