// Package agentbuild finds the agent's binaries that a server hands out.
package agentbuild

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Name is that of the binary for the server's own architecture.
const Name = "hostler-agent"

// Architectures are those that an agent is built for.
var Architectures = []string{"amd64", "arm64"}

// Build is one binary.
type Build struct {
	Path, Digest string
	Size         int64
}

// Builds are by architecture.
type Builds map[string]Build

// Open opens the binary for an architecture: hostler-agent-linux-<architecture> in the folder, or plain hostler-agent for the server's own.
func Open(folder, architecture string) (*os.File, error) {
	file, err := os.Open(filepath.Join(folder, Name+"-linux-"+architecture))
	if err != nil && architecture == runtime.GOARCH {
		return os.Open(filepath.Join(folder, Name))
	}

	return file, err
}

// Read describes the binaries that a folder has.
func Read(folder string) (Builds, error) {
	builds := Builds{}

	for _, architecture := range Architectures {
		file, err := Open(folder, architecture)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}

		hash := sha256.New()

		size, err := io.Copy(hash, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}

		builds[architecture] = Build{Path: file.Name(), Digest: fmt.Sprintf("sha256:%x", hash.Sum(nil)), Size: size}
	}

	return builds, nil
}

// OpenBlob opens the binary that has a digest.
func (b Builds) OpenBlob(digest string) (*os.File, error) {
	for _, build := range b {
		if build.Digest == digest {
			return os.Open(build.Path)
		}
	}

	return nil, fs.ErrNotExist
}
