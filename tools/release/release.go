package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/rpm"
)

const (
	summary = "Turn Linux machines into Kubernetes clusters"
	licence = "Apache-2.0"
)

// release is what to pack, and how.
type release struct {
	version, image                 string
	programs, licence, output      string
	architectures, agents, formats []string
	time                           time.Time

	// scratch holds the files that are made on the way.
	scratch string
}

// write returns the list of checksums, which it stores last of all: a folder without one is not a whole release.
func (r release) write() (list string, err error) {
	if !validVersion.MatchString(r.version) || len(r.architectures) == 0 || len(r.agents) == 0 || len(r.formats) == 0 {
		return "", errors.New("it takes a version such as v1.2.3, an architecture, an agent and a format")
	}

	if r.scratch, err = os.MkdirTemp("", "hostler-release-"); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.scratch)) }()

	if err := errors.Join(os.RemoveAll(filepath.Join(r.output, sumsName)), r.checkPrograms(), r.stage()); err != nil {
		return "", err
	}

	for _, format := range r.formats {
		if err := r.writeFormat(format); err != nil {
			return "", fmt.Errorf("%s: %w", format, err)
		}
	}

	return writeSums(r.output)
}

func (r release) writeFormat(format string) error {
	forEach := func(write func(architecture string) error) (err error) {
		for _, architecture := range r.architectures {
			err = errors.Join(err, write(architecture))
		}

		return err
	}

	switch format {
	case "tarball":
		return forEach(r.writeTarball)
	case "deb":
		return forEach(func(architecture string) error { return r.writePackage(deb.Default, architecture) })
	case "rpm":
		return forEach(func(architecture string) error { return r.writePackage(rpm.DefaultRPM, architecture) })
	case "image":
		return r.writeImage()
	default:
		return errors.New("there is no such format; there are tarball, deb, rpm and image")
	}
}

// create writes one file of the release.
func (r release) create(name string, write func(io.Writer) error) error {
	return writeFile(filepath.Join(r.output, name), write)
}

func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}

	file, err := os.Create(path)
	if err != nil {
		return err
	}

	return errors.Join(write(file), file.Close())
}
