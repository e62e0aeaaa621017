package images

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"hostler.dev/hostler/internal/bundle"
)

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// entry is a file, or a symbolic link when target is set.
type entry struct {
	content []byte
	target  string
}

// tree holds the entries of a layer by their absolute paths.
type tree map[string]entry

// Assemble makes a component's image from its program, laid out like the official one. Shared libraries
// and iptables come from system. The same input gives the same image, byte for byte.
func Assemble(component string, program []byte, system System) (v1.Image, error) {
	var trees []tree

	if NeedsIPTables(component) {
		// A layer of its own is unpacked once for both images that have it.
		tools, err := system.iptables()
		if err != nil {
			return nil, err
		}

		trees = append(trees, tools)
	}

	own := tree{}
	if err := system.addWithLibraries(own, ProgramPath(component), program); err != nil {
		return nil, err
	}

	image, err := mutate.ConfigFile(empty.Image, configFor(component, system.Arch))
	if err != nil {
		return nil, err
	}

	for _, files := range append(trees, own) {
		layer, err := files.layer()
		if err != nil {
			return nil, fmt.Errorf("packing a layer: %w", err)
		}

		if image, err = mutate.AppendLayers(image, layer); err != nil {
			return nil, err
		}
	}

	return image, nil
}

// NeedsIPTables reports whether a component runs iptables inside its container.
func NeedsIPTables(component string) bool {
	return component == bundle.ComponentKubeProxy || component == bundle.ComponentFlannel
}

func configFor(component, arch string) *v1.ConfigFile {
	config := v1.Config{Entrypoint: []string{ProgramPath(component)}, Env: []string{searchPath}, WorkingDir: "/"}
	if component == bundle.ComponentPause {
		config.User = "65535:65535"
	}

	return &v1.ConfigFile{OS: "linux", Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers"}}
}

// layer packs the tree without compression, which would cost every host more time than it saves.
func (t tree) layer() (v1.Layer, error) {
	headers := map[string]tar.Header{"/tmp": {Typeflag: tar.TypeDir, Mode: 0o1777}}
	size := 0

	for name, file := range t {
		headers[name] = tar.Header{Typeflag: tar.TypeReg, Mode: 0o755, Size: int64(len(file.content))}
		if file.target != "" {
			headers[name] = tar.Header{Typeflag: tar.TypeSymlink, Mode: 0o777, Linkname: file.target}
		}

		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			headers[dir] = tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		}

		size += len(file.content)
	}

	const overheadPerEntry = 2048

	buffer := bytes.NewBuffer(make([]byte, 0, size+overheadPerEntry*len(headers)))
	writer := tar.NewWriter(buffer)

	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header := headers[name]
		header.Name = strings.TrimPrefix(name, "/")

		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}

		if _, err := writer.Write(t[name].content); err != nil {
			return nil, err
		}
	}

	if err := writer.Close(); err != nil {
		return nil, err
	}

	return static.NewLayer(buffer.Bytes(), types.DockerUncompressedLayer), nil
}
